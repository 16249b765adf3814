"""``interplay predict``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from interplay.cli import options
from interplay.cli.terminal import note
from interplay.tables.options import ReadOptions


@options.reads_tables
def predict(
    model: options.ModelFile,
    data: options.Data,
    reading: ReadOptions,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="OUT", help="A .csv, .tsv or .parquet file to write."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Copy this column to the output. May be repeated."),
    ] = None,
    raw_text: Annotated[
        bool, Option("--raw-text", help="Do not guard text that a spreadsheet would run.")
    ] = False,
) -> None:
    """Write a prediction, and each class's probability, for every row of a table."""
    from interplay.cli.models import open_model
    from interplay.scaling.matching import Expectation
    from interplay.scaling.prediction import Scoring
    from interplay.tables.writer import check_output, write_tables

    stored = open_model(model)
    expectation = Expectation(stored.estimator.schema_, stored.recipe)
    output = None if output == Path("-") else output
    with expectation.open(data, reading) as reader:
        if output is not None:
            check_output(output, [model, *(file.path for file in reader.files)])
        scoring = Scoring(stored.estimator, expectation, reader, reading, keep or ())
        write_tables(scoring.tables(), output, neutralise=not raw_text)
        note(reader.describe(scoring.n_rows, scoring.converter))
    if output is not None:
        note(f"Saved {output}")
