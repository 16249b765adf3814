"""Column names: making them unique, and finding the one that the user means."""

import difflib
import unicodedata
from collections.abc import Sequence

from interplay.runtime.errors import InputError, listing, warn


def name_key(name: str) -> str:
    """Reduce a name to what survives retyping: not its letter case or spacing."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def unique_names(header: Sequence[str], file: str) -> list[str]:
    """Name blank columns by position, and number the repeats of a name."""
    cells = [unicodedata.normalize("NFC", cell.strip()) for cell in header]
    taken = set(cells)
    names: dict[str, None] = {}
    renamed = []
    for position, cell in enumerate(cells, 1):
        name = cell
        while not name or name in names or (name != cell and name in taken):
            name = f"{name or 'column'}_{position}"
        names[name] = None
        if cell and name != cell:
            renamed.append(name)
    if renamed:
        warn(f"{file} repeats column names; the repeats are called {listing(map(repr, renamed))}.")
    return list(names)


def match_names(wanted: Sequence[str], names: Sequence[str], file: str) -> list[str]:
    """Find each wanted column, exactly or else in spite of case and spacing; refuse if absent."""
    exact, claimed = set(names), set(wanted)
    loose: dict[str, list[str]] = {}
    for name in names if not exact >= claimed else ():
        if name not in claimed:
            loose.setdefault(name_key(name), []).append(name)
    found = [[name] if name in exact else loose.pop(name_key(name), []) for name in wanted]
    absent = [name for name, matches in zip(wanted, found, strict=True) if len(matches) != 1]
    if absent:
        others = [name for name in names if name not in claimed]
        close = difflib.get_close_matches(name_key(absent[0]), list(map(name_key, others)), n=1)
        hint = f"Its columns are {listing(map(repr, names), 8)}."
        if close:
            hint = f"Did you mean {next(n for n in others if name_key(n) == close[0])!r}?"
        raise InputError(f"{file} has no column {listing(map(repr, absent))}. {hint}")
    return [matches[0] for matches in found]
