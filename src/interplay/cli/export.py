"""``interplay export``."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from interplay.cli import options
from interplay.cli.terminal import note
from interplay.runtime.errors import require


def export(
    model: options.ModelFile,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="A .sql, .onnx or .py file to write.")
    ],
    dialect: Annotated[
        Literal["duckdb", "postgres", "sqlite"] | None,
        Option(help="The engine that will run the SQL."),
    ] = None,
    table: Annotated[str, Option(metavar="NAME", help="The table that the SQL reads.")] = "input",
) -> None:
    """Write a model as SQL, ONNX or plain Python, to run without interplay."""
    from interplay.cli.saved import open_predictor
    from interplay.exporting import files
    from interplay.tables.writer import check_output

    require(
        dialect or output.suffix.lower() != ".sql",
        "Say which engine will run the SQL: --dialect duckdb, postgres or sqlite.",
    )
    opened = open_predictor(model)
    check_output(output, [model])
    files.export(opened.model, output, dialect=dialect, table=table)
    note(f"Saved {output}")
