"""One pass over a table, under a progress bar."""

from collections.abc import Iterator, Sequence

from interplay.runtime.progress import Progress
from interplay.tables.batch import Batch
from interplay.tables.reader import TableReader


def with_progress(reader: TableReader, names: Sequence[str], description: str) -> Iterator[Batch]:
    """Read batches under a progress bar."""
    with Progress(description, reader.size) as progress:
        for batch in reader.batches(names):
            yield batch
            progress.advance(batch.file_bytes)
