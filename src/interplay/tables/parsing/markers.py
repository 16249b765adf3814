"""What stands in a cell for "no value"."""

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")

# Missing in any column, unless the user lists other markers.
CATEGORY_MARKERS = ("?", "\\N", *_SPREADSHEET_ERRORS)

# Missing, in any letter case, among numbers, dates and Booleans. Among categories these may be
# real values: NA is Namibia, and None is a plan.
NUMBER_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "(null)", "none", "nil", "missing"}
    | {".", "..", "-", "--", "\u2013", "\u2014", "0000-00-00", "0000-00-00 00:00:00"}
    | {marker.lower() for marker in CATEGORY_MARKERS}
)

# Those that programs write for a null. One that stands among a table's numbers is missing among
# its words too. The rest, such as "none" and "-", are also things that people mean.
NULL_WORDS = frozenset({"na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "(null)"})
