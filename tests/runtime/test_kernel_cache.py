"""A kernel's cache is used when it is sound, and otherwise costs only a compile."""

import importlib.util
import sys
from pathlib import Path

import numba
import pytest

from interplay.runtime import jit, kernel_cache
from interplay.runtime.intrinsics import bits

pytestmark = pytest.mark.skipif(not jit.JIT_ENABLED, reason="nothing is compiled")

SOURCE = "from interplay.runtime.jit import kernel\n@kernel\ndef step(x):\n    return x + STEP\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Import a kernel afresh, as a new process would. Its `STEP` stands for an intrinsic."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (path := tmp_path / "stepping.py").write_text(SOURCE)

    def run(step=1):
        spec = importlib.util.spec_from_file_location("stepping", path)
        module = importlib.util.module_from_spec(spec)
        module.STEP = step
        monkeypatch.setitem(sys.modules, "stepping", module)
        spec.loader.exec_module(module)
        return module.step(0), "cached" if module.step.stats.cache_hits else "compiled"

    return run


@pytest.fixture
def edit_intrinsic(tmp_path, monkeypatch):
    path = tmp_path / "bits.py"
    monkeypatch.setattr(kernel_cache, "_shared_files", lambda: [path])

    def edit(text):
        path.write_text(text)
        kernel_cache._digest.cache_clear()

    edit("old")
    return edit


def fail(*_):
    raise OSError("No space left on device")


def test_a_changed_intrinsic_is_compiled_again(run, edit_intrinsic):
    assert [run(), run()] == [(1, "compiled"), (1, "cached")]
    edit_intrinsic("new")
    assert [run(2), run(2)] == [(2, "compiled"), (2, "cached")]


def test_every_intrinsic_is_watched():
    assert Path(bits.__file__) in kernel_cache._shared_files()


def test_a_changed_callee_in_another_file_is_compiled_again(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    caller = SOURCE.replace("def step", "def call").replace("x + STEP", "step(x)")
    (tmp_path / "caller.py").write_text("from callee import step\n" + caller)
    for step in (1, 20):
        (tmp_path / "callee.py").write_text(SOURCE.replace("STEP", str(step)))
        kernel_cache._digest.cache_clear()
        assert importlib.import_module("caller").call(0) == step
        del sys.modules["caller"], sys.modules["callee"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-40], lambda data: data[:99] + bytes(200) + data[299:]],
    ids=["empty", "cut short", "overwritten"],
)
def test_a_damaged_file_is_replaced(run, tmp_path, suffix, damage):
    run()
    [path] = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert [run(), run()] == [(1, "compiled"), (1, "cached")]


def test_a_failed_write_neither_raises_nor_revives_old_code(run, edit_intrinsic, monkeypatch):
    run()
    edit_intrinsic("new")
    with monkeypatch.context() as full_disk:
        full_disk.setattr(kernel_cache._CheckedFiles, "_save_data", fail)
        assert run(2) == (2, "compiled")
    assert run(2) == (2, "compiled")
