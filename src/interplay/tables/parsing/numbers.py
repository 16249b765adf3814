"""Numbers as people write them: with either decimal mark, grouped digits, currency or percent."""

import pyarrow as pa
import pyarrow.compute as pc

from interplay.runtime.arrays import Booleans

_GAP = " '\u2019\u00a0\u202f"
_CURRENCY = "$€£¥₹"
_SIGN = "[-+\u2212]"
_TWO_WAYS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_PROBE = 1000


def _pattern(decimal: str, group: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group}{_GAP}]\d{{3}})+"
    if group == ",":
        whole += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # Lakhs and crores.
    digits = rf"(?:(?:{whole})(?:\{decimal}\d*)?|\{decimal}\d+)(?:[eE][-+]?\d{{1,3}})?"
    gap, unit = "[ \u00a0\u202f]?", f"[{_CURRENCY}]"
    amount = rf"(?:{unit}{gap}{_SIGN}?{digits}|{digits}(?:{gap}(?:{unit}|%))?)"
    return rf"^(?:{_SIGN}?{amount}|\({amount}\)|{_SIGN}?(?i:inf|infinity))$"


SHAPES = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def matches(cells: pa.Array, pattern: str) -> Booleans:
    """Test text against a regular expression; null never matches."""
    found = pc.match_substring_regex(cells, pattern).fill_null(False)
    return found.to_numpy(zero_copy_only=False)  # type: ignore[no-any-return]


def is_number(cells: pa.Array, decimal: str) -> Booleans:
    """Tell which cells are numbers under a decimal mark."""
    return matches(cells, SHAPES[decimal])


def proven_decimal(cells: pa.Array) -> str | None:
    """Give the decimal mark under which more cells are numbers; ``1,234`` proves neither."""
    point, comma = is_number(cells, ".").sum(), is_number(cells, ",").sum()
    return None if point == comma else "." if point > comma else ","


def currencies(cells: pa.Array) -> list[str]:
    """List the currency signs in use."""
    priced = cells.filter(matches(cells, f"[{_CURRENCY}]"))
    return [sign for sign in _CURRENCY if pc.any(pc.match_substring(priced, sign)).as_py()]


def parse_numbers(cells: pa.Array, decimal: str) -> pa.Array:
    """Read cells that `is_number` accepts. Brackets negate, and a percentage is a fraction.

    >>> parse_numbers(pa.array(["1.234,5", "(2 €)", "50%"]), ",").to_pylist()
    [1234.5, -2.0, 0.5]
    """
    group = "," if decimal == "." else "."
    plain = pc.replace_substring_regex(cells, f"^[+]|[{group}{_GAP}{_CURRENCY}%)]", "")
    plain = pc.replace_substring_regex(plain, "[(\u2212]", "-")
    plain = pc.replace_substring_regex(plain, "^-[-+]|^--", "-")
    numbers = _cast(pc.replace_substring(plain, decimal, "."))
    percent = matches(cells, "%")
    if percent.any():
        numbers = numbers.cast(pa.float64(), safe=False)
        numbers = pc.if_else(percent, pc.divide(numbers, 100.0), numbers)
    return numbers


def plain_numbers(
    cells: pa.ChunkedArray, decimal: str | None
) -> tuple[pa.ChunkedArray, str | None] | None:
    """Read a column at full speed if it holds only bare numbers that can mean just one thing.

    Gives the numbers and the decimal mark, as far as it is known.
    """
    probe = cells.slice(0, _PROBE).combine_chunks()
    marked = probe.filter(matches(probe, "[.,]"))
    if decimal is None and len(clear := marked.filter(~matches(marked, _TWO_WAYS))):
        decimal = "," if "," in clear[0].as_py() else "."
    if decimal == ",":
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        _cast(cells.slice(0, _PROBE))  # Arrow is slow to fail on a long column of words.
        numbers = _cast(cells)
    except pa.ArrowInvalid:
        return None
    if pa.types.is_floating(numbers.type):
        return (without_nan(numbers), decimal) if decimal and len(marked) else None
    padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1))
    return None if pc.any(padded).as_py() or cells.null_count == len(cells) else (numbers, decimal)


def without_nan(numbers: pa.ChunkedArray) -> pa.ChunkedArray:
    """Make NaN null, so that there is one way to be missing."""
    if not pa.types.is_floating(numbers.type) or not pc.any(nan := pc.is_nan(numbers)).as_py():
        return numbers
    return pc.if_else(nan, None, numbers)


def _cast(cells: pa.Array) -> pa.Array:
    try:
        cells.slice(0, _PROBE).cast(pa.int64())
        return cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return cells.cast(pa.float64())
