"""Time whole commands, cold and warm, beside a bare `import sklearn.ensemble`.

python -m benchmarks.speed.startup
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.csv

from benchmarks.harness import best_time, print_table
from interplay.cli.demo import breast_cancer


def run(*arguments, cache=""):
    start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def main(folder):
    X, y = breast_cancer()
    pyarrow.csv.write_csv(X.append_column("class", [y]), folder / "table.csv")
    table, model = folder / "table.csv", folder / "model"
    commands = {
        "fit, 569 rows": ["fit", table, "-t", "class", "-o", model],
        "predict, 569 rows": ["predict", model, table],
        "show": ["show", model],
        "demo": ["demo"],
    }
    bare = best_time(lambda: run("-c", "import sklearn.ensemble"))
    rows = [["import sklearn.ensemble", "", f"{bare:.2f} s"]]
    for name, command in (commands | {"--help": ["--help"]}).items():

        def once(command=command):
            return run("-m", "interplay", *command, cache=folder / command[0])

        rows.append([name, *(f"{t:.2f} s ({t / bare:.1f}x)" for t in (once(), best_time(once)))])
    print_table(["Command", "First run, compiling", "Later runs"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
