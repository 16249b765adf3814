"""Tell the rows of a header from data, by how they compare with the columns below them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise, zip_longest

from interplay.tables.formats.dialect import TextRow
from interplay.tables.names import name_key
from interplay.tables.parsing.markers import NUMBER_MARKERS

# A number, amount or date, loosely: enough to tell data from a column's name.
_FIGURE = re.compile(
    r"[-+\u2212($€£¥ ]*[.,]?\d[-+\d.,:/'\seETZ]*[)%$€£¥]?|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}"
)
_MOST_SUBHEADERS = 3  # Such as questions, units and import ids.
_ROWS_TO_KNOW_VALUES = 10
_ODDITIES_OF_HEADER = 3  # A row of data may well have a rare value and a gap.


def holds_names(row: TextRow, keys: Collection[str]) -> bool:
    """Tell whether a row has any of the expected names or, if those are figures, most of them."""
    found = {key for cell in row.cells if (key := name_key(cell)) in keys}
    return 2 * len(found) > len(keys) or not all(map(is_figure, found))


def judge_header(
    first: TextRow, body: Sequence[TextRow], keys: Collection[str], *, doubtful: bool = False
) -> tuple[bool, bool]:
    """Say whether a row names the columns below it, and whether the evidence is one-sided.

    With `doubtful`, a row needs evidence in its favour; otherwise it gets the benefit of the doubt.
    """
    cells = [cell.strip() for cell in first.cells]
    if holds_names(first, keys):
        return True, True
    body = [row for row in body if row.cells != first.cells]  # Joined files repeat their header.
    votes = Counter(vote(cell, cells_in(body, i)) for i, cell in enumerate(cells) if cell)
    if votes["name"] > votes["value"] or _is_numbering(cells, body):
        return True, True
    if votes["figure"]:
        return False, not votes["name"] and votes["rarity"] <= votes["value"] + votes["figure"] / 2
    if doubtful and not votes["rarity"]:
        return first.filled == len(set(cells) - {""}) and not votes["value"] and bool(body), True
    is_header = 2 * votes["value"] < first.filled
    return is_header, not votes["value"] or (not is_header and not votes["rarity"])


def vote(cell: str, column: Sequence[str]) -> str:
    """Class a cell of the first row by how it compares with the column below."""
    if is_figure(cell):
        return "figure"
    if cell in column or cell == "?":
        return "value"
    if holds_figures(column):
        return "unknown" if cell.lower() in NUMBER_MARKERS else "name"
    return "rarity" if len(set(column)) <= len(column) / 2 and column else "unknown"


def _is_numbering(cells: Sequence[str], body: Sequence[TextRow]) -> bool:
    """Recognise columns named 0, 1, 2 or by successive years, over rows that are not like that."""

    def counts_up(row: Sequence[str]) -> bool:
        numbers = [int(cell) for cell in row if re.fullmatch(r" *[0-9]{1,4} *", cell)]
        whole_row = len(numbers) == sum(is_figure(cell.strip()) for cell in row)
        return whole_row and len(numbers) > 2 and all(b == a + 1 for a, b in pairwise(numbers))

    figures = [(i, cell) for i, cell in enumerate(cells) if is_figure(cell)]
    return (
        counts_up(cells)
        and (int(figures[0][1]) == 0 or 1900 <= int(figures[0][1]) <= 2100)
        and any(cell not in cells_in(body, i) for i, cell in figures)
        and len(body) > 0
        and not any(counts_up(row.cells) for row in body)
    )


def count_subheaders(header: Sequence[str], rows: Sequence[TextRow]) -> int:
    """Count the rows under the first that still belong to the header."""
    for count in range(min(_MOST_SUBHEADERS, len(rows) - 1), 0, -1):
        if all(_is_subheader(row, header, rows[count:]) for row in rows[:count]):
            return count
    return 0


def _is_subheader(row: TextRow, header: Sequence[str], body: Sequence[TextRow]) -> bool:
    """Recognise a row in which nothing is like the data below, and several cells are odd.

    A word over figures counts double. A choice under a spread question may recur below it.
    """
    cells, spread = [cell.strip() for cell in row.cells], _questions(header)
    if len(cells) < 2:
        return False
    uses, odd = Counter(cells), Counter[str]()
    for index, cell in enumerate(cells):
        column = cells_in(body, index)
        if not cell:
            odd["gap"] += len(column) == len(body)
        elif index in spread and column and not is_figure(cell) and set(column) == {cell}:
            odd["word"] += 1
        elif (kind := vote(cell, column)) in ("figure", "value") or _is_marker(cell):
            return False
        elif kind == "name":
            odd["over figures"] += 1
        else:
            is_new = kind == "rarity" and len(body) >= _ROWS_TO_KNOW_VALUES
            is_prose = len(cell) > 2 * max(map(len, column), default=len(cell))
            odd["word"] += is_new or is_prose or uses[cell] > 1 or index in spread
    score = odd.total() + odd["over figures"]
    is_units = odd["over figures"] == row.filled
    return is_units or (score >= _ODDITIES_OF_HEADER and score > odd["gap"])


def join_header(first: Sequence[str], rest: Sequence[TextRow]) -> list[str]:
    """Name columns by the first row; those that share a question add their choice from below.

    >>> join_header(["id", "Pets?", ""], [TextRow(["", "Cat", "Dog"], 2, 3)])
    ['id', 'Pets?: Cat', 'Pets?: Dog']
    """
    names, questions = list(first), _questions(first)
    below = zip_longest(*(row.cells for row in rest), fillvalue="")
    choices = [next(filter(None, map(str.strip, cells)), "") for cells in below][: len(first)]
    sharing = Counter(questions.get(i) for i, choice in enumerate(choices) if choice)
    for index, choice in enumerate(choices):
        question = questions.get(index)
        if choice and question and (sharing[question] > 1 or not first[index]):
            names[index] = f"{question}: {choice}"
        elif not first[index]:
            names[index] = choice
    return names


def _questions(header: Sequence[str]) -> dict[int, str]:
    """Give the name over each column that shares one, by repeating it or by being blank."""
    over = list(header)
    for index in range(1, len(over)):
        over[index] = over[index] or over[index - 1]
    uses = Counter(over)
    return {index: name for index, name in enumerate(over) if name and uses[name] > 1}


def _is_marker(cell: str) -> bool:
    return cell != "-" and cell.lower() in NUMBER_MARKERS  # A dash also stands for "no unit".


def is_figure(cell: str) -> bool:
    """Tell whether a cell looks like a number, an amount or a date."""
    return len(cell) < 100 and _FIGURE.fullmatch(cell) is not None


def holds_figures(column: Sequence[str]) -> bool:
    """Tell whether nearly all of a column's cells are figures."""
    present = [cell for cell in column if cell.lower() not in NUMBER_MARKERS][:50]
    return sum(map(is_figure, present)) > 0.8 * len(present)


def cells_in(rows: Sequence[TextRow], index: int) -> list[str]:
    """List the cells of one column that are not blank."""
    cells = (row.cells[index].strip() for row in rows if index < len(row.cells))
    return [cell for cell in cells if cell]
