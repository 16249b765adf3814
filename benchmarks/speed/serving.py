"""Time one record beside LightGBM's booster and SQL beside the library, and check the exports.

python -m benchmarks.speed.serving FOLDER {record,duckdb,agreement} [--tables NAME ...]

FOLDER holds `tune/` and `report/`, as for `benchmarks.accuracy.modern`. All runs use one thread.
"""

import argparse
import re
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

import interplay
from benchmarks.harness import RESULTS, best_time, code_version, peer, print_table
from tests.exporting import engines

TABLES = {
    "record": ["HR_Analytics_Job_Change_of_Data_Scientists", "bank-marketing", "wine_quality"],
    "duckdb": ["churn", "kc_house_sales"],
    "agreement": [
        "blood-transfusion-service-center", "Fitness_Club", "maternal_health_risk",
        "website_phishing", "Marketing_Campaign", "bank-marketing", "bike_sharing_hourly",
        "Another-Dataset-on-used-Fiat-500", "healthcare_insurance_expenses",
        "concrete_compressive_strength",
    ],
}  # fmt: skip


def read(folder, name):
    return pyarrow.parquet.read_table(next(folder.glob(f"*/{name}.parquet")))


def holds_numbers(y):
    return pa.types.is_floating(y.type) or len(y.unique()) > 10


def fitted(folder, name):
    """Give a table and its default model, which is kept for as long as the code is the same."""
    table = read(folder, name)
    X, y = table.drop_columns("target"), table["target"]
    path = RESULTS / "models" / f"{name}-{code_version('interplay')}"
    if not path.exists():
        kind = interplay.InterplayRegressor if holds_numbers(y) else interplay.InterplayClassifier
        path.parent.mkdir(parents=True, exist_ok=True)
        interplay.save(kind().fit(X, y), path)
    return X, y, interplay.load(path)


def answer(model):
    return model.predict_proba if model.schema_.classes else model.predict


def each_in_turn(call, rows):
    return best_time(lambda: [call(row) for row in rows]) / len(rows)


def record(folder, names):
    lightgbm, lines = peer("lightgbm"), []
    for name in names:
        X, y, model = fitted(folder, name)
        codes = interplay.Discretizer(method="quantile", max_bins=255).fit_transform(X)
        kind = lightgbm.LGBMClassifier if model.schema_.classes else lightgbm.LGBMRegressor
        booster = kind(n_jobs=1, verbose=-1).fit(codes, y.to_numpy()).booster_
        theirs = each_in_turn(booster.predict, list(codes[:1000, None]))
        ours = each_in_turn(answer(model), X[:1000].to_pylist())
        times = [f"{seconds * 1e6:.0f} µs" for seconds in (ours, theirs)]
        lines.append([name, X.num_columns, *times, f"{ours / theirs:.1f}"])
    print_table(["Table", "Columns", "One dict", "LightGBM's booster", "Ratio"], lines)
    rng, lines = np.random.default_rng(0), []
    for n_columns in (10, 40, 160):
        cells = rng.normal(size=(n_columns, 1000))
        X = pa.table(list(cells), names=[f"x{j}" for j in range(n_columns)])
        model = interplay.InterplayClassifier().fit(X, cells.sum(axis=0) + cells[0] * cells[1] > 0)
        lines.append(
            [n_columns, f"{each_in_turn(model.predict_proba, X.to_pylist()) * 1e6:.0f} µs"]
        )
    print_table(["Columns", "One dict"], lines)


def duckdb(folder, names):
    lines = []
    for name in names:
        X, _, model = fitted(folder, name)
        rows = X.take(np.random.default_rng(0).integers(len(X), size=100_000))
        ours = best_time(lambda model=model, rows=rows: answer(model)(rows), repeats=3)
        with peer("duckdb").connect(config={"threads": 1}) as database:
            database.from_arrow(rows).create("input")
            with tempfile.TemporaryDirectory() as scratch:
                script = engines.script(model, Path(scratch), "duckdb")
            start = time.perf_counter()
            database.execute(script)
            defined = time.perf_counter()
            database.execute("CREATE TABLE scores AS FROM predictions")
            theirs = time.perf_counter() - defined
        times = [f"{seconds:.2f} s" for seconds in (defined - start, theirs, ours)]
        lines.append([name, f"{len(script) / 1e6:.1f} MB", *times, f"{theirs / ours:.0f}"])
    print_table(["Table", "Script", "Running it", "100,000 rows", "Library", "Ratio"], lines)


def unseen(cell):
    """Give a value of the cell's own kind that its column is unlikely to hold."""
    if not isinstance(cell, str):
        return None if cell is None else cell * 7 + 101
    if re.fullmatch(r"\d{4}-\d\d-\d\d", cell):
        return "2096-02-29"
    return "70707" if re.fullmatch(r"-?[\d.]+", cell) else "never seen"


def with_odd_cells(X, n_rows=200):
    """Give rows of which half have a blank, an unknown category or a far-out number."""
    rng = np.random.default_rng(0)
    rows = X.take(rng.integers(len(X), size=n_rows)).to_pylist()
    for number, row in enumerate(rows[::2]):
        cell = row[name := X.column_names[rng.integers(X.num_columns)]]
        row[name] = unseen(cell) if number % 2 else None
    return pa.Table.from_pylist(rows)


def agreement(folder, names):
    with (
        engines.postgres_runner(engines.postgres_programs()) as postgres,
        tempfile.TemporaryDirectory() as scratch,
    ):
        runners, lines = engines.RUNNERS | {"postgres": postgres}, []
        for name in names:
            X, _, model = fitted(folder, name)
            rows = with_odd_cells(X)
            found = (run(model, rows, Path(scratch)) for run in runners.values())
            lines.append([name, *(f"{engines.largest_error(f, model, rows):.0e}" for f in found)])
    print_table(["Largest error", *runners], lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=TABLES)
    parser.add_argument("--tables", nargs="+")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    parts = {"record": record, "duckdb": duckdb, "agreement": agreement}
    parts[arguments.part](arguments.folder, arguments.tables or TABLES[arguments.part])
