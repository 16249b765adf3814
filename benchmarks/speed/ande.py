"""AODE and A2DE beside Weka, scikit-bayes and LightGBM on connect-4, as a uint8 array.

Usage: python -m benchmarks.speed.ande FOLDER_OF_UCI_SETS [peers] [threads] [updates] [growth]
"""

import copy
import os
import shutil
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from benchmarks.harness import best_time, peer, print_table
from interplay import AnDEClassifier, Discretizer, read_table

WEKA_JAR = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
MODELS = {"AODE": AnDEClassifier(1), "A2DE": AnDEClassifier(2)}
SLOW_PEER_ROWS = 5000


def load(path):
    table = read_table(path)
    codes = np.ascontiguousarray(Discretizer().fit_transform(table), np.uint8)
    return np.ascontiguousarray(codes[:, :-1]), codes[:, -1].astype(int)


def time_ours(model, X, y):
    """Whatever the first prediction takes beyond a later one is counted as fit time."""
    fit = best_time(lambda: model.fit(X, y), 15, 5)
    later = best_time(lambda: model.predict_proba(X[:1]))
    first = best_time(lambda: model.fit(X, y).predict_proba(X[:1]), 15, 5)
    return max(fit, first - later), best_time(lambda: model.predict_proba(X), 10, 5) / len(X)


def time_peer(model, X, y, n_rows):
    clone(model).fit(X[::50], y[::50]).predict_proba(X[:50])
    times = []
    while len(times) < 3 and sum(times) < 5:
        start = time.perf_counter()
        model.fit(X, y)
        times.append(time.perf_counter() - start)
    return min(times), best_time(lambda: model.predict_proba(X[:n_rows]), 3, 3) / n_rows


def time_weka(path, n_rows):
    if not (shutil.which("java") and WEKA_JAR.exists()):
        print("skipped: Weka is not installed (set WEKA_JAR)")
        return None
    source = Path(__file__).with_name("WekaAode.java")
    output = subprocess.check_output(["java", "-XX:+UseSerialGC", "-cp", WEKA_JAR, source, path])
    fit, predict, _ = map(float, output.split()[-3:])
    return fit, predict / n_rows


def light_gbm():
    lightgbm = peer("lightgbm")
    return lightgbm and lightgbm.LGBMClassifier(n_jobs=1, verbose=-1)


def peers(path, X, y):
    times = {name: time_ours(clone(model), X, y) for name, model in MODELS.items()}
    rivals = [("Weka AODE", "AODE", time_weka(path, len(X)))]
    if skbayes := peer("skbn"):
        for n, name in enumerate(MODELS, 1):
            model = skbayes.AnDE(n_dependence=n, categorical_features=list(range(X.shape[1])))
            rivals.append((f"scikit-bayes n={n}", name, time_peer(model, X, y, SLOW_PEER_ROWS)))
    if (model := light_gbm()) is not None:
        rivals.append(("LightGBM", "A2DE", time_peer(model, X, y, len(X))))
    rows = [
        [name, f"{fit * 1e3:.1f}", f"{row * 1e6:.2f}", "", ""] for name, (fit, row) in times.items()
    ]
    for name, ours, theirs in rivals:
        if theirs:
            ratios = [f"{a / b:,.1f} x {ours}" for a, b in zip(theirs, times[ours], strict=True)]
            rows.append([name, f"{theirs[0] * 1e3:,.0f}", f"{theirs[1] * 1e6:,.2f}", *ratios])
    print_table(["Model", "Fit, ms", "Predict, µs a row", "Fit ratio", "Predict ratio"], rows)


def resampled(X, y, n_rows):
    rows = np.random.default_rng(0).integers(0, len(X), n_rows)
    return X[rows], y[rows]


def threads(path, X, y):
    X, y = resampled(X, y, 10**6)
    rows = []
    for name, model in MODELS.items():
        one, two = (time_ours(clone(model).set_params(n_jobs=n), X, y) for n in (1, 2))
        rows.append([name, *(f"{a / b:.2f}" for a, b in zip(one, two, strict=True))])
    print_table(["A million rows, two threads against one", "Fit", "Predict"], rows)


def updates(path, X, y):
    rows = []
    for name, model in MODELS.items():
        model = clone(model)
        full = time_ours(model, X, y)[0]
        bare = best_time(lambda model=model: model.fit(X, y), 15)
        update = best_time(lambda m=model: copy.copy(m).partial_fit(X[:1000], y[:1000]), 50)
        one = best_time(lambda model=model: model.predict_proba(X[:1]), 200)
        shares = f"{update / bare:.2f} ({update / full:.2f})"
        rows.append([name, f"{update * 1e3:.2f}", shares, f"{one * 1e6:.0f}"])
    if (model := light_gbm()) is not None:
        model.fit(X, y)
        rows.append(
            ["LightGBM", "", "", f"{best_time(lambda: model.predict_proba(X[:1]), 200) * 1e6:.0f}"]
        )
    header = [
        "partial_fit of 1,000 rows, ms",
        "Share of a fit (with first prediction)",
        "One row, µs",
    ]
    print_table(["Model", *header], rows)


def growth(path, X, y):
    rows = []
    for name, model in MODELS.items():
        costs = []
        for data in (resampled(X, y, n_rows) for n_rows in (200_000, 2_000_000)):
            seconds = best_time(lambda model=model, data=data: clone(model).fit(*data))
            tracemalloc.start()
            clone(model).fit(*data)
            costs.append((seconds, tracemalloc.get_traced_memory()[1]))
            tracemalloc.stop()
        rows.append([name, *(f"{large / small:.1f}" for small, large in zip(*costs, strict=True))])
    print_table(["2,000,000 rows against 200,000", "Fit time", "Peak memory"], rows)


if __name__ == "__main__":
    source = Path(sys.argv[1]) / "connect-4.arff.gz"
    parts = {part.__name__: part for part in (peers, threads, updates, growth)}
    with threadpool_limits(1):
        for part in sys.argv[2:] or parts:
            parts[part](source, *load(source))
