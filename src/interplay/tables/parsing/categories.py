"""Categories: tidying their spelling, and pointing out values that may be one and the same."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from interplay.tables.parsing.markers import NULL_WORDS, NUMBER_MARKERS

_PADDING = " \t\n\r\0\u00a0\u202f\u3000\u200b\ufeff"
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,20})(\.[0-9]{1,20})?")
_MOST_COMPARED = 20_000  # Beyond this a column is free text or an identifier, not a vocabulary.


def tidy(values: pa.Array) -> pa.Array:
    """Remove differences that cannot be seen: outer spaces, kinds of space, forms of accents."""
    values = pc.utf8_trim(values, _PADDING)
    if pc.all(pc.string_is_ascii(values)).as_py() is not False:
        return values
    return pa.array([text and tidy_cell(text) for text in values.to_pylist()], pa.string())


def tidy_cell(text: str) -> str:
    """Do as `tidy` for one value."""
    return unicodedata.normalize("NFC", text.strip(_PADDING).replace("\u00a0", " "))


def categories(values: pa.Array, codes: pa.Array) -> pa.DictionaryArray:
    """Build a dictionary column from values that may repeat or be null."""
    merged = values.dictionary_encode()
    if len(merged.dictionary) < len(values):
        codes = merged.indices.take(codes)
    return pa.DictionaryArray.from_arrays(codes.cast(pa.int32()), merged.dictionary, safe=False)


def sorted_categories(values: pa.Array, codes: pa.Array) -> pa.DictionaryArray:
    """Do as `categories`, with the values in order, so that the order of rows leaves no trace."""
    dictionary = values.drop_null().unique().sort()
    if not dictionary.equals(values):
        codes = pc.index_in(values, dictionary).take(codes)
    return pa.DictionaryArray.from_arrays(codes.cast(pa.int32()), dictionary, safe=False)


def null_words(values: pa.Array) -> list[str]:
    """List the values that may be a program's word for null. Among two-letter codes, NA is not."""
    is_null = pc.is_in(pc.utf8_lower(values), pa.array(NULL_WORDS))
    words: list[str] = values.filter(is_null).unique().to_pylist()
    if "NA" in words:
        is_code = pc.match_substring_regex(values.filter(pc.invert(is_null)), "^[A-Z]{2}$")
        if (pc.mean(is_code.cast(pa.int8())).as_py() or 0) >= 0.5:
            words.remove("NA")
    return words


def lookalikes(values: pa.Array) -> tuple[str, str] | None:
    """Find two values that differ only in letter case, typography or a final full stop.

    They are not merged, since such a difference can be the point: ``Aa`` and ``AA`` are genotypes.
    """
    seen: dict[str, str] = {}
    for value in values[:_MOST_COMPARED].to_pylist():
        if (other := seen.setdefault(_loose_key(value), value)) != value:
            return other, value
    return None


def possible_markers(values: pa.Array) -> list[str]:
    """List the categories that would mean "missing" among numbers."""
    words = pa.array(sorted(NUMBER_MARKERS - {"-", ""}))
    return list(values.filter(pc.is_in(pc.utf8_lower(values), words)).to_pylist())


class Vocabulary:
    """The categories that a model knows for one column."""

    def __init__(self, known: Sequence[str]) -> None:
        self._known = pa.array(known, pa.string())
        self._spellings = _unambiguous((_value_key(value), value) for value in known)

    def respell(self, column: pa.DictionaryArray) -> pa.DictionaryArray:
        """Write ``3.0`` as ``3``, or ``TRUE`` as ``true``, where only the latter is known."""
        if pc.all(pc.is_in(column.dictionary, self._known)).as_py() is not False:
            return column
        known = pc.is_in(column.dictionary, self._known).to_pylist()
        values = [
            value if is_known else self.spelling(value)
            for value, is_known in zip(column.dictionary.to_pylist(), known, strict=True)
        ]
        return categories(pa.array(values, pa.string()), column.indices)

    def spelling(self, value: str) -> str:
        """Do as `respell` for one value that is not known."""
        return self._spellings.get(_value_key(value), value)

    def near_miss(self, column: pa.DictionaryArray) -> tuple[str, str] | None:
        """Find a new value that resembles a known one, and give both."""
        new = column.dictionary.filter(pc.invert(pc.is_in(column.dictionary, self._known)))
        if not len(new) or len(self._known) > _MOST_COMPARED:
            return None
        known = {_loose_key(value).lstrip("0"): value for value in self._known.to_pylist()}
        pairs = (
            (v, known.get(_loose_key(v).lstrip("0"))) for v in new[:_MOST_COMPARED].to_pylist()
        )
        return next(((value, other) for value, other in pairs if other is not None), None)


def has_other_spellings(value: str) -> bool:
    """Tell whether a tidy value is a number or a Boolean, which has other spellings."""
    return bool(_PLAIN_NUMBER.fullmatch(value)) or value.lower() in ("true", "false")


def _value_key(value: str) -> object:
    """Give what a spelling stands for. Leading zeros mark a code, which stands only for itself."""
    if _PLAIN_NUMBER.fullmatch(value):
        return Decimal(value)
    text = unicodedata.normalize("NFC", value.strip())
    return text.lower() if text.lower() in ("true", "false") else text


def _loose_key(value: str) -> str:
    text = unicodedata.normalize("NFKC", value).translate(_TYPOGRAPHY).casefold()
    return " ".join(text.split()).removesuffix(".")


def _unambiguous(pairs: Iterable[tuple[object, str]]) -> dict[object, str]:
    groups: dict[object, list[str]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return {key: values[0] for key, values in groups.items() if len(values) == 1}
