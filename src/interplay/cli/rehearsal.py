"""Run every command on made-up tables, so that each kernel compiles for the types that it meets.

A list of signatures would go stale in silence; the commands themselves cannot.
"""

import contextlib
import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from interplay.cli.app import run_command
from interplay.explanation.report.report import Report
from interplay.runtime.progress import Progress
from interplay.storage.model_file import load

_TARGETS = ("two", "five", "parity", "number", "count")
_N_ROWS, _N_LONG_ROWS, _N_REPORTED, _N_BITS = 1500, 20_000, 100, 24
_MANY_VALUES = 300  # Their codes no longer fit in a byte.

# Each is a table and the options of a fit. The small memory keeps the boosting short.
_QUICK = "--set max_memory=2MB"
_FITS = (
    ("mixed", f"-t two {_QUICK}"),
    ("mixed", f"-t five {_QUICK} --weight weight --group group"),
    ("mixed", f"-t number {_QUICK}"),
    ("mixed", f"-t count --numeric count {_QUICK} --set loss=poisson --max-order 2"),
    ("mixed", f"-t two {_QUICK} --max-order 1 --increasing size"),
    ("mixed", f"-t two {_QUICK} --updatable"),
    ("wide", f"-t number {_QUICK} --updatable"),
    ("wide", f"-t five {_QUICK}"),
    ("wide", f"-t number {_QUICK}"),
    ("bits", f"-t parity {_QUICK}"),
    ("long", f"-t two {_QUICK} --sample-rows 1000"),
    ("mixed", "-t five -n 2 --set weighting=maplmg --set select=true --set subsumption=5"),
    ("mixed", "-t two -n 1 --set numeric=gaussian --set combine=geometric --weight weight"),
    ("wide", "-t two -n 1 --set calibrate=true --set subsumption=5"),
    ("long", "-t two -n 2"),
    ("mixed", "-t five --model spectral --set max_terms=4"),
    ("wide", "-t number --model spectral --set max_terms=4"),
    ("bits", "-t parity --model spectral --set max_terms=2"),
)
_SEARCHES = (
    *(f"--method {name}" for name in ("auto", "beam", "transform", "enumerate", "decode")),
    *(f"--basis and --method {name}" for name in ("auto", "branch_and_bound", "enumerate")),
    "--method best_first --max-order 3 --permutations 3",
)


def rehearse(folder: Path) -> None:
    """Run the commands in an empty folder, and show nothing of what they print."""
    tables = dict(_tables())
    for name, table in tables.items():
        pyarrow.csv.write_csv(table, folder / f"{name}.csv")
    steps = list(_steps())
    with Progress("compiling", len(steps)) as progress, warnings.catch_warnings(action="ignore"):
        for step in steps:
            _run_quietly([word.format(folder=folder) for word in step.split()])
            progress.advance()
        for number, (name, options) in enumerate(_FITS):
            _use_from_python(load(folder / str(number)), tables[name], options.split()[1])


def _use_from_python(model: Any, table: pa.Table, target: str) -> None:
    """Score a dict, and work out a report but draw none, which would need the `plot` extra."""
    X, y = table.select(model.schema_.names)[:_N_REPORTED], table[target][:_N_REPORTED]
    model.predict(X[:1].to_pylist())
    _ = Report(model, X, y).effects


def _steps() -> Iterator[str]:
    for number, (name, options) in enumerate(_FITS):
        table, model = _data(name, options), f"{{folder}}/{number}"
        yield f"fit {table} -o {model}"
        yield f"predict {model} {{folder}}/{name}-new.csv --reasons 1"
        yield f"predict {model} {{folder}}/{name}.csv"
        yield f"show {model}"
        yield f"drift {model} {{folder}}/{name}.csv"
        yield f"export {model} -o {model}.py"
        if " -n " in options or "--updatable" in options:
            yield f"update {model} {{folder}}/{name}.csv -o {model}-more"
            yield f"merge {model} {model}-more -o {model}-both"
            yield f"forget {model}-both {{folder}}/{name}.csv"
    for name, target in (("mixed", "-t two"), ("wide", "-t number"), ("bits", "-t parity")):
        table = _data(name, target)
        yield f"evaluate {table} --folds 2 --model spectral --set max_terms=1"
        yield f"interactions {table} --order 2 --top 1"
        yield f"search {table} --max-order 2 --time-limit 1"
    for target in ("-t parity", "-t number"):
        for options in _SEARCHES:
            yield f"search {_data('bits', target)} {options} --time-limit 1"


def _data(name: str, options: str) -> str:
    """Give a table and some options, leaving out the columns for which those have no use."""
    unused = [each for each in (*_TARGETS, "weight", "group") if each not in options.split()]
    return " ".join([f"{{folder}}/{name}.csv", *(f"--ignore {each}" for each in unused), options])


def _run_quietly(arguments: list[str]) -> None:
    said, shown = io.StringIO(), io.TextIOWrapper(io.BytesIO())
    with contextlib.redirect_stderr(said), contextlib.redirect_stdout(shown):
        status = run_command(arguments)
    if status:
        raise OSError(f"`interplay {arguments[0]}` failed: {said.getvalue().splitlines()[-1]}")


def _tables() -> Iterator[tuple[str, pa.Table]]:
    """Give each table, and then a few new rows for it, with blanks and unknown values."""
    rng = np.random.default_rng(0)
    for name in ("mixed", "wide", "bits", "long"):
        table = _draw(name, _N_LONG_ROWS if name == "long" else _N_ROWS, rng)
        yield name, table
        first = table.slice(0, 3).to_pylist()
        odd = [first[0] | {"colour": "puce", "bit0": 7}, first[1] | {"other": None, "bit1": None}]
        yield f"{name}-new", pa.Table.from_pylist([*first, *odd], table.schema)


def _draw(name: str, n_rows: int, rng: np.random.Generator) -> pa.Table:
    size, other, noise = rng.normal(size=(3, n_rows))
    colour, town = rng.integers(3, size=n_rows), rng.integers(_MANY_VALUES, size=n_rows)
    bits = rng.integers(2, size=(_N_BITS if name == "bits" else 3, n_rows))
    columns = {f"bit{place}": own for place, own in enumerate(bits)}
    signal = bits[0] * bits[1] + bits[2] + noise / 2
    if name != "bits":
        signal += 2 * (size > other) + size * (colour - 1)
        columns |= {
            "size": pa.array(size, mask=rng.random(n_rows) < 0.05),
            "other": other,
            "colour": np.array(["red", "green", "blue"])[colour],
            "day": rng.integers(19_000, 19_400, n_rows).astype("datetime64[D]"),
        }
    if name == "wide":
        signal += 4 * (town % 2)
        columns["town"] = np.char.add("town ", town.astype(str))
    return pa.table(
        columns
        | {
            "two": signal > np.median(signal),
            "five": np.digitize(signal, np.quantile(signal, [0.2, 0.4, 0.6, 0.8])),
            "parity": np.bitwise_xor.reduce(bits[::4]) ^ (rng.random(n_rows) < 0.05),
            "number": signal,
            "count": rng.poisson(np.exp(signal / 4)),
            "weight": rng.random(n_rows) + 0.5,
            "group": np.arange(n_rows) // 3,
        }
    )
