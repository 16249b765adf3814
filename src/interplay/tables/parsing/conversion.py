"""Turn batches into typed tables, reading each column the same way from first batch to last."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import pyarrow as pa

from interplay.runtime.errors import listing, warn
from interplay.runtime.threads import run_tasks
from interplay.tables.batch import Batch
from interplay.tables.options import Kind, ReadOptions
from interplay.tables.parsing import dates
from interplay.tables.parsing.categories import Vocabulary, lookalikes, possible_markers
from interplay.tables.parsing.column_type import ColumnType
from interplay.tables.parsing.columns import ColumnReading
from interplay.tables.parsing.evidence import Evidence
from interplay.tables.parsing.markers import CATEGORY_MARKERS

_ROWS_WORTH_THREADS = 20_000


class Converter:
    """Holds the type of each column, which the first batch settles unless it is given.

    Parameters
    ----------
    options
        The user's markers, decimal mark, date order and column types.
    separator
        That of the file, if it is delimited text. It hints at the decimal mark.
    precedents
        The types with which a model's training file was read. Their kinds are binding. Their
        decimal marks and date orders decide only what this file leaves in doubt.
    known
        The categories that the model knows, by column.
    """

    def __init__(
        self,
        options: ReadOptions,
        separator: str | None = None,
        precedents: Mapping[str, ColumnType] | None = None,
        known: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.types: dict[str, ColumnType] = {}
        self.missing = options.missing
        self._open_type = ColumnType(None, options.decimal, options.date_order)
        self._separator = separator
        self._precedents = dict(precedents or {})
        self._vocabularies = {name: Vocabulary(values) for name, values in (known or {}).items()}
        self._markers_met: dict[str, None] = {}
        self._near_misses: set[str] = set()
        self._settled = set(self._precedents)
        for name, precedent in self._precedents.items():
            self.types[name] = replace(
                self._open_type, kind=precedent.kind, markers=precedent.markers
            )
        for name, kind in options.types.items():
            self.declare(name, kind)

    def declare(self, name: str, kind: Kind | None) -> None:
        """Fix the kind of a column."""
        self.types[name] = replace(self._open_type, kind=kind)

    def convert(self, batch: Batch, names: Sequence[str] | None = None) -> pa.Table:
        """Type the named columns of a batch, or all of them."""
        names = batch.cells.column_names if names is None else names
        new = {n for n in names if n not in self.types and batch.cells[n].type == pa.string()}
        evidence = Evidence(batch.cells, self.types, self._separator)
        readings = [
            ColumnReading(
                name,
                batch,
                type=self.types.get(name, self._open_type),
                precedent=self._precedents.get(name, ColumnType()),
                evidence=evidence,
                missing=self.missing,
                settles=name not in self._settled,
            )
            for name in names
        ]
        self._settled.update(names)
        threads = pa.cpu_count() if len(batch) >= _ROWS_WORTH_THREADS else 1
        columns = dict(zip(names, run_tasks(ColumnReading.read, readings, threads), strict=True))
        for reading in readings:
            self.types[reading.name] = reading.type
            self._markers_met |= dict.fromkeys(reading.markers_met)
        warn_of_first([remark for reading in readings for remark in reading.remarks])
        worded = [name for name in names if self.types[name].kind == "category"]
        values = {name: columns[name].dictionary for name in worded if name in new}
        in_force = CATEGORY_MARKERS if self.missing is None else self.missing
        _point_out(values, [marker for marker in self._markers_met if marker in in_force])
        for name in worded:
            if name in self._vocabularies:
                columns[name] = self._respell(name, columns[name])
        fields = [
            pa.field(n, c.type, metadata=self.types[n].metadata()) for n, c in columns.items()
        ]
        return pa.table(list(columns.values()), schema=pa.schema(fields))

    def describe(self) -> list[str]:
        """List the conventions that the cells turned out to follow."""
        types = self.types.values()
        found = ["decimal comma" for t in types if t.kind == "number" and t.decimal == ","]
        orders = (t.date_order for t in types if t.kind == "date" and t.date_order)
        found += [f"dates {dates.ORDER_NAMES[order]}" for order in orders]
        if self._markers_met:
            found.append(f"missing values written {listing(map(repr, self._markers_met))}")
        return list(dict.fromkeys(found))

    def _respell(self, name: str, column: pa.DictionaryArray) -> pa.DictionaryArray:
        column = self._vocabularies[name].respell(column)
        if name not in self._near_misses and (pair := self._vocabularies[name].near_miss(column)):
            self._near_misses.add(name)
            warn(f"Column {name!r} has {pair[0]!r}, which is not the {pair[1]!r} of the model.")
        return column


def _point_out(values: Mapping[str, pa.Array], in_use: Sequence[str]) -> None:
    """Warn of categories that may be missing values, or two spellings of one value.

    --missing replaces the markers `in_use`, so the remedy repeats those.
    """
    markers = {name: found for name in values if (found := possible_markers(values[name]))}
    if markers:
        wanted = dict.fromkeys([*chain(*markers.values()), *in_use])
        remedy = " ".join(f"--missing {shlex.quote(marker)}" for marker in wanted)
        places = listing((f"{found[0]!r} in {name!r}" for name, found in markers.items()), 3)
        warn(f"Read as a category, not as missing: {places}. To change that, pass {remedy}")
    pairs = {name: pair for name in values if (pair := lookalikes(values[name]))}
    if pairs:
        places = listing((f"{a!r} and {b!r} in {name!r}" for name, (a, b) in pairs.items()), 3)
        warn(f"Kept apart, though alike but for letter case or punctuation: {places}.")


def warn_of_first(remarks: Sequence[str], limit: int = 3) -> None:
    """Pass on the remarks on a few columns, and count the rest."""
    for remark in remarks[:limit]:
        warn(remark)
    if len(remarks) > limit:
        warn(f"The like goes for {len(remarks) - limit:,} more columns.")
