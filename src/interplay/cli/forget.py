"""``interplay forget``."""

from interplay.cli import options
from interplay.tables.options import ReadOptions


@options.reads_tables
def forget(
    model: options.ModelFile,
    data: options.Data,
    reading: ReadOptions,
    output: options.RevisedModel = None,
    target: options.KnownTarget = None,
    weight: options.Weight = None,
) -> None:
    """Take rows that it has counted out of an ande model. Its bins and value sets stay."""
    from interplay.cli.revision import revise

    revise("forget", model, data, reading, output, target, weight)
