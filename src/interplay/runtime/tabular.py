"""Results that convert to a pandas frame, and that a notebook shows as a table."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Number
from typing import Any, Self

from interplay.runtime.arrays import Array
from interplay.runtime.display import Field, as_html, as_text
from interplay.runtime.extras import import_extra

_MOST_LINES = 30


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Figures by column name, which print under their `formats`, and then some `notes`.

    >>> Table({"plan": ["basic", "plus"], "share": [0.25, None]}, {"share": ".0%"})
    plan   share
    basic    25%
    plus       -
    """

    columns: Mapping[str, Sequence[Any] | Array]
    formats: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()

    @classmethod
    def of_lines(
        cls,
        lines: Sequence[Mapping[str, Any]],
        formats: Mapping[str, str],
        notes: Sequence[str] = (),
    ) -> Self:
        """Gather lines that all have the same names."""
        return cls({name: [line[name] for line in lines] for name in lines[0]}, formats, notes)

    def __len__(self) -> int:
        return max(map(len, self.columns.values()), default=0)

    def to_frame(self) -> Any:
        """Give the full figures as a pandas frame."""
        return import_extra("pandas", "pandas").DataFrame(dict(self.columns))

    def fields(self, most_lines: int | None = None) -> list[Field]:
        """Write the first lines out."""
        return [
            Field(
                name,
                [_written(cell, self.formats.get(name)) for cell in cells[:most_lines]],
                is_number=all(cell is None or isinstance(cell, Number) for cell in cells),
            )
            for name, cells in self.columns.items()
        ]

    def _display(self) -> tuple[list[Field], list[str]]:
        notes = list(self.notes)
        if len(self) > _MOST_LINES:
            notes.insert(0, f"... and {len(self) - _MOST_LINES:,} more, which to_frame() has")
        return self.fields(_MOST_LINES), notes

    def __repr__(self) -> str:
        return "\n".join(as_text(*self._display()))

    def _repr_html_(self) -> str:
        return as_html(*self._display())


class Tabular(ABC):
    """A result that a notebook shows as a table, and that converts to one."""

    @abstractmethod
    def _table(self) -> Table:
        """Lay the result out."""

    def to_frame(self) -> Any:
        """Give the full figures as a pandas frame."""
        return self._table().to_frame()

    def __str__(self) -> str:
        return repr(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()


def _written(cell: object, style: str | None) -> str:
    if cell is None:
        return "-"
    if style is None and isinstance(cell, float):
        style = ",.0f" if 1e3 <= abs(cell) < 1e15 else ".4g"
    return str(cell) if style is None else format(cell, style)
