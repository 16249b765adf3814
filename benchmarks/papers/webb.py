"""The tables of Webb and others' "Learning without search", with published figures in brackets.

python -m benchmarks.papers.webb FOLDER_OF_UCI_SETS {tables,largest,times} [--runs 50] [--max-rows
N]

`tables` gives every win/draw/loss record, `largest` that of A2DE against MAPLMG on the ten largest
sets, and `times` the time for each row. A run is one two-fold cross-validation. Records are kept in
benchmarks/results/, so the first two resume.
"""

import argparse
import time
import warnings
from dataclasses import astuple
from functools import partial

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.harness import Journal, print_table
from interplay import AnDEClassifier, Discretizer, FeatingClassifier, TANClassifier
from interplay.evaluation import bias_variance, win_draw_loss

DRAW = 5e-5  # Results that agree to four decimals.
MEASURES = ["Bias", "Variance", "0-1 loss", "RMSE"]


def forest(n_trees, binned):
    model = RandomForestClassifier(n_trees, random_state=0)
    if not binned:
        return datasets.on_numbers(model)
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.float32)
    return make_pipeline(Discretizer(), one_hot, model)


LEARNERS = {
    "NB": AnDEClassifier(0),
    "AODE": AnDEClassifier(1),
    "A2DE": AnDEClassifier(2),
    "TAN": TANClassifier(),
    "MAPLMG": AnDEClassifier(1, weighting="maplmg"),
    "RF10": forest(10, binned=False),
    "RF100": forest(100, binned=False),
    "binned RF10": forest(10, binned=True),
    "binned RF100": forest(100, binned=True),
    "Feating NB": FeatingClassifier(AnDEClassifier(0)),
    "AODE of posteriors": AnDEClassifier(1, combine="posterior"),
    "A2DE of posteriors": AnDEClassifier(2, combine="posterior"),
}
RECORDS = {
    ("AODE", "NB"): "48/0/14 20/1/41 44/1/17 49/1/12",
    ("A2DE", "NB"): "49/2/11 15/0/47 42/1/19 45/0/17",
    ("A2DE", "AODE"): "47/0/15 19/1/42 33/2/27 35/1/26",
    ("AODE", "TAN"): "20/1/41 52/1/9 43/1/18 40/1/21",
    ("A2DE", "TAN"): "34/0/28 48/0/14 48/0/14 43/1/18",
    ("AODE", "MAPLMG"): "17/4/41 36/5/21 22/4/36 19/0/39",
    ("A2DE", "MAPLMG"): "40/0/22 19/1/42 30/1/31 34/1/28",
    ("A2DE", "binned RF10"): "14/1/47 56/1/5 40/1/21 39/0/23",
    ("A2DE", "binned RF100"): "20/2/40 46/1/15 34/2/26 34/0/28",
    ("A2DE", "RF10"): "14/1/47 56/1/5 40/1/21 39/0/23",
    ("A2DE", "RF100"): "20/2/40 46/1/15 34/2/26 34/0/28",
    ("AODE", "Feating NB"): "- - - -",
    ("AODE", "AODE of posteriors"): "- - - -",
    ("A2DE", "A2DE of posteriors"): "- - - -",
}
TIMED = list(LEARNERS)[:7]
# The source gives no unit; its figures are plausible as milliseconds, and are shown here as µs.
MICROSECONDS = {
    ("all", "train"): "0.5 0.7 41.3 2.2 129 17.7 165",
    ("all", "test"): "0.1 2.2 55.2 0.2 2.5 0.1 1.7",
    ("10 smallest", "train"): "2.0 2.0 92.0 6.4 134 11.4 84.4",
    ("10 largest", "train"): "0.1 0.2 7.7 0.4 136 22.9 202",
    ("10 narrowest", "train"): "1.0 0.9 1.1 1.8 44.8 4.6 31.1",
    ("10 narrowest", "test"): "0.1 0.2 0.2 0.1 0.3 0.1 0.4",
    ("10 widest", "train"): "0.8 1.7 187 6.7 503 43.5 413",
    ("10 widest", "test"): "0.2 9.7 298 0.5 9.7 0.2 3.3",
}


def decompose(arguments, names, learners):
    """Give each learner's (sets, measures) results."""
    journal = Journal(f"webb.{arguments.runs}-runs.{arguments.max_rows or 'all'}-rows")

    def run(learner, name):
        X, y = datasets.load(arguments.folder, name, arguments.max_rows)
        return astuple(bias_variance(LEARNERS[learner], X, y, arguments.runs))

    return {
        learner: np.array([journal.get(f"{n} {learner}", partial(run, learner, n)) for n in names])
        for learner in learners
    }


def records(first, second):
    """Write a record for each measure, in bold where the sign test gives p < 0.05."""
    found = (win_draw_loss(a, b, tolerance=DRAW) for a, b in zip(first.T, second.T, strict=True))
    return [f"**{record}**" if record.p_value < 0.05 else str(record) for record in found]


def tables(arguments):
    results, rows = decompose(arguments, datasets.names(arguments.folder), LEARNERS), []
    for (first, second), published in RECORDS.items():
        cells = map("{} ({})".format, records(results[first], results[second]), published.split())
        rows.append([f"{first} vs {second}", *(cell.removesuffix(" (-)") for cell in cells)])
    print_table(["Win/draw/loss", *MEASURES], rows)
    means = [[name, *(f"{x:.4f}" for x in found.mean(axis=0))] for name, found in results.items()]
    print_table(["Mean", *MEASURES], means)


def shapes(folder):
    return {name: datasets.load(folder, name)[0].shape for name in datasets.names(folder)}


def largest(arguments):
    sizes = shapes(arguments.folder)
    results = decompose(arguments, sorted(sizes, key=sizes.get)[-10:], ["A2DE", "MAPLMG"])
    print_table(["Ten largest sets", *MEASURES], [["A2DE vs MAPLMG", *records(*results.values())]])


def time_per_row(learner, X, y):
    """Give microseconds to train and to test; a first prediction counts as training."""
    train, test = datasets.folds(y, 2)[0]
    model, rows, later = clone(LEARNERS[learner]), X.iloc[train], X.iloc[test]
    start = time.perf_counter()
    model.fit(rows, y[train]).predict_proba(rows.iloc[:1])
    fitted = time.perf_counter()
    model.predict_proba(later)
    seconds = time.perf_counter() - fitted
    return {"train": 1e6 * (fitted - start) / len(train), "test": 1e6 * seconds / len(test)}


def times(arguments):
    sizes = shapes(arguments.folder)
    del sizes["census-income"]  # As the source does.
    found = {}
    for name in ["hypothyroid", "soybean", "letter", *sizes]:  # The first three warm up.
        X, y = datasets.load(arguments.folder, name, arguments.max_rows)
        found[name] = [time_per_row(learner, X, y) for learner in TIMED]
    by_rows, by_columns = sorted(sizes, key=sizes.get), sorted(sizes, key=lambda n: sizes[n][1])
    groups = {"all": by_rows, "10 smallest": by_rows[:10], "10 largest": by_rows[-10:]}
    groups |= {"10 narrowest": by_columns[:10], "10 widest": by_columns[-10:]}
    rows = []
    for (group, phase), published in MICROSECONDS.items():
        means = np.mean([[each[phase] for each in found[name]] for name in groups[group]], axis=0)
        rows.append([f"{group}, {phase}", *map("{:,.1f} ({})".format, means, published.split())])
    print_table(["µs a row", *TIMED], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("what", choices=["tables", "largest", "times"])
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--max-rows", type=int)
    arguments = parser.parse_args()
    {"tables": tables, "largest": largest, "times": times}[arguments.what](arguments)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
