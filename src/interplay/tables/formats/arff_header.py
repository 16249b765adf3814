"""The declarations at the top of an ARFF file, and the tokens that its lines are made of."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from interplay.runtime.errors import InputError, require
from interplay.tables import limits
from interplay.tables.source.text import Block

PUNCTUATION = frozenset("{},")
_TOKEN = re.compile(
    r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|%.*|[{},]|[^\s{},%'"][^ \t{},%]*+|['"].*"""
)
_QUOTED = re.compile(r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\"""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = ("numeric", "real", "integer")
# From Java's SimpleDateFormat to strptime.
_DATE_FIELDS = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m",
    "dd": "%d", "d": "%d", "DDD": "%j", "EEEE": "%A", "EEE": "%a", "a": "%p",
    "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f",
    "Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z", "z": "%Z",
}  # fmt: skip


@dataclass(frozen=True)
class Attribute:
    """One declared column."""

    name: str
    kind: str  # "numeric", "nominal", "string" or "date".
    values: tuple[str, ...] = ()
    date_format: str | None = None  # For strptime; None is ISO 8601.


def is_arff(head: Block) -> bool:
    """Tell whether the first thing that is not a comment is an ARFF declaration."""
    return bool(re.match(rb"(?i)(?:\s++|%.*+)*+@(?:relation|attribute)\s", head.data))


def tokenize(line: str) -> list[str]:
    """Split a line into words, punctuation and quoted texts, which keep their quotes."""
    tokens = _TOKEN.findall(line)
    if tokens and tokens[-1][0] == "%":
        tokens.pop()
    elif tokens and tokens[-1][0] in "'\"":
        require(_QUOTED.fullmatch(tokens[-1]), "opens a quote that is not closed")
    return tokens


def unquote(token: str) -> str:
    """Give the text that a token stands for."""
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def read_header(blocks: Iterable[Block], file: str) -> tuple[list[Attribute], int]:
    """Give the attributes, and the number of the first line after ``@data``."""
    attributes: list[Attribute] = []
    declaration: list[str] = []
    for block in blocks:
        for number, line in enumerate(block.lines(), block.first_line):
            try:
                declaration += tokenize(line)
                if _runs_on(declaration, line):
                    continue
                if _declare(declaration, attributes):
                    return attributes, number + 1
            except InputError as error:
                raise InputError(f"{file}, line {number}, {error}.") from None
            limits.check_width(len(attributes), file)
            declaration = []
    raise InputError(f"{file} has no @data line, so it is not a whole ARFF file.")


def _runs_on(tokens: Sequence[str], line: str) -> bool:
    """Tell whether a list of nominal values continues on the next line."""
    is_list = len(tokens) > 2 and tokens[0].lower() == "@attribute" and tokens[2] == "{"
    return is_list and "}" not in line


def _declare(tokens: Sequence[str], attributes: list[Attribute]) -> bool:
    """Act on one declaration, and say whether it ends the header."""
    keyword = tokens[0].lower() if tokens else "@relation"
    if keyword == "@attribute":
        attributes.append(_attribute(tokens))
    elif keyword == "@data":
        require(attributes, "starts the data before any @attribute")
        require(len(tokens) == 1, "has more after @data; start the rows on the next line")
        name, count = Counter(attribute.name for attribute in attributes).most_common(1)[0]
        require(count == 1, f"ends a header that declares {name!r} {count} times")
    else:
        require(keyword == "@relation", "is not @relation, @attribute or @data")
    return keyword == "@data"


def _attribute(tokens: Sequence[str]) -> Attribute:
    require(len(tokens) > 2 and tokens[1] not in PUNCTUATION, "needs a name and a type")
    name, kind = unquote(tokens[1]), tokens[2].lower()
    if kind == "{":
        require(tokens[-1] == "}" and not {"{", "}"} & set(tokens[3:-1]), "has unmatched braces")
        values = dict.fromkeys(unquote(token) for token in tokens[3:-1] if token != ",")
        return Attribute(name, "nominal", tuple(values))
    if kind == "date":
        pattern = " ".join(map(unquote, tokens[3:]))
        return Attribute(name, "date", date_format=_date_format(pattern) if pattern else None)
    require(kind != "relational", "declares a relational attribute, which a table cannot hold")
    require(
        kind in (*_NUMERIC, "string"),
        f"has the unknown type {tokens[2][:40]!r}; a name with spaces needs quotes",
    )
    return Attribute(name, "string" if kind == "string" else "numeric")


def _date_format(pattern: str) -> str:
    def translate(match: re.Match[str]) -> str:
        if match[2] is None:
            return match[0].strip("'").replace("%", "%%")
        require(match[0] in _DATE_FIELDS, f"has the unknown date field {match[0][:40]!r}")
        return _DATE_FIELDS[match[0]]

    return re.sub(r"('[^']*'|%)|([A-Za-z])\2*", translate, pattern)
