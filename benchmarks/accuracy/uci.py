"""The default model beside LightGBM, CatBoost, a forest and logistic regression.

python -m benchmarks.accuracy.uci FOLDER_OF_UCI_SETS {accuracy,speed} [--models ...]

Each set has at most 20,000 rows. `accuracy` runs five stratified folds and keeps the results in
benchmarks/results/, under the version of the code that gave them. `speed` fits every
model in turn on the first fold of each set, on one thread. CatBoost runs on two-class sets only.
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_limits

import interplay
from benchmarks import datasets
from benchmarks.harness import Journal, code_version, peer, print_table

MAX_ROWS = 20_000
PACKAGES = {"forest": "scikit-learn", "logistic": "scikit-learn"}


def cat_boost(X):
    categories = list(X.select_dtypes("category"))
    as_codes = FunctionTransformer(lambda X: X.assign(**{c: X[c].cat.codes for c in categories}))
    quiet = {"verbose": 0, "allow_writing_files": False}
    model = peer("catboost").CatBoostClassifier(thread_count=1, cat_features=categories, **quiet)
    return make_pipeline(as_codes, model)


MODELS = {
    "interplay": lambda X: interplay.InterplayClassifier(),
    "lightgbm": lambda X: datasets.light_gbm(),
    "forest": lambda X: datasets.on_numbers(RandomForestClassifier(100, random_state=0)),
    "logistic": lambda X: datasets.on_numbers(StandardScaler(), LogisticRegression(max_iter=1000)),
    "catboost": cat_boost,
}


def takes_part(model, y):
    return model != "catboost" or y.max() == 1  # It takes many minutes on many classes.


def cross_validate(folder, name, model):
    """Give the log loss and the error."""
    X, y = datasets.load(folder, name, MAX_ROWS)
    return datasets.cross_validate(MODELS[model], X, y) if takes_part(model, y) else None


def accuracy(folder, models):
    names, results = datasets.names(folder), {}
    for model in models:
        journal = Journal(f"uci.{model}.{code_version(PACKAGES.get(model, model))}")
        results[model] = {
            n: journal.get(n, partial(cross_validate, folder, n, model)) for n in names
        }
    if ours := results.pop("interplay", None):
        compare("All sets", ours, results, names)
        compare("Not tuned on", ours, results, [n for n in names if not datasets.is_for_tuning(n)])


def compare(title, ours, peers, names):
    rows = []
    for model, theirs in peers.items():
        a, b = np.array([(ours[n], theirs[n]) for n in names if theirs[n]]).transpose(1, 2, 0)
        wins, n_sets = (a[0] < b[0]).sum(), a.shape[1]
        losses, errors = (
            f"{a[0].mean():.4f} / {b[0].mean():.4f}",
            f"{a[1].mean():.2%} / {b[1].mean():.2%}",
        )
        rows.append([model, f"{wins} of {n_sets} ({wins / n_sets:.0%})", losses, errors])
    print_table([title, "Our log loss is lower on", "Mean log loss", "Mean error"], rows)


def time_fold(folder, name, model):
    """Give the seconds to fit and predict one row, and then to predict the held-out rows."""
    X, y = datasets.load(folder, name, MAX_ROWS)
    if not takes_part(model, y):
        return None
    train, test = datasets.folds(y)[0]
    estimator, rows, later = MODELS[model](X), X.iloc[train], X.iloc[test]
    start = time.perf_counter()
    estimator.fit(rows, y[train]).predict_proba(rows.iloc[:1])
    fitted = time.perf_counter()
    estimator.predict_proba(later)
    return fitted - start, time.perf_counter() - fitted


def speed(folder, models):
    for model in models:
        for name in ("german", "glass", "audiology"):  # Warm up.
            time_fold(folder, name, model)
    times = [{m: time_fold(folder, name, m) for m in models} for name in datasets.names(folder)]
    rows = []
    for model in models[1:]:
        ours, theirs = np.sum([(t[models[0]], t[model]) for t in times if t[model]], axis=0)
        pairs = zip(ours, theirs, strict=True)
        rows.append([model, *(f"{a:.2f} / {b:.2f} = {a / b:.2f}" for a, b in pairs)])
    print_table(["Ours / theirs", "Total fit, s", "Total predict, s"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("what", choices=["accuracy", "speed"])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    arguments = parser.parse_args()
    models = [m for m in arguments.models if m not in ("lightgbm", "catboost") or peer(m)]
    {"accuracy": accuracy, "speed": speed}[arguments.what](arguments.folder, models)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
