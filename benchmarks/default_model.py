"""The default model beside LightGBM, CatBoost, a forest and logistic regression, one thread each.

Usage: python -m benchmarks.default_model FOLDER_OF_UCI_SETS [MODEL ...]

Five stratified folds of at most 20,000 rows a set. Results are kept in benchmarks/results/, one
file a model: delete a file to measure that model again.
"""

import sys
import time
import warnings

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_limits

import interplay
from benchmarks import datasets
from benchmarks.harness import Journal, peer, print_table

MAX_ROWS = 20_000


def light_gbm(X):
    plain_names = FunctionTransformer(lambda X: X.set_axis(range(X.shape[1]), axis=1))
    return make_pipeline(plain_names, peer("lightgbm").LGBMClassifier(n_jobs=1, verbose=-1))


def cat_boost(X):
    categories = list(X.select_dtypes("category"))
    as_codes = FunctionTransformer(lambda X: X.assign(**{c: X[c].cat.codes for c in categories}))
    quiet = {"verbose": 0, "allow_writing_files": False}
    model = peer("catboost").CatBoostClassifier(thread_count=1, cat_features=categories, **quiet)
    return make_pipeline(as_codes, model)


MODELS = {
    "interplay": lambda X: interplay.InterplayClassifier(),
    "lightgbm": light_gbm,
    "forest": lambda X: datasets.on_numbers(RandomForestClassifier(100, random_state=0)),
    "logistic": lambda X: datasets.on_numbers(StandardScaler(), LogisticRegression(max_iter=1000)),
    "catboost": cat_boost,
}


def cross_validate(make, X, y):
    """Give log loss, error and fit seconds; a first prediction of one row counts as fitting."""
    held_out, seconds = np.zeros((len(y), y.max() + 1)), 0.0
    for train, test in datasets.folds(y):
        model, rows = make(X), X.iloc[train]
        start = time.perf_counter()
        model.fit(rows, y[train]).predict_proba(rows.iloc[:1])
        seconds += time.perf_counter() - start
        held_out[test] = datasets.all_classes(model, model.predict_proba(X.iloc[test]), y.max() + 1)
    loss = -np.log(held_out[np.arange(len(y)), y].clip(1e-6)).mean()
    return [loss, np.mean(held_out.argmax(axis=1) != y), seconds]


def measure(folder, model):
    def run(name):
        X, y = datasets.load(folder, name, MAX_ROWS)
        if model == "catboost" and y.max() > 1:  # It takes many minutes on many classes.
            return None
        return cross_validate(MODELS[model], X, y)

    if model == "interplay":
        for name in ("german", "glass"):  # Compile first.
            run(name)
    journal = Journal(f"default_model.{model}")
    return {name: journal.get(name, lambda n=name: run(n)) for name in datasets.names(folder)}


def report(title, results, names):
    ours, rows = results["interplay"], []
    for model, theirs in list(results.items())[1:]:
        a, b = np.array([(ours[n], theirs[n]) for n in names if theirs[n]]).transpose(1, 2, 0)
        wins = (a[0] < b[0]).sum()
        rows.append(
            [
                model,
                f"{wins} of {a.shape[1]} ({wins / a.shape[1]:.0%})",
                f"{a[0].mean():.4f} / {b[0].mean():.4f}",
                f"{a[1].mean():.2%} / {b[1].mean():.2%}",
                f"{a[2].sum():.0f} / {b[2].sum():.0f}",
            ]
        )
    header = ["Our log loss is lower on", "Mean log loss", "Mean error", "Total fit, s"]
    print_table([f"{title} (ours / theirs)", *header], rows)


def main(folder, *chosen):
    installed = [m for m in chosen or MODELS if m not in ("lightgbm", "catboost") or peer(m)]
    results = {model: measure(folder, model) for model in installed}
    if next(iter(results)) == "interplay":
        names = datasets.names(folder)
        report("All sets", results, names)
        report("Sets not tuned on", results, [n for n in names if not datasets.is_for_tuning(n)])


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main(*sys.argv[1:])
