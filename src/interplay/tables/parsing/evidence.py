"""What the rest of a table says about cells that one column leaves in doubt."""

from collections.abc import Mapping
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from interplay.tables.batch import as_written
from interplay.tables.parsing import numbers
from interplay.tables.parsing.cells import Cells, guess_kind
from interplay.tables.parsing.column_type import ColumnType

_PROBED_ROWS = 2000


class Evidence:
    """Looks at other columns only when asked, and once.

    `types` are those settled already, and `separator` that of the file, if it is delimited text.
    """

    def __init__(
        self, cells: pa.Table, types: Mapping[str, ColumnType], separator: str | None = None
    ) -> None:
        self.separator = separator
        self._cells, self._types = cells, types
        self._markers: dict[str, bool] = {}

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark that the columns agree on, or that the separator implies."""
        texts = [column for column in self._cells.columns if column.type == pa.string()]
        proven = {numbers.proven_decimal(c[:_PROBED_ROWS].combine_chunks()) for c in texts}
        proven |= {each.decimal for each in self._types.values()}
        if len(marks := proven - {None}) == 1:
            return marks.pop()
        return "." if self.separator == "," else None

    def marks_missing(self, word: str) -> bool:
        """Tell whether a word stands among numbers, dates or Booleans, where it is no value."""
        if word not in self._markers:
            names = self._cells.column_names
            self._markers[word] = any(self._is_marker_in(name, word) for name in names)
        return self._markers[word]

    def _is_marker_in(self, name: str, word: str) -> bool:
        column, kind = as_written(self._cells[name]), self._types.get(name, ColumnType()).kind
        if column.type != pa.string() or kind in ("category", "text"):
            return False
        is_word = pc.equal(pc.utf8_trim_whitespace(column), word)
        if not pc.any(is_word).as_py():
            return False
        others, _ = Cells.of(column.filter(pc.invert(is_word))[:_PROBED_ROWS]).without(usual=True)
        return (kind or guess_kind(others)) != "category"
