"""Time reading and encoding a large CSV, beside `pyarrow.csv.read_csv` alone.

python -m benchmarks.speed.reading [--rows 1000000] [--threads 1]
"""

import argparse
import tempfile
import timeit
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import interplay
from benchmarks.harness import print_table

ROUNDS = 5
WORDS = pa.array(["alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel"])


def words(rng, rows, index):
    return WORDS.take(rng.integers(0, 3 + index % 6, rows))


def integers(rng, rows, index):
    return pa.array(rng.integers(0, 10 ** (1 + index % 4), rows))


def amounts(rng, rows, index):
    return pa.array(rng.normal(50, 20, rows).round(2), mask=rng.random(rows) < 0.01)


def measurements(rng, rows, index):
    return pa.array(rng.normal(size=rows).round(6))


TABLES = {
    "20 text, 10 integer, 10 decimal": [words] * 20 + [integers] * 10 + [amounts] * 10,
    "40 text": [words] * 40,
    "40 decimal": [measurements] * 40,
}


def measure(makers, rows, threads, path):
    rng = np.random.default_rng(0)
    table = pa.table({f"c{i}": make(rng, rows, i) for i, make in enumerate(makers)})
    pa.csv.write_csv(table, path, pa.csv.WriteOptions(quoting_style="none"))
    schema = interplay.Schema.infer(interplay.read_table(path)[:100_000])
    calls = [
        lambda: pa.csv.read_csv(path, pa.csv.ReadOptions(use_threads=threads > 1)),
        lambda: schema.encode(interplay.read_table(path), threads),
    ]
    # The calls take turns, so that a slow spell of the machine falls on both.
    rounds = [[timeit.timeit(call, number=1) for call in calls] for _ in range(ROUNDS)]
    peer, ours = np.min(rounds, axis=0)
    return [f"{peer:.2f} s", f"{ours:.2f} s", f"{ours / peer:.2f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    pa.set_cpu_count(arguments.threads)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        print_table(
            ["columns", "pyarrow", "read_table and encode", "ratio"],
            (
                [name, *measure(makers, arguments.rows, arguments.threads, path)]
                for name, makers in TABLES.items()
            ),
        )


if __name__ == "__main__":
    main()
