"""Printing in which the user's text stays text: results to stdout, notes to stderr."""

import json
import sys
from collections.abc import Collection, Iterable, Sequence
from typing import TextIO

from interplay.runtime.text import printable


def say(line: object = "") -> None:
    """Print one line of the result."""
    _write(printable(line), sys.stdout)


def note(line: object) -> None:
    """Print one line that is not part of the result."""
    _write(printable(line), sys.stderr)


def say_json(result: object) -> None:
    """Print the result for a script."""
    _write(json.dumps(result, indent=2, default=str), sys.stdout)


def say_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], right: Collection[str] = ()
) -> None:
    """Print aligned columns; those whose header is in `right` align right.

    >>> say_table(["term", "weight"], [["a", 0.5], ["b xor c", -0.25]], right=["weight"])
    term     weight
    a           0.5
    b xor c   -0.25
    """
    from rich.cells import cell_len

    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = zip(header, line, gaps, strict=True)
        say("  ".join(g + c if name in right else c + g for name, c, g in cells).rstrip())


def _write(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)
