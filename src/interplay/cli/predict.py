"""``interplay predict``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from interplay.cli import options
from interplay.cli.labels import read_costs
from interplay.cli.terminal import note
from interplay.runtime.errors import check_integer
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
    reasons: Annotated[
        int, Option(metavar="K", help="Add the K cells that do most for each prediction.")
    ] = 0,
    cost: options.Cost = None,
    interval: Annotated[
        float | None,
        Option(
            metavar="SHARE", help="Add bounds that should hold this share of numbers, such as 0.9."
        ),
    ] = None,
    raw_text: Annotated[
        bool, Option("--raw-text", help="Do not guard text that a spreadsheet would run.")
    ] = False,
) -> None:
    """Write a prediction, and each class's probability, for every row of a table."""
    from interplay.cli.saved import open_predictor
    from interplay.scaling.answers import Answers
    from interplay.scaling.matching import Expectation
    from interplay.scaling.prediction import Scoring
    from interplay.tables.writer import check_output, write_tables

    check_integer("--reasons", reasons, 0)
    opened = open_predictor(model)
    expectation = Expectation(opened.model.schema_, opened.contents.recipe)
    costs = read_costs(cost or (), expectation.labels)
    answers = Answers(opened.model, reasons, costs, expectation.labels, interval)
    output = None if output == Path("-") else output
    with expectation.open(data, reading) as reader:
        if output is not None:
            check_output(output, [model, *(file.path for file in reader.files)])
        scoring = Scoring(answers, expectation, reader, reading, keep or ())
        write_tables(scoring.tables(), output, neutralise=not raw_text)
        note(reader.describe(scoring.n_rows, scoring.converter))
    if output is not None:
        note(f"Saved {output}")
