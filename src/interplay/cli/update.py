"""``interplay update``."""

from interplay.cli import options
from interplay.tables.options import ReadOptions


@options.reads_tables
def update(
    model: options.ModelFile,
    data: options.Data,
    reading: ReadOptions,
    output: options.RevisedModel = None,
    target: options.KnownTarget = None,
    weight: options.Weight = None,
    group: options.KnownGroup = None,
) -> None:
    """Add the rows of a table to an ande model, or to one fitted with --updatable."""
    from interplay.cli.revision import revise

    revise("update", model, data, reading, output, target=target, weight=weight, group=group)
