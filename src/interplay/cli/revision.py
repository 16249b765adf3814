"""What ``update`` and ``forget`` share: change a saved model by the rows of a table."""

from pathlib import Path

from interplay.base.protocols import Updatable
from interplay.cli.saved import open_updatable
from interplay.cli.terminal import note
from interplay.combined.updating.estimator import keeps_rows, refitting_once
from interplay.encoding.columns import CategoricalColumn, Column
from interplay.encoding.raw import Value
from interplay.encoding.schema import Schema
from interplay.runtime.errors import listing, require
from interplay.scaling.matching import Expectation
from interplay.scaling.progress import with_progress
from interplay.storage.locks import locked
from interplay.storage.model_file import write_model
from interplay.tables.options import ReadOptions
from interplay.tables.writer import check_output


def revise(
    command: str,
    model: Path,
    data: str,
    reading: ReadOptions,
    output: Path | None,
    *,
    target: str | None,
    weight: str | None,
    group: str | None,
) -> None:
    """Apply every batch in memory and save only then, holding the file's lock throughout."""
    output = output or model
    require(model.is_file(), f"There is no model file {str(model)!r}.")
    with locked(output):
        stored = open_updatable(model, command)
        estimator: Updatable = stored.estimator
        change, done = (
            (estimator.partial_fit, "Added")
            if command == "update"
            else (estimator.forget, "Forgot")
        )
        expectation = Expectation.for_training(stored)
        with expectation.open(data, reading) as reader, refitting_once(estimator):
            check_output(output, [file.path for file in reader.files])
            labeller = expectation.labeller(reader, reading, target, weight)
            if keeps_rows(estimator):  # Counts take every row at its weight, whatever its group.
                group = group or (stored.recipe.group if stored.recipe else None)
                labeller = labeller.grouped_by(reader, group)
            n_rows = n_labelled = 0
            for batch in with_progress(reader, labeller.names, command):
                rows = labeller.label(batch)
                n_rows, n_labelled = n_rows + len(batch), n_labelled + len(rows)
                if rows.count_for_something:
                    rows.pass_to(change)
            note(reader.describe(n_rows, labeller.converter))
            labeller.report_unlabelled(n_rows, n_labelled, reader.name)
        write_model(stored, output)
    if command == "update":
        _note_growth(expectation.schema, stored.estimator.schema_)
    note(f"{done} {n_labelled:,} row{'s' * (n_labelled > 1)}. Saved {output}")


def _note_growth(old: Schema, new: Schema) -> None:
    """Name what joined the model, since another spelling of a known label would do so too."""
    if classes := [repr(label) for label in new.classes if label not in old.classes]:
        note(f"note: New classes: {listing(classes)}.")
    grown = [
        f"{after.name!r} ({listing(map(repr, values), 3)})"
        for before, after in zip(old.columns, new.columns, strict=True)
        if (values := _new_values(before, after))
    ]
    if grown:
        note(f"note: New categories in {listing(grown)}.")


def _new_values(before: Column, after: Column) -> list[Value]:
    if not (isinstance(before, CategoricalColumn) and isinstance(after, CategoricalColumn)):
        return []
    return [] if before.pooled else [v for v in after.values if before.code_of(v) < 0]
