"""Kills, full disks, races and closed pipes, in real processes."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import interplay
from interplay.cli import main
from interplay.storage import model_file

resource = pytest.importorskip("resource", reason="needs POSIX signals and limits")

WRITERS = [
    "fit train.csv -t churn -n 2 -o m",
    "update m train.csv",
    "forget m few.csv",
    "merge m copy -o m",
]


def start(target, *arguments):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["interplay.cli.models", "interplay.ande.classifier", "pandas"])
    process = context.Process(target=target, args=arguments)
    process.start()
    return process


def status(process):
    process.join(120)
    process.kill()
    return process.exitcode


def run_with_fault(command, fault):
    """Meet the fault after part of the new model has been written."""
    if fault == "full disk":
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
    else:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model_file.npy.write_array = lambda *_, **__: signal.raise_signal(signal.Signals[fault])
    main(command.split())


@pytest.mark.parametrize(
    ("fault", "expected"), [("SIGKILL", -9), ("SIGINT", 130), ("SIGTERM", 143), ("full disk", 2)]
)
@pytest.mark.parametrize("command", WRITERS)
def test_a_fault_leaves_the_old_model_whole_and_unlocked(run, fitted, command, fault, expected):
    fitted[:5].to_csv("few.csv", index=False)
    old = Path(shutil.copy("m", "copy")).read_bytes()
    assert status(start(run_with_fault, command, fault)) == expected
    assert Path("m").read_bytes() == old
    assert fault == "SIGKILL" or not list(Path().glob(".m.*"))
    run(command)
    assert Path("m").read_bytes() != old


def update_slowly():
    """Linger between reading and writing, where an unguarded rival would read the old counts."""
    replacing = model_file.replacing
    model_file.replacing = lambda path: time.sleep(0.7) or replacing(path)
    main(["update", "m", "train.csv"])


def test_updates_at_once_lose_no_rows(fitted):
    assert list(map(status, [start(update_slowly) for _ in range(3)])) == [0, 0, 0]
    assert interplay.load("m").class_count_.sum() == 4 * len(fitted)


def test_a_closed_pipe_ends_quietly(fitted):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "interplay", "predict", "m", "-"]
    done = subprocess.run(
        command, input=Path("train.csv").read_bytes(), stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert done.returncode == 141
    assert b"rror" not in done.stderr


def test_an_install_with_nowhere_to_cache_works(customers, tmp_path):
    # Permissions do not stop root, so a file stands wherever a cache folder would go.
    package = tmp_path / "site" / "interplay"
    skip = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(interplay.__file__).parent, package, ignore=skip)
    for folder in {path.parent for path in package.rglob("*.py")}:
        (folder / "__pycache__").touch()
    blocked = str(package / "__pycache__")
    environment = os.environ | {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": ""}
    environment |= {"HOME": blocked, "XDG_CACHE_HOME": blocked}
    command = [sys.executable, "-m", "interplay", "fit", "train.csv", "-t", "churn", "-n", "0"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "2 classes" in done.stdout
    assert not list(tmp_path.rglob("*.nbi"))


def test_one_model_serves_many_threads(fitted):
    X = fitted.drop(columns="churn")
    expected, model = interplay.load("m").predict_proba(X), interplay.load("m")
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda start: model.predict_proba(X[start:]), range(64))
    for start, answer in enumerate(answers):
        np.testing.assert_allclose(answer, expected[start:], atol=1e-6)


def predict_across_fork():
    model = interplay.load("m")
    X = interplay.read_table("train.csv").drop_columns("churn").take(np.arange(40_000) % 400)
    expected = model.set_params(n_jobs=2).predict_proba(X)
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(0 if np.array_equal(model.predict_proba(X), expected) else 1)
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def test_a_model_that_has_used_threads_works_after_fork(fitted):
    assert status(start(predict_across_fork)) == 0
