"""``interplay report``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from interplay.cli import options
from interplay.cli.terminal import note
from interplay.tables.options import ReadOptions


@options.reads_tables
def report(
    model: options.ModelFile,
    data: options.Data,
    reading: ReadOptions,
    output: Annotated[Path, Option("--output", "-o", metavar="HTML", help="The page to write.")],
    target: options.KnownTarget = None,
    weight: options.Weight = None,
) -> None:
    """Write one HTML page with a model's scores on a labelled table, and how it works."""
    from interplay.cli.inputs import read_labelled
    from interplay.cli.saved import open_model
    from interplay.explanation.report import Report
    from interplay.runtime.extras import import_extra
    from interplay.scaling.matching import Expectation
    from interplay.tables.writer import check_output

    for library in ("jinja2", "matplotlib"):
        import_extra(library, "plot")
    stored = open_model(model)
    expectation = Expectation(stored.estimator.schema_, stored.recipe)
    with expectation.open(data, reading) as reader:
        check_output(output, [model, *(file.path for file in reader.files)])
        labeller = expectation.labeller(reader, reading, target, weight)
        rows = read_labelled(reader, labeller)
    page = Report(stored.estimator, rows.X, rows.y, rows.weights)
    page.save(output, f"Predicting {labeller.target} in {Path(reader.name).name}")
    if page.on_training_data:
        note("note: These rows are the training data, so the scores flatter the model.")
    note(f"Saved {output}")
