"""A result as a small table, for a terminal or a notebook. The user's text stays text."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from rich.cells import cell_len

from interplay.runtime.text import printable


@dataclass(frozen=True)
class Field:
    """One column of a printed table."""

    header: str
    cells: Sequence[str]
    is_number: bool = True

    @property
    def texts(self) -> list[str]:
        """The header, then the cells."""
        return [printable(text) for text in (self.header, *self.cells)]


def as_text(fields: Sequence[Field], notes: Sequence[str]) -> list[str]:
    """Give the lines of aligned columns, then the notes.

    >>> as_text([Field("set", ["a x b"], is_number=False), Field("df", ["4"])], ["Done."])
    ['set    df', 'a x b   4', 'Done.']
    """

    def padded(field: Field) -> list[str]:
        width = max(map(cell_len, field.texts))
        gaps = [(text, " " * (width - cell_len(text))) for text in field.texts]
        return [gap + text if field.is_number else text + gap for text, gap in gaps]

    lines = ["  ".join(row).rstrip() for row in zip(*map(padded, fields), strict=True)]
    return [*lines, *map(printable, notes)]


def as_html(fields: Sequence[Field], notes: Sequence[str]) -> str:
    """Give a table element, then the notes."""

    def tagged(field: Field) -> list[str]:
        side = "right" if field.is_number else "left"
        tags = ["th", *["td"] * len(field.cells)]
        pairs = zip(tags, field.texts, strict=True)
        return [f'<{tag} style="text-align:{side}">{escape(text)}</{tag}>' for tag, text in pairs]

    rows = "".join(f"<tr>{''.join(row)}</tr>" for row in zip(*map(tagged, fields), strict=True))
    return f"<table>{rows}</table><p>{'<br>'.join(escape(printable(note)) for note in notes)}</p>"


def p_text(p_value: float) -> str:
    """Write a p-value, which may be too small for a float.

    >>> p_text(0.01234), p_text(3.21e-9), p_text(0)
    ('0.012', '3.2e-09', '<1e-300')
    """
    return f"{p_value:.2g}" if p_value >= 1e-300 else "<1e-300"
