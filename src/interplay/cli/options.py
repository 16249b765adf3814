"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from interplay.tables.options import ReadOptions

Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A CSV, TSV, ARFF, Parquet or Excel file; a folder or quoted glob of them; "
        "or - for standard input.",
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file written by fit.")]
Target = Annotated[str, Option("--target", "-t", metavar="COL", help="The column to predict.")]
Weight = Annotated[
    str | None, Option(metavar="COL", help="A column that says how many times each row counts.")
]
Cost = Annotated[
    list[str] | None,
    Option(
        metavar="TRUE:PREDICTED=COST",
        help="Predict the cheapest class on average; other mistakes cost 1. May be repeated.",
    ),
]
Ignore = Annotated[
    list[str] | None, Option(metavar="COL", help="Leave this column out. May be repeated.")
]
Categorical = Annotated[
    list[str] | None, Option(metavar="COL", help="Read this column as categories. May be repeated.")
]
Numeric = Annotated[
    list[str] | None, Option(metavar="COL", help="Read this column as numbers. May be repeated.")
]
Family = Annotated[
    Literal["auto", "ande", "spectral"],
    Option(
        help="auto is the most accurate; ande only counts, so it is quick to update and merge; "
        "spectral gives a short list of terms."
    ),
]
Order = Annotated[
    int | None,
    Option("-n", metavar="N", help="The order of ande: 0 is naive Bayes, 1 AODE, 2 A2DE."),
]
MaxOrder = Annotated[
    int | None,
    Option(metavar="K", help="1 fits only a curve for each column; 2 adds tables for some pairs."),
]
Increasing = Annotated[
    list[str] | None,
    Option(metavar="COL", help="The prediction may only rise with this column. May be repeated."),
]
Decreasing = Annotated[
    list[str] | None,
    Option(metavar="COL", help="The prediction may only fall with this column. May be repeated."),
]
TimeLimit = Annotated[float | None, Option(metavar="S", help="Seconds to aim for in a fit.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Any setting of the estimator. May be repeated."),
]
Seed = Annotated[int, Option(metavar="N", help="Seeds sampling and searching.")]
KnownTarget = Annotated[
    str | None,
    Option("--target", "-t", metavar="COL", help="The column of labels, if not that of training."),
]
KnownGroup = Annotated[
    str | None, Option(metavar="COL", help="The column of groups, if not that of training.")
]
RevisedModel = Annotated[
    Path | None, Option("--output", "-o", metavar="MODEL", help="Save here, not in place.")
]
Workers = Annotated[
    int | None, Option(metavar="N", help="Start this many Dask workers on this machine.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDR", help="Use the Dask cluster whose scheduler is here.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def _option(kind: Any, text: str, metavar: str | None = None, *flags: str) -> Any:
    return Annotated[kind | None, typer.Option(*flags, metavar=metavar, help=text)]


_READING = {
    "format": _option(Literal["csv", "arff", "parquet", "excel"], "The kind of file."),
    "encoding": _option(str, "The text encoding, such as utf-8 or cp1252.", "NAME"),
    "separator": _option(str, "What parts the cells: a character, tab or space.", "CHAR"),
    "decimal": _option(Literal[".", ","], "The decimal mark."),
    "header": _option(bool, "Whether a row names the columns.", None, "--header/--no-header"),
    "header_rows": _option(int, "Rows that the header takes, as in a survey export.", "N"),
    "skip_rows": _option(int, "Lines above the table, such as titles.", "N"),
    "skip_footer": _option(int, "Lines under the table, such as notes.", "N"),
    "missing": _option(list[str], "Only this, or nothing, means missing. May be repeated.", "TEXT"),
    "date_order": _option(Literal["dmy", "mdy", "ymd"], "How to read dates like 03/04/2025."),
    "sheet": _option(str, "The sheet of a workbook.", "NAME"),
}


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command every reading option, in place of its `reading: ReadOptions` parameter."""
    signature = inspect.signature(command)
    own = [parameter for name, parameter in signature.parameters.items() if name != "reading"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in _READING.items()
    ]

    @functools.wraps(command)
    def gather(**arguments: Any) -> None:
        reading = ReadOptions(**{name: arguments.pop(name) for name in _READING})
        command(reading=reading, **arguments)

    gather.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
    gather.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
    return gather
