"""Show a user's text as text, and numbers so that they line up."""

import math
import re
from collections.abc import Iterable

# Control characters move the cursor or start escape sequences; the rest reorder or break lines.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(value: object) -> str:
    r"""Spell out the characters that a terminal would act on.

    >>> print(printable("red\x1b[31m\n"))
    red\x1b[31m\n
    """
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(value))


def signed_format(numbers: Iterable[float]) -> str:
    """Give one format for a column of numbers, with three digits for the largest.

    >>> [format(x, signed_format([2.1, -0.502])) for x in (2.1, -0.502)]
    ['+2.10', '-0.50']
    """
    largest = max(map(abs, numbers), default=0) or 1
    return f"+.{max(0, 2 - math.floor(math.log10(largest)))}f" if 1e-4 < largest < 1e9 else "+.2e"
