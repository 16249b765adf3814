"""The SQL that reads a raw cell, and gives it its code."""

from collections.abc import Sequence

from interplay.exporting.rules import Listed, Ranges, Rule
from interplay.exporting.sql.dialects import MOST_BRANCHES, Dialect

_SPACE = " \t\n\r"


def cell_sql(rule: Rule, cell: str, dialect: Dialect) -> str:
    """Read a cell as a double or as text, with NULL for a blank."""
    if isinstance(rule, Ranges) or rule.kind == "number":
        return dialect.readers[rule.kind].format(cell)
    text = f"CAST({cell} AS TEXT)"
    text = f"trim({text}, {dialect.text(_SPACE)})" if rule.trims else text
    return f"nullif(lower({text}), '')" if rule.kind == "boolean" else text


def code_sql(rule: Rule, cell: str, dialect: Dialect) -> str:
    """Give the code of what `cell_sql` read."""
    if isinstance(rule, Ranges):
        found = dialect.in_ranges(cell, rule.edges, rule.codes)
    else:
        found = _in_list(cell, rule, dialect)
        if rule.unknown == rule.blank:
            return found
    return f"CASE WHEN {cell} IS NULL THEN {rule.blank} ELSE {found} END"


def _in_list(cell: str, rule: Listed, dialect: Dialect) -> str:
    pairs = [(value, code) for value, code in rule.codes.items() if dialect.can_hold(value)]
    if len(pairs) <= 4 * MOST_BRANCHES:
        return _one_of(cell, [(dialect.literal(v), code) for v, code in pairs], rule.unknown)
    # Python orders text as its bytes are ordered, which is not every engine's habit.
    ordered = cell if rule.kind == "number" else f"{cell} COLLATE {dialect.byte_order}"
    return _bisected(
        ordered, [(dialect.literal(v), code) for v, code in sorted(pairs)], rule.unknown
    )


def _bisected(cell: str, pairs: Sequence[tuple[str, int]], unknown: int) -> str:
    if len(pairs) <= MOST_BRANCHES:
        return _one_of(cell, pairs, unknown)
    step = -(-len(pairs) // MOST_BRANCHES)
    runs = [pairs[at : at + step] for at in range(0, len(pairs), step)]
    branches = (f"WHEN {cell} <= {run[-1][0]} THEN {_bisected(cell, run, unknown)}" for run in runs)
    return f"CASE {' '.join(branches)} ELSE {unknown} END"


def _one_of(cell: str, branches: Sequence[tuple[str, object]], otherwise: int) -> str:
    if not branches:
        return str(otherwise)
    listed = " ".join(f"WHEN {key} THEN {found}" for key, found in branches)
    return f"CASE {cell} {listed} ELSE {otherwise} END"
