"""AnJE, weighted AnDE and ALR beside scikit-bayes's, and calibrated A2DE beside CatBoost.

python -m benchmarks.accuracy.ande_weights UCI MODERN

Both libraries get the same integer codes of the UCI reporting sets: entropy bins from the training
rows, with missing as a value. A set is cut to 3,000 rows, of which a third are scored. Times are
CPU seconds to fit and predict, on one thread. Results are kept, so a run resumes.
"""

import argparse
import time
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.accuracy import modern, protocol
from benchmarks.harness import Journal, code_version, peer, print_table
from interplay import AnDEClassifier, Discretizer
from interplay.evaluation import win_draw_loss

MODELS = {
    "AnJE": {"combine": "geometric"},
    "WeightedAnDE": {"weighting": "learned"},
    "ALR": {"combine": "geometric", "weighting": "learned"},
}
MAX_ROWS = 3000
MOST_COLUMNS = {1: 1000, 2: 16}  # By order; scikit-bayes takes minutes on a wider set.


@cache
def encoded(folder, name):
    """Give training and test codes. A value that training lacks becomes its column's first."""
    X, y = datasets.load(folder, name, MAX_ROWS)
    train, test = datasets.folds(y, 3)[0]
    codes = np.nan_to_num(Discretizer().fit(X.iloc[train], y[train]).transform(X), nan=-1)
    for column in codes.T:
        seen = np.unique(column[train])
        column[:] = np.searchsorted(seen, column) * np.isin(column, seen)
    return codes[train].astype(int), y[train], codes[test].astype(int), y[test]


def make(library, model, n, n_columns):
    if library == "interplay":
        return AnDEClassifier(n, categorical="all", **MODELS[model])
    return getattr(peer("skbn"), model)(n_dependence=n, categorical_features=[*range(n_columns)])


def measure(library, model, n, X, y, later, truth):
    """Give the log loss, clipped at 1e-6, the error and the seconds."""
    make(library, model, 1, 2).fit(X[:, :2], y).predict_proba(later[:, :2])  # To warm up.
    start = time.process_time()
    fitted = make(library, model, n, X.shape[1]).fit(X, y)
    predicted = fitted.predict_proba(later)
    seconds = time.process_time() - start
    chances = (predicted * (fitted.classes_ == truth[:, None])).sum(axis=1)
    error = np.mean(fitted.classes_[predicted.argmax(axis=1)] != truth)
    return -np.log(chances.clip(1e-6)).mean(), error, seconds


def results_of(library, model, n, tables):
    journal = Journal(f"ande_weights.{library}.{code_version(library)}")
    jobs = {name: partial(measure, library, model, n, *table) for name, table in tables.items()}
    return np.array([journal.get(f"{model} {n} {name}", job) for name, job in jobs.items()])


def beside_scikit_bayes(folder, orders):
    rows = []
    for n in orders:
        names = [name for name in datasets.names(folder) if not datasets.is_for_tuning(name)]
        tables = {name: encoded(folder, name) for name in names}
        tables = {name: t for name, t in tables.items() if t[0].shape[1] <= MOST_COLUMNS[n]}
        for model in MODELS:
            ours, theirs = (
                results_of(by, model, n, tables) for by in ("interplay", "scikit-bayes")
            )
            errors = win_draw_loss(ours[:, 1], theirs[:, 1])
            means = (f"{ours[:, i].mean():.3f} / {theirs[:, i].mean():.3f}" for i in (0, 1))
            times = f"{ours[:, 2].sum():.2f} / {theirs[:, 2].sum():.1f}"
            rows.append([model, n, len(tables), *means, f"{errors.wins}/{errors.losses}", times])
    header = ["Ours / theirs", "n", "Sets", "Log loss", "Error", "Wins/losses", "Seconds"]
    print_table(header, rows)


def a2de(has_classes, calibrate):
    return AnDEClassifier(2, max_parents=12, calibrate=calibrate)


def beside_catboost(folder):
    rows = []
    for part in ("tune", "report"):
        paths = sorted(path for path in (folder / part).glob("*.parquet") if path.stem != "MIC")
        tables = [table for table in map(protocol.Table.read, paths) if table.has_classes]
        reference = modern.results_of(modern.REFERENCE, tables, folder)
        rows.append([part, len(tables)])
        for calibrate in (False, True):
            model = partial(a2de, calibrate=calibrate)
            ratios = [
                protocol.measure(model, t)["loss"] / reference[t.name]["loss"] for t in tables
            ]
            rows[-1].append(f"{modern.geometric_mean(ratios):.3f}")
    print_table(["Log loss over CatBoost's", "Tables", "A2DE", "Calibrated"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("uci", type=Path)
    parser.add_argument("modern", type=Path, nargs="?")
    parser.add_argument("--orders", type=int, nargs="*", choices=MOST_COLUMNS, default=[1, 2])
    arguments = parser.parse_args()
    if peer("skbn"):
        beside_scikit_bayes(arguments.uci, arguments.orders)
    if arguments.modern:
        beside_catboost(arguments.modern)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
