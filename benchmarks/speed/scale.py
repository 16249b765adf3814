"""Memory and time of streaming, and the speed-up from a second Dask worker.

    python -m benchmarks.speed.scale memory [--millions 5 50] [--predict-order 1]
    python -m benchmarks.speed.scale workers
    python -m benchmarks.speed.scale search

The tables have 30 columns of five values each, and three classes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from benchmarks.harness import best_time, print_table
from interplay import AnDEClassifier, find_coefficients
from interplay.scaling import find_coefficients_dask, fit_dask
from interplay.scaling.cluster import cluster_client

VALUES, CLASSES = pa.array(list("abcde")), pa.array(["low", "mid", "high"])


def random_table(rows, seed):
    codes = np.random.default_rng(seed).integers(0, 5, (30, rows), dtype=np.int8)
    columns = {f"c{i}": pa.DictionaryArray.from_arrays(c, VALUES) for i, c in enumerate(codes)}
    label = pa.DictionaryArray.from_arrays((codes[0] + codes[1] * codes[2]) % 3, CLASSES)
    return pa.table({**columns, "label": label})


def write_parquet(path, millions):
    """Write one file of plain text columns, a million rows to a row group."""
    with pa.parquet.ParquetWriter(path, random_table(1, 0).schema, store_schema=False) as writer:
        for seed in range(millions):
            writer.write_table(random_table(1_000_000, seed))


def run_command(*arguments):
    """Give the seconds and the peak resident MiB of a whole command, start-up included."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "interplay", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, usage.ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


def memory(arguments):
    def row(millions, folder):
        data, model = folder / "table.parquet", folder / "model"
        # In a process of its own, since a child's peak memory starts from that of its parent.
        script = f"from benchmarks.speed.scale import *; write_parquet({str(data)!r}, {millions})"
        subprocess.run([sys.executable, "-c", script], check=True)
        runs = [run_command("fit", data, "--target", "label", "-n", 2, "-o", model)]
        if arguments.predict_order != 2:
            run_command("fit", data, "-t", "label", "-n", arguments.predict_order, "-o", model)
        runs.append(run_command("predict", model, data, "-o", folder / "predictions.parquet"))
        return [f"{millions} million", *(f"{time:.1f} s, {peak:.0f} MiB" for time, peak in runs)]

    with tempfile.TemporaryDirectory() as folder:
        row(2, Path(folder))  # Compiles the kernels.
        rows = (row(millions, Path(folder)) for millions in arguments.millions)
        print_table(["rows", "fit (A2DE)", f"predict (n={arguments.predict_order})"], rows)


def compare_clusters(prepare):
    """Time a job on one worker and on two; `prepare` takes a client and gives the job."""
    times = []
    for workers in (1, 2):
        with cluster_client(workers, None) as client:
            times.append(best_time(prepare(client), repeats=2))
    return [f"{times[0]:.2f} s", f"{times[1]:.2f} s", f"{times[0] / times[1]:.2f}x"]


def workers(arguments):
    import dask.dataframe as dd

    def prepare(order, rows, client):
        frame = dd.from_map(lambda seed: random_table(rows // 8, seed).to_pandas(), range(8))
        frame = client.persist(frame)
        model = AnDEClassifier(order)
        return lambda: fit_dask(model, frame, "label", sample_rows=20_000, client=client)

    print_table(
        ["fit_dask, 8 partitions", "one worker", "two workers", "speed-up"],
        (
            [f"A{order}DE, {rows:,} rows", *compare_clusters(partial(prepare, order, rows))]
            for order, rows in ((2, 8_000_000), (3, 2_000_000))
        ),
    )


def search(arguments):
    def row(inputs, rows, **settings):
        rng = np.random.default_rng(0)
        X, y = rng.integers(0, 2, (rows, inputs), dtype=np.uint8), rng.choice([-1, 1], rows)
        local = best_time(lambda: find_coefficients(X, y, max_work=1e15, **settings), repeats=1)
        job = partial(find_coefficients_dask, X, y, **settings)
        times = compare_clusters(lambda client: partial(job, client=client))
        return [f"{inputs} inputs, {rows:,} rows, {settings}", f"{local:.2f} s", *times]

    print_table(
        ["noise, searched to a proof", "one thread", "one worker", "two workers", "speed-up"],
        [row(32, 2000), row(100, 2000, max_order=5)],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["memory", "workers", "search"])
    parser.add_argument("--millions", type=int, nargs="+", default=[5, 50])
    parser.add_argument("--predict-order", type=int, default=1, help="2 takes ten times as long")
    arguments = parser.parse_args()
    {"memory": memory, "workers": workers, "search": search}[arguments.what](arguments)


if __name__ == "__main__":
    main()
