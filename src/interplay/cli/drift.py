"""``interplay drift``."""

from dataclasses import asdict

from interplay.cli import options
from interplay.cli.terminal import note, say, say_json
from interplay.runtime.errors import require
from interplay.tables.options import ReadOptions


@options.reads_tables
def drift(
    model: options.ModelFile,
    data: options.Data,
    reading: ReadOptions,
    as_json: options.Json = False,
) -> None:
    """Compare a table of any size with a model's training rows, column by column."""
    from interplay.cli.saved import open_predictor
    from interplay.evaluation.shift import DriftTracker
    from interplay.scaling.matching import Expectation
    from interplay.scaling.progress import with_progress

    opened = open_predictor(model)
    expectation = Expectation(opened.model.schema_, opened.contents.recipe)
    tracker, n_rows = DriftTracker(opened.model._monitor), 0
    with expectation.open(data, reading) as reader:
        converter = expectation.converter(reader, reading)
        for batch in with_progress(reader, expectation.inputs, "comparing"):
            if len(batch):
                tracker.add(opened.model._read_frame(expectation.convert(converter, batch)))
            n_rows += len(batch)
        require(n_rows, f"{reader.name} has no rows.")
        note(reader.describe(n_rows, converter))
    result = tracker.result()
    if as_json:
        say_json({**asdict(result), "changed": result.changed})
        return
    for line in result.lines():
        say(line)
