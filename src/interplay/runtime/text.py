"""Keep a user's text as text, wherever it is shown."""

import re

# Control characters move the cursor or start escape sequences; the rest reorder or break lines.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(value: object) -> str:
    r"""Spell out the characters that a terminal would act on.

    >>> print(printable("red\x1b[31m\n"))
    red\x1b[31m\n
    """
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(value))
