"""``interplay strip``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from interplay.cli import options
from interplay.cli.terminal import note
from interplay.runtime.errors import require


def strip(
    model: options.ModelFile,
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL", help="Where to save the copy.")
    ],
) -> None:
    """Copy an --updatable model without its training rows. The copy predicts alike."""
    from interplay.storage.locks import locked
    from interplay.storage.model_file import Contents, read_model, write_model

    with locked(output):
        stored = read_model(model)
        n_rows = Contents.of(stored).n_kept_rows
        require(n_rows, f"{model} holds no training rows.")
        write_model(replace(stored, estimator=stored.estimator.without_rows()), output)
    note(f"Left out {n_rows:,} training rows. Saved {output}")
