"""Lay statements out as a chain of SELECTs, since one cannot use the names that it gives."""

from collections.abc import Sequence

from interplay.exporting.statements import Statement, Unrolled

# A stage starts after this many statements, so that few of their values are alive at once.
_MOST_AT_ONCE = 512


def stages(unrolled: Unrolled, carried: Sequence[str] = ()) -> list[list[str]]:
    """Give each stage's columns: those that later stages read, then its own."""
    made_in = dict.fromkeys(unrolled.inputs, -1)
    own: list[list[Statement]] = []
    earliest = 0
    for number, statement in enumerate(unrolled.statements):
        if number % _MOST_AT_ONCE == 0:
            earliest = len(own)
        stage = max([earliest, *(made_in[name] + 1 for name in statement.reads)])
        if stage == len(own):
            own.append([])
        own[stage].append(statement)
        made_in[statement.name] = stage
    alive, columns = set(unrolled.results), []
    for statements in reversed(own):
        alive -= {statement.name for statement in statements}
        passed = sorted(alive, key=lambda name: (len(name), name))
        new = [f"{statement.text} AS {statement.name}" for statement in statements]
        columns.append([*carried, *passed, *new])
        alive |= {name for statement in statements for name in statement.reads}
    return columns[::-1]
