"""The commands on default models that keep their rows."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from interplay import InterplayClassifier, load, save

pytestmark = pytest.mark.filterwarnings("ignore:.*holds \\d+ training rows")


@pytest.fixture
def table(run, customers):
    """A few rows, also saved in parts. The first part has nothing in one column."""
    table = customers[:120].assign(rooms=np.r_[np.full(40, np.nan), np.arange(80) % 17 / 2])
    table = table.assign(site=np.arange(120) % 30, times=np.arange(120) % 3 + 1)
    parts = {"a": slice(40), "b": slice(40, 80), "c": slice(80, 120), "rest": slice(1, 120)}
    for name, rows in (parts | {"first": slice(1)}).items():
        table[rows].to_csv(f"{name}.csv", index=False)
    return table


@pytest.mark.parametrize("roles", ["-t churn", "-t income --group site --weight times"])
def test_update_merge_and_forget_equal_one_fit_to_the_remaining_rows(run, table, roles):
    run(f"fit a.csv {roles} --updatable -o north")
    run("update north b.csv")
    run(f"fit c.csv {roles} --updatable --schema north -o south")
    run("merge south north -o all")
    assert "Forgot 1 row." in run("forget all first.csv").err
    run(f"fit rest.csv {roles} -o plain")
    assert run("predict all rest.csv").out == run("predict plain rest.csv").out
    before = Path("all").read_bytes()
    run("forget all first.csv", refusal="never learned")
    assert Path("all").read_bytes() == before


def test_a_model_says_that_it_holds_rows_and_strip_leaves_them_out(run, table):
    assert "m holds 40 training rows" in run("fit b.csv -t churn --updatable -o m").err
    assert "holds 40 training rows" in run("show m").out
    assert "training rows, so" not in run("strip m -o bare").err
    assert json.loads(run("show bare --json").out)["kept_rows"] == 0
    assert run("predict bare c.csv").out == run("predict m c.csv").out
    run("update bare c.csv", refusal="--updatable")
    run("strip bare -o again", refusal="holds no training rows")


def test_a_model_from_python_is_changed_by_files_and_back(run, table):
    table = table.assign(
        key=np.arange(120) + 1000, day=np.resize(["2024-03-01", "2024-05-09"], 120)
    )
    table[80:].to_csv("more.csv", index=False)
    X, y = table.drop(columns="churn"), table.churn
    save(InterplayClassifier(updatable=True).fit(X[:80], y[:80]), "m")
    run("update m more.csv -t churn")
    more = pd.read_csv("more.csv")[-1:]
    model = load("m").forget(more.drop(columns="churn"), more.churn)
    expected = InterplayClassifier().fit(X[:-1], y[:-1])
    np.testing.assert_array_equal(model.predict_proba(X), expected.predict_proba(X))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGKILL")
def test_an_update_killed_as_it_writes_leaves_the_old_model_whole(run, table):
    run("fit b.csv -t churn --updatable -o m")
    before = Path("m").read_bytes()
    script = (
        "import os, signal, numpy.lib.format as npy, interplay.cli\n"
        "npy.write_array = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)\n"
        "interplay.cli.main(['update', 'm', 'c.csv'])"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -signal.SIGKILL
    assert Path("m").read_bytes() == before
    assert "holds 80 training rows" in run("update m c.csv").err
