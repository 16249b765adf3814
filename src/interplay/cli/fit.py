"""``interplay fit``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from interplay.cli import options
from interplay.cli.terminal import note
from interplay.tables.options import ReadOptions


@options.reads_tables
def fit(
    data: options.Data,
    target: options.Target,
    reading: ReadOptions,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="MODEL", help="Where to save the model.")
    ] = None,
    model: options.Family = "auto",
    n: options.Order = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    numeric: options.Numeric = None,
    weight: options.Weight = None,
    group: Annotated[
        str | None,
        Option(metavar="COL", help="Rows that share this column are one person or site."),
    ] = None,
    schema: Annotated[
        Path | None,
        Option(
            metavar="MODEL", help="Take columns and bins from this model, so the two can merge."
        ),
    ] = None,
    max_order: options.MaxOrder = None,
    increasing: options.Increasing = None,
    decreasing: options.Decreasing = None,
    updatable: Annotated[
        bool,
        Option("--updatable", help="Keep the rows in the model, for update, forget and merge."),
    ] = False,
    time_limit: options.TimeLimit = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    sample_rows: Annotated[
        int | None,
        Option(metavar="N", help="Stream a table longer than this, with bins from this many rows."),
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Fit a model to a table of any size, and say how each column was treated."""
    from interplay.cli.inputs import with_types
    from interplay.cli.models import Request, read_settings, read_shape
    from interplay.cli.summary import print_summary, summarise
    from interplay.scaling.cluster import cluster_client
    from interplay.scaling.streaming import Survey
    from interplay.storage.locks import locked
    from interplay.storage.model_file import Contents, StoredModel, write_model
    from interplay.tables.writer import check_output

    chosen = read_settings(n, time_limit, seed, settings) | read_shape(
        max_order, increasing, decreasing
    )
    if updatable:
        chosen["updatable"] = True
    request = Request.of(model, chosen, schema, numeric or ())
    reading = with_types(reading, categorical, numeric)
    with request.open(data, reading, target) as reader:
        labeller = request.labeller(reader, reading, target, ignore or (), weight)
        labeller = labeller.grouped_by(reader, group)
        if output is not None:
            check_output(output, [file.path for file in reader.files])
        with cluster_client(workers, scheduler) as client:
            survey = Survey.take(reader, labeller, seed, sample_rows, client)
            note(reader.describe(survey.n_rows, labeller.converter))
            fitted = StoredModel(request.fit(survey), labeller.recipe(reader))
    if output is not None:
        with locked(output):
            write_model(fitted, output)
    print_summary(summarise(Contents.of(fitted)), as_json, most_lines=60)
    note("Not saved; pass -o MODEL to keep it." if output is None else f"Saved {output}")
