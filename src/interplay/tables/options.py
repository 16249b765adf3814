"""What a user can say about a file, where detection is not enough."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from interplay.runtime.errors import InputError, check_choice, check_integer, require

# "text" keeps cells as they are typed; "category" also tidies spaces and missing markers.
Kind: TypeAlias = Literal["category", "number", "boolean", "date", "time", "duration", "text"]
KINDS = ("category", "number", "boolean", "date", "time", "duration", "text")
FORMATS = ("csv", "arff", "parquet", "excel")
WHITESPACE = " "
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": WHITESPACE, "whitespace": WHITESPACE}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Overrides for what the readers detect; None means detect."""

    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    header_rows: int | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    missing: tuple[str, ...] | None = None
    date_order: str | None = None
    sheet: str | None = None
    types: Mapping[str, Kind] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_choice("format", self.format, (None, *FORMATS))
        check_choice("decimal", self.decimal, (None, ".", ","))
        check_choice("date_order", self.date_order, (None, "dmy", "mdy", "ymd"))
        for name in ("header_rows", "skip_rows", "skip_footer"):
            check_integer(name, getattr(self, name), 0, optional=True)
        if self.header_rows is not None:
            require(
                self.header in (None, self.header_rows > 0),
                f"header={self.header} contradicts header_rows={self.header_rows}; give one.",
            )
            object.__setattr__(self, "header", self.header_rows > 0)
        for name, kind in self.types.items():
            check_choice(f"The type of column {name!r}", kind, KINDS)
        if self.encoding is not None:
            _check_encoding(self.encoding)
        if self.separator is not None:
            object.__setattr__(self, "separator", _separator(self.separator))
        if self.missing is not None:
            markers = [self.missing] if isinstance(self.missing, str) else self.missing
            object.__setattr__(self, "missing", tuple(map(str, markers)))


def _separator(text: str) -> str:
    separator = _SEPARATOR_NAMES.get(text, text)
    require(
        len(separator) == 1 and separator.isascii() and separator not in '"\r\n\0',
        f"separator must be one ASCII character, 'tab' or 'space'; got {text!r}.",
    )
    return separator


def _check_encoding(name: str) -> None:
    try:
        codecs.getincrementaldecoder(name)
        "a".encode(name)  # Refuses codecs such as base64, which are not text encodings.
    except (LookupError, ValueError):
        raise InputError(f"{name!r} is not a known encoding; try utf-8 or cp1252.") from None
