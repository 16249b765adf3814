"""The stated limits on input. Each is far above real use and is checked before the work is done."""

from interplay.runtime.errors import require

MAX_COLUMNS = 100_000
MAX_LINE_BYTES = 16 * 2**20
MAX_CELLS_IN_MEMORY = 2_000_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_WORKBOOK_BYTES = 2 * 2**30
# A compressed text file may be of any size, but past the allowance it may not swell without end.
UNPACKED_ALLOWANCE = 256 * 2**20
MAX_EXPANSION = 300


def check_width(columns: int, file: str) -> None:
    """Refuse a table with more columns than the limit."""
    require(
        columns <= MAX_COLUMNS,
        f"{file} has more than {MAX_COLUMNS:,} columns, which is the limit. "
        "If rows and columns are swapped, transpose it.",
    )
