"""Run an exported model in the real engine. Each runner gives the view's columns as a dict."""

import contextlib
import datetime
import json
import os
import pickle
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from interplay import export

ROW = "row number"
PYTHON = """
import pickle, sys
import model
rows = pickle.load(sys.stdin.buffer)
chances = getattr(model, "predict_proba", lambda row: {})
pickle.dump([(model.predict(row), chances(row)) for row in rows], sys.stdout.buffer)
"""


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def numbered(table):
    return table.append_column(ROW, pa.array(range(len(table))))


def columns_of(cursor):
    names, rows = [each[0] for each in cursor.description], cursor.fetchall()
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def script(model, folder, dialect, table="input"):
    export(model, folder / "model.sql", dialect=dialect, table=table)
    return (folder / "model.sql").read_text("utf-8")


def run_duckdb(model, table, folder, name="input"):
    import duckdb

    with duckdb.connect(config={"threads": 1}) as database:
        database.from_arrow(numbered(table)).create(quoted(name))
        database.execute(script(model, folder, "duckdb", name))
        return columns_of(database.execute("SELECT * FROM predictions"))


def run_sqlite(model, table, folder, name="input"):
    def stored(cell):
        if isinstance(cell, datetime.timedelta):
            return cell.total_seconds()
        return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else cell

    table = numbered(table)
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute(
            f"CREATE TABLE {quoted(name)} ({', '.join(map(quoted, table.schema.names))})"
        )
        rows = ([*map(stored, row.values())] for row in table.to_pylist())
        slots = ", ".join("?" * table.num_columns)
        database.executemany(f"INSERT INTO {quoted(name)} VALUES ({slots})", rows)
        database.executescript(script(model, folder, "sqlite", name))
        return columns_of(database.execute("SELECT * FROM predictions"))


def run_python(model, table, folder):
    export(model, folder / "model.py")
    done = subprocess.run(
        [sys.executable, "-S", "-B", "-E", "-c", PYTHON],
        input=pickle.dumps(table.to_pylist()),
        cwd=folder,
        stdout=subprocess.PIPE,
        check=True,
    )
    predictions, chances = zip(*pickle.loads(done.stdout), strict=True)
    by_label = {f"p_{label}": [row[label] for row in chances] for label in chances[0]}
    return {"prediction": list(predictions)} | by_label


def run_onnx(model, table, folder):
    import onnx
    import onnxruntime

    def fed(cells, kind):
        if kind == "tensor(string)":
            return np.array(cells.cast(pa.string()).fill_null("").to_pylist(), object)
        if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
            with contextlib.suppress(pa.ArrowInvalid):  # Or else the text is of numbers.
                cells = cells.cast(pa.timestamp("us"))
        if pa.types.is_temporal(cells.type):
            is_date = pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type)
            unit = pa.time64 if pa.types.is_time(cells.type) else pa.duration
            ticks = cells.cast(pa.timestamp("us") if is_date else unit("us")).cast(pa.int64())
            return ticks.to_numpy() / 1e6
        return cells.cast(pa.float64()).to_numpy()

    export(model, folder / "model.onnx")
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    feeds = {each.name: fed(table[each.name], each.type)[:, None] for each in session.get_inputs()}
    predictions, *chances = session.run(None, feeds)
    labels = model.schema_.classes
    by_label = {f"p_{label}": chances[0][:, y] for y, label in enumerate(labels)}
    return {"prediction": predictions.tolist()} | by_label


def postgres_programs():
    """Find the folder of PostgreSQL's server programs, which Debian keeps off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    found = shutil.which("initdb") or next(iter(debian), None)
    return found and Path(found).resolve().parent


@contextlib.contextmanager
def postgres_runner(programs):
    """Start a server of our own on 127.0.0.1, and give a runner that uses it."""
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory() as home, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port, password = probe.getsockname()[1], os.urandom(12).hex()
        probe.close()
        Path(home, "password").write_text(password)
        if user:
            shutil.chown(home, user)

        def control(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=home, user=user, check=True, stdout=subprocess.DEVNULL)

        def psql(text):
            command = [programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-f", "-"]
            command.append(f"host=127.0.0.1 port={port} user=tester dbname=postgres")
            environment = os.environ | {"PGPASSWORD": password, "PGCLIENTENCODING": "UTF8"}
            done = subprocess.run(
                command, input=text.encode(), env=environment, capture_output=True
            )
            assert done.returncode == 0, done.stderr.decode()[:2000]
            return done.stdout.decode()

        settings = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off -c timezone=Asia/Tokyo"
        control("initdb", "-NU", "tester", "-Amd5", "--pwfile=password", "-EUTF8", "--no-locale")
        control("pg_ctl", "-w", "-l", "log", "-o", settings, "start")
        try:
            yield lambda *arguments, **options: run_postgres(psql, *arguments, **options)
        finally:
            control("pg_ctl", "-m", "immediate", "stop")


def run_postgres(psql, model, table, folder, name="input"):
    def kind(field):
        types = {"bool": "boolean", "double": "float8", "float": "real", "date32": "date"}
        types |= {"time64": "time", "duration": "interval", "timestamp": "timestamp"}
        if getattr(field.type, "tz", None):
            return "timestamptz"
        return (
            "bigint"
            if pa.types.is_integer(field.type)
            else types.get(str(field.type).split("[")[0], "text")
        )

    def literal(cell):
        return "NULL" if cell is None else "'" + str(cell).replace("'", "''") + "'"

    table = numbered(table)
    columns = ", ".join(f"{quoted(field.name)} {kind(field)}" for field in table.schema)
    rows = ",\n".join(f"({', '.join(map(literal, row.values()))})" for row in table.to_pylist())
    found = psql(
        "DROP SCHEMA public CASCADE; CREATE SCHEMA public;\n"
        f"CREATE TABLE {quoted(name)} ({columns}); INSERT INTO {quoted(name)} VALUES {rows};\n"
        f"{script(model, folder, 'postgres', name)}\n"
        f"SELECT json_agg(p ORDER BY {quoted(ROW)}) FROM predictions AS p;"
    )
    rows = json.loads(found)
    return {key: [row[key] for row in rows] for key in rows[0]}


RUNNERS = {"duckdb": run_duckdb, "sqlite": run_sqlite, "python": run_python, "onnx": run_onnx}


def largest_error(found, model, table):
    """Compare with the library: absolutely for probabilities, and for numbers beyond one."""
    labels = model.schema_.classes
    if not labels:
        expected = model.predict(table)
        return np.max(np.abs(found["prediction"] - expected) / np.maximum(1, np.abs(expected)))
    expected = model.predict_proba(table)
    chosen = [labels.index(label) for label in found["prediction"]]
    regret = expected.max(axis=1) - expected[np.arange(len(chosen)), chosen]
    chances = np.transpose([found[f"p_{label}"] for label in labels])
    return np.max([regret.max(), np.abs(chances - expected).max()])
