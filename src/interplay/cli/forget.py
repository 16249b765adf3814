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
    group: options.KnownGroup = None,
) -> None:
    """Take rows that it has learned out of an ande model, or one fitted with --updatable."""
    from interplay.cli.revision import revise

    revise("forget", model, data, reading, output, target=target, weight=weight, group=group)
