"""Arrow's rarer types as the plain ones that the rest of the library reads."""

import json
import uuid
from contextlib import suppress

import numpy as np
import pyarrow as pa

from interplay.runtime.arrays import Array

_PERIOD_UNITS = {"D": "D", "h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s"}
_PERIOD_UNITS |= {"ms": "ms", "us": "us", "ns": "ns"}
_MONTHS_IN_PERIOD = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]


def plain_column(column: pa.ChunkedArray, field: pa.Field | None = None) -> pa.ChunkedArray:
    """Give a UUID as text, a pandas period as its first moment, and another extension's storage.

    Until pandas is imported, Arrow knows a period only by the metadata of its `field`.
    """
    metadata = (field and field.metadata) or {}
    name = metadata.get(b"ARROW:extension:name", b"").decode()
    settings = metadata.get(b"ARROW:extension:metadata", b"")
    if isinstance(column.type, pa.BaseExtensionType):
        name = column.type.extension_name
        if name == "pandas.period":
            settings = column.type.__arrow_ext_serialize__()
        column = column.cast(column.type.storage_type)
    if name == "arrow.uuid":
        texts = [cell and str(uuid.UUID(bytes=cell)) for cell in column.to_pylist()]
        return pa.chunked_array([pa.array(texts, pa.string()).dictionary_encode()])
    if name == "pandas.period":
        starts = _period_starts(column.fill_null(0).to_numpy(), json.loads(settings)["freq"])
        return pa.chunked_array([pa.array(starts, mask=np.asarray(column.is_null()))])
    return column.cast(pa.bool_()) if name == "arrow.bool8" else column


def from_decimals(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Give whole decimals exactly, as integers or else text, and others as the nearest floats."""
    text = column.cast(pa.string())  # The direct cast to floats rounds differently.
    if column.type.scale != 0:
        return text.cast(pa.float64())
    with suppress(pa.ArrowInvalid):
        return text.cast(pa.int64())
    return text


def _period_starts(ordinals: Array, frequency: str) -> Array:
    """Convert pandas' counts of periods since 1970. A suffix names the month or day ending one."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    if unit in _MONTHS_IN_PERIOD:
        months = ordinals * _MONTHS_IN_PERIOD[unit] + _MONTHS.index(end or "DEC") - 11
        return np.asarray(months.astype("M8[M]"), "M8[D]")
    if unit == "W":
        days = 7 * ordinals + _WEEKDAYS.index(end or "SUN")
        return np.asarray(np.datetime64("1969-12-22") + days)
    if unit == "B":
        return np.asarray(np.busday_offset(np.datetime64("1970-01-01"), ordinals))
    return ordinals.astype(f"M8[{_PERIOD_UNITS[unit]}]").astype(
        "M8[D]" if unit == "D" else "M8[us]"
    )
