"""Compare 20-term models with RuleFit, FIGS and LightGBM on the small two-class sets.

python -m benchmarks.accuracy.spectral_rules FOLDER_OF_UCI_SETS

Five stratified folds, one thread each. Peers' results are kept in a journal, so that a second
run is quick; --retime fits each learner once more on one fold of every set, side by side.
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.harness import Journal, peer, print_table
from interplay import SpectralClassifier

SIZE = 20
MAX_ROWS = 10_000
OURS = "interplay"


def two_class_sets(folder):
    for name in datasets.names(folder):
        X, y = datasets.load(folder, name)
        if y.max() == 1 and len(y) < MAX_ROWS:
            yield name, X, y


def as_numbers():
    """The rule learners need numbers: one-hot categories, and medians for missing cells."""
    categories = make_column_selector(dtype_exclude="number")
    one_hot = OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False)
    return make_column_transformer(
        (one_hot, categories), remainder=SimpleImputer(strategy="median")
    )


def learners():
    makers = {OURS: lambda: SpectralClassifier(max_terms=SIZE)}
    if imodels := peer("imodels"):
        rulefit, figs = imodels.RuleFitClassifier, imodels.FIGSClassifier
        makers["RuleFit"] = lambda: make_pipeline(
            as_numbers(), rulefit(max_rules=SIZE, random_state=0)
        )
        makers["FIGS"] = lambda: make_pipeline(as_numbers(), figs(max_rules=SIZE, random_state=0))
    if peer("lightgbm"):
        makers["LightGBM"] = datasets.light_gbm
    return makers


def score_fold(make, X, y, train, test):
    model, rows = make(), X.iloc[train]
    start = time.perf_counter()
    model.fit(rows, y[train])
    seconds = time.perf_counter() - start
    chances = np.clip(model.predict_proba(X.iloc[test])[:, 1], 1e-6, 1 - 1e-6)
    accuracy = np.mean(model.predict(X.iloc[test]) == y[test])
    return log_loss(y[test], chances, labels=[0, 1]), accuracy, seconds


def cross_validate(make, X, y):
    return np.mean([score_fold(make, X, y, *fold) for fold in datasets.folds(y)], axis=0).tolist()


def summary(label, scores):
    return [label, *(f"{loss:.3f} / {100 * right:.1f}" for loss, right, _ in scores)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--retime", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    journal, makers = Journal("spectral_rules"), learners()
    results = {}
    for name, X, y in two_class_sets(arguments.folder):
        makers[OURS]().fit(X, y)
        scores = []
        for learner, make in makers.items():
            measure = partial(cross_validate, make, X, y)
            score = measure() if learner == OURS else journal.get(f"{name} {learner}", measure)
            if arguments.retime:
                score = [*score[:2], score_fold(make, X, y, *datasets.folds(y)[0])[2]]
            scores.append(score)
        results[name] = np.array(scores)

    groups = {
        "mean, all": list(results),
        "mean, tuned on": [name for name in results if datasets.is_for_tuning(name)],
        "mean, not tuned on": [name for name in results if not datasets.is_for_tuning(name)],
    }
    rows = [summary(name, scores) for name, scores in results.items()]
    rows += [
        summary(label, np.mean([results[n] for n in names], 0)) for label, names in groups.items()
    ]
    seconds = sum(results.values())[:, 2]
    rows.append(["total fit time over ours", *(f"{ratio:.1f}" for ratio in seconds / seconds[0])])
    print_table(["log loss / accuracy %", *makers], rows)
    print(f"\nOur fits take {1e3 * seconds[0] / len(results):.0f} ms on average.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
