"""Time first runs with an empty kernel cache, and list what compiles after `interplay compile`.

python -m benchmarks.speed.compiling FOLDER first [--python PYTHON] [--tables NAME ...]
python -m benchmarks.speed.compiling FOLDER after [--cache FOLDER] [--tables NAME ...]

FOLDER holds `tune/` and `report/`, as for `benchmarks.accuracy.modern`. `--python` is that of
another install, to time in place of this one. `--cache` keeps the kernels for another run.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet

from benchmarks.harness import print_table
from benchmarks.speed.serving import holds_numbers, read, with_odd_cells

TABLES = {
    "first": ["churn"],
    "after": [
        "blood-transfusion-service-center", "website_phishing", "Marketing_Campaign", "MIC",
        "NATICUSdroid", "Amazon_employee_access", "bank-marketing", "wine_quality", "diamonds",
        "healthcare_insurance_expenses",
    ],
}  # fmt: skip
FIRST_ROWS = 1000  # Few enough that nearly all of a first run is compiling.
ANY_TARGET = [
    "fit table.csv -t target -o model",
    "predict model table.parquet -o scores.parquet",
    "predict model odd.csv --reasons 2",
    "show model",
    "report model few.csv -o report.html",
    "drift model odd.csv",
    "export model -o model.sql --dialect duckdb",
    "evaluate few.csv -t target --folds 2",
    "fit few.csv -t target --updatable -o model",
    "update model few.csv",
    "fit few.csv -t target --model spectral --time-limit 2 -o model",
    "interactions few.csv -t target",
    "search few.csv -t target --time-limit 1",
]
CLASSES = ["fit table.csv -t target -n 1 -o model", "predict model table.csv"]


def run(python, command, cache, folder):
    """Give the seconds that a command takes, and the kernels that it adds to the cache."""
    before, start = set(cache.rglob("*.nbc")), time.perf_counter()
    done = subprocess.run(
        [python, "-m", "interplay", *command.split()],
        cwd=folder,
        env=os.environ | {"NUMBA_CACHE_DIR": str(cache)},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"`interplay {command}` failed:\n{done.stderr}")
    added = sorted(path.name.split("-")[0] for path in set(cache.rglob("*.nbc")) - before)
    return time.perf_counter() - start, added


def first(tables, python, folder):
    lines = []
    for name, table in tables:
        pyarrow.csv.write_csv(table[:FIRST_ROWS], folder / "table.csv")
        for command in ("fit table.csv -t target -o model", "predict model table.csv"):
            verb = command.split()[0]
            runs = [run(python, command, folder / name / verb, folder) for _ in range(2)]
            lines.append([name, verb, len(runs[0][1]), *(f"{t:.1f} s" for t, _ in runs)])
    print_table(["Table", "Command", "Kernels", "First run", "Second run"], lines)


def after(tables, cache, folder):
    seconds, added = run(sys.executable, "compile", cache, folder)
    print(f"`interplay compile` took {seconds:.0f} s, and added {len(added)} kernels.")
    for name, table in tables:
        pyarrow.parquet.write_table(table, folder / "table.parquet")
        forms = {"table": table, "few": table[:FIRST_ROWS], "odd": with_odd_cells(table)}
        for form, rows in forms.items():
            pyarrow.csv.write_csv(rows, folder / f"{form}.csv")
        commands = ANY_TARGET + ([] if holds_numbers(table["target"]) else CLASSES)
        compiled = [(each, run(sys.executable, each, cache, folder)[1]) for each in commands]
        late = [f"\n  {command}: {', '.join(added)}" for command, added in compiled if added]
        print(f"{name}: {len(late)} of {len(commands)} commands compiled", *late, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=TABLES)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    names = arguments.tables or TABLES[arguments.part]
    chosen = ((name, read(arguments.folder, name)) for name in names)
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.part == "first":
            first(chosen, arguments.python, Path(scratch))
        else:
            after(chosen, (arguments.cache or Path(scratch, "cache")).resolve(), Path(scratch))
