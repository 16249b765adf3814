"""The record of how a column's cells are read."""

import json
from dataclasses import asdict, dataclass
from typing import Self

import pyarrow as pa

from interplay.runtime.errors import check_choice
from interplay.tables.options import Kind
from interplay.tables.parsing.dates import ORDER_NAMES

_METADATA_KEY = b"interplay.reading"


@dataclass(frozen=True)
class ColumnType:
    """How a column is read. What is None stays open until some cells settle it.

    `markers` are words, such as NULL, that the rest of the table showed to mean "missing".
    """

    kind: Kind | None = None
    decimal: str | None = None
    date_order: str | None = None
    markers: tuple[str, ...] = ()

    def check(self) -> None:
        """Refuse a type that no reader could have settled on."""
        check_choice("decimal", self.decimal, (None, ".", ","))
        check_choice("date_order", self.date_order, (None, *ORDER_NAMES))

    def metadata(self) -> dict[bytes, str] | None:
        """Describe for an Arrow field whatever its values alone would not tell a model."""
        is_plain = self.decimal != "," and not self.date_order and not self.markers
        if is_plain and self.kind != "duration":
            return None
        return {_METADATA_KEY: json.dumps(asdict(self))}

    @classmethod
    def of_field(cls, field: pa.Field) -> Self | None:
        """Read what `metadata` wrote."""
        if not field.metadata or _METADATA_KEY not in field.metadata:
            return None
        found = json.loads(field.metadata[_METADATA_KEY])
        return cls(found["kind"], found["decimal"], found["date_order"], tuple(found["markers"]))
