"""``interplay report``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from interplay.cli import options
from interplay.cli.labels import read_costs, read_positive
from interplay.cli.terminal import note
from interplay.runtime.errors import require
from interplay.tables.options import ReadOptions


@options.reads_tables
def report(
    model: options.ModelFile,
    data: options.Data,
    reading: ReadOptions,
    output: Annotated[Path, Option("--output", "-o", metavar="HTML", help="The page to write.")],
    target: options.KnownTarget = None,
    weight: options.Weight = None,
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The class to plot; by default, the rarest.")
    ] = None,
    cost: options.Cost = None,
    by: Annotated[
        str | None, Option(metavar="COL", help="Also score each segment of this column.")
    ] = None,
) -> None:
    """Write one HTML page with a model's scores on a labelled table, and how it works."""
    from interplay.cli.inputs import read_labelled
    from interplay.cli.saved import open_model
    from interplay.explanation.report.report import Report
    from interplay.runtime.extras import import_extra
    from interplay.scaling.matching import Expectation
    from interplay.tables.writer import check_output

    for library in ("jinja2", "matplotlib"):
        import_extra(library, "plot")
    stored = open_model(model)
    expectation = Expectation(stored.estimator.schema_, stored.recipe)
    labels = expectation.labels
    class_of: dict[object, object] = dict(zip(labels, expectation.schema.classes, strict=True))
    costs = {(class_of[a], class_of[b]): c for (a, b), c in read_costs(cost or (), labels).items()}
    chosen = None if positive is None else class_of[read_positive(positive, labels)]
    with expectation.open(data, reading) as reader:
        check_output(output, [model, *(file.path for file in reader.files)])
        labeller = expectation.labeller(reader, reading, target, weight)
        inputs, segment = labeller.inputs, reader.find([] if by is None else [by])
        require(labeller.target not in segment, "--by takes a column other than the target.")
        labeller.inputs = list(dict.fromkeys([*inputs, *segment]))
        rows = read_labelled(reader, labeller)
    page = Report(
        stored.estimator,
        rows.X.select(inputs),
        rows.y,
        rows.weights,
        positive=chosen,
        costs=costs,
        by=rows.X.select(segment) if segment else None,
    )
    page.save(output, f"Predicting {labeller.target} in {Path(reader.name).name}")
    if page.on_training_data:
        note("note: These rows are the training data, so the scores flatter the model.")
    note(f"Saved {output}")
