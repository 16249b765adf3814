"""A signal at any step of a save gives the shell's status, and a whole model."""

import gc
import itertools
import signal
import sys
import zipfile

import pytest

import interplay
from interplay.cli.signals import ending_on_signals


def signal_at(step, number):
    """Give a tracer that raises a signal at the n-th line which `zipfile` runs."""
    steps = itertools.count()

    def trace(frame, event, _):
        if frame.f_code.co_filename != zipfile.__file__ or frame.f_code.co_name == "__del__":
            return None
        if event == "line" and next(steps) == step:
            signal.raise_signal(number)
        return trace

    return trace


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_at_any_step_of_a_save_gives_its_status(tmp_path, monkeypatch, number):
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)
    model, path = interplay.Discretizer().fit([[0.5], [1.5]], [0, 1]), tmp_path / "m"
    path.write_bytes(b"old")
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    for step in itertools.count():
        try:
            with ending_on_signals():
                sys.settrace(signal_at(step, number))
                interplay.save(model, path)
                break
        except SystemExit as stop:
            status = stop.code
        finally:
            sys.settrace(None)
        assert status == 128 + number
        assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]
    signal.signal(signal.SIGINT, previous)
    gc.collect()
    assert step > 100
