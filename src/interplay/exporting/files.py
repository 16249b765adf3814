"""`export`: choose the form by the file's suffix, and refuse a model that is too large for it."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from interplay.base.model import fitted_schema
from interplay.base.program import Program
from interplay.base.protocols import HasPredictor
from interplay.exporting import onnx_graph, python
from interplay.exporting.advice import smaller_setting
from interplay.exporting.sql import script
from interplay.exporting.sql.dialects import DIALECTS
from interplay.formulas.cells import TooLargeError
from interplay.runtime.atomic import check_writable, replacing
from interplay.runtime.errors import InputError, check_choice, require


def export(
    model: Any, path: str | os.PathLike[str], *, dialect: str | None = None, table: str = "input"
) -> None:
    """Write a fitted model in a form that runs without interplay, on raw cells.

    Parameters
    ----------
    model : a fitted default, AnDE, TAN or spectral model
    path : path-like
        Its suffix chooses the form. ``.sql`` is a script that leaves a view `predictions`, with
        the table's columns, then `prediction` and ``p_<label>``. ``.py`` needs only the standard
        library, and has ``predict(row)`` and ``predict_proba(row)`` for a dict. ``.onnx`` has a
        (rows, 1) input for each column, and the outputs `prediction` and `probabilities`.
    dialect : {"duckdb", "postgres", "sqlite"}
        The engine that will run the SQL.
    table : str
        The table or view that the SQL reads.

    Raises
    ------
    InputError
        If the model is too large for the form. The message gives a setting that would fit.
    """
    write, limit = _form(target := Path(path), dialect, table)
    fitted_schema(model)
    if not isinstance(model, HasPredictor):
        raise InputError(f"A {type(model).__name__} cannot be exported; its leaves are not ours.")
    check_writable(target)
    try:
        content = write(Program.of(model.predictor_, limit))
    except TooLargeError:
        raise InputError(
            f"This model is too large for a {target.suffix} file, which holds up to {limit:,} "
            f"numbers. {smaller_setting(model.predictor_, limit)}"
        ) from None
    except UnicodeEncodeError as error:
        text = error.object[max(0, error.start - 20) : error.end]
        raise InputError(
            f"A {target.suffix} file cannot hold {text!a}: it is not Unicode."
        ) from None
    with replacing(target) as file:
        file.write(content)


def _form(path: Path, dialect: str | None, table: str) -> tuple[Callable[[Program], bytes], int]:
    """Give the function that writes a form, and the most numbers that it can hold."""
    suffix = path.suffix.lower()
    require(suffix in (".sql", ".py", ".onnx"), f"Name the file .sql, .py or .onnx; got {path}.")
    if suffix == ".sql":
        check_choice("dialect", dialect, DIALECTS)
        require(isinstance(table, str), f"table must be a name; got {table!r}.")
        write = partial(script.sql_script, dialect=DIALECTS[str(dialect)], table=table)
        return write, script.MOST_NUMBERS
    require(dialect is None and table == "input", "A dialect and a table are only for .sql files.")
    if suffix == ".py":
        return python.python_file, python.MOST_NUMBERS
    return onnx_graph.onnx_file, onnx_graph.MOST_NUMBERS
