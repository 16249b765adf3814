"""Tables 1 to 6 of Drake and Ventura (2008), with each published figure in brackets.

python -m benchmarks.papers.drake_ventura FOLDER_OF_NINE_SETS {searches,accuracy} [--splits 100]

`searches` gives Tables 1 to 4 and 6, and `accuracy` Table 5. Split s trains on 90% of the rows,
drawn with seed s. Results are kept in benchmarks/results/, so a run resumes.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import Journal, print_table
from benchmarks.papers.literal_beam import literal_beam
from interplay import Binarizer, find_coefficients, read_table
from interplay.evaluation import paired_permutation_test

SEARCHES = {
    "B&B": {"method": "branch_and_bound", "ordering": "fixed"},
    "BFS": {"method": "best_first", "ordering": "fixed"},
    "B&B+H": {"method": "branch_and_bound"},
    "BFS+H": {"method": "best_first"},
    "Beam 8": {"method": "beam"},
}
WIDTHS = (1, 2, 4, 8)

# As published; a dash is a run that the paper lacks. The columns are those of the tables below.
INPUTS = {
    "chess": "38 3,196", "german": "24 1,000", "heart": "20 270", "pima": "8 768",
    "spect": "22 267", "voting": "16 435", "wbc1": "9 699", "wbc2": "32 198", "wbc3": "30 569",
}  # fmt: skip
NODES = {
    "chess": "432,986 - 2,013 296",
    "german": "4,098 3,912 155 136",
    "heart": "4,073 3,935 196 184",
    "pima": "33 20 34 13",
    "spect": "8,008 8,041 1,170 1,171",
    "voting": "52 28 26 26",
    "wbc1": "25 22 17 17",
    "wbc2": "252,834 - 479 339",
    "wbc3": "6,936 6,501 106 102",
}
MILLISECONDS = {
    "chess": "242,160 - 1,390 910 230",
    "german": "1,110 1,940 110 120 40",
    "heart": "400 580 40 50 10",
    "pima": "0 0 0 0 -",
    "spect": "1,110 2,080 420 460 20",
    "voting": "0 0 0 0 -",
    "wbc1": "0 0 0 0 -",
    "wbc2": "23,360 - 110 120 20",
    "wbc3": "1,480 2,550 50 50 -",
}
PEAK_NODES = {
    "chess": "39 - 39 297",
    "german": "25 3,913 25 137",
    "heart": "21 3,936 21 185",
    "pima": "9 21 9 14",
    "spect": "23 8,042 23 1,171",
    "voting": "17 29 17 27",
    "wbc1": "10 23 10 18",
    "wbc2": "33 - 33 340",
    "wbc3": "31 6,502 31 103",
}
ACCURACY = {
    "chess": "62.8 73.7 74.7 75.0 75.1",
    "german": "58.5 68.8 71.1 71.9 72.7",
    "heart": "53.3 59.8 73.7 74.7 72.9",
    "pima": "67.2 73.1 73.6 73.8 73.7",
    "spect": "59.5 61.8 75.0 77.6 77.6",
    "voting": "82.8 96.0 96.0 96.0 96.0",
    "wbc1": "83.7 89.7 91.7 91.2 91.3",
    "wbc2": "55.4 54.4 60.2 61.0 72.2",
    "wbc3": "80.8 88.9 88.9 89.0 87.6",
}


def paper_encoding(path, train=slice(None)):
    """Give one input for a number or a two-valued column, and one for each value of any other.

    The paper gives no thresholds. Here each is the best entropy cut on the training rows.
    """
    frame = read_table(path).to_pandas()
    labels = frame.pop("class").to_numpy()
    y = np.where(labels == labels[0], 1.0, -1.0)
    for name in frame.select_dtypes("number"):
        values = frame[name].to_numpy(float)
        frame[name] = values > best_cut(values[train], y[train])
    return Binarizer().fit_transform(frame), y


def best_cut(values, y):
    stump = DecisionTreeClassifier(criterion="entropy", max_depth=1)
    return stump.fit(values[~np.isnan(values), None], y[~np.isnan(values)]).tree_.threshold[0]


def split(path, seed):
    n_rows = read_table(path).num_rows
    test, train = np.split(np.random.default_rng(seed).permutation(n_rows), [round(n_rows / 10)])
    X, y = paper_encoding(path, train)
    return (X[train], y[train]), (X[test], y[test])


def run_searches(path, seed):
    """Give the nodes expanded, the milliseconds and the peak nodes of each search."""
    train, found = split(path, seed)[0], []
    for settings in SEARCHES.values():
        start = time.perf_counter()
        result = find_coefficients(*train, min_order=0, **settings)
        found.append(
            [result.nodes_expanded, 1e3 * (time.perf_counter() - start), result.peak_nodes]
        )
    return found


def run_beams(path, seed):
    """Give the test accuracy of one term: from each literal beam, each of ours, and the best."""
    train, (X, y) = split(path, seed)
    settings = [{"method": "beam", "beam_width": width} for width in WIDTHS] + [{}]
    ours = [find_coefficients(*train, min_order=0, **each).terms[0] for each in settings]
    terms = [literal_beam(*train, width) for width in WIDTHS]
    terms += [(term.inputs, term.coefficient) for term in ours]
    return [100 * np.mean(y * c * (-1.0) ** X[:, inputs].sum(axis=1) > 0) for inputs, c in terms]


def measure(run, paths, n_splits):
    journal = Journal(f"drake_ventura.{run.__name__}")
    return {
        name: np.array([journal.get(f"{name} {s}", partial(run, path, s)) for s in range(n_splits)])
        for name, path in paths.items()
    }


def beside(title, columns, ours, published):
    rows = [
        [name, *map("{} ({})".format, cells, published[name].split())]
        for name, cells in ours.items()
    ]
    print_table([title, *columns], rows)


def searches(paths, n_splits):
    shapes = {name: paper_encoding(path)[0].shape for name, path in paths.items()}
    sizes = {name: [n_inputs, f"{n_rows:,}"] for name, (n_rows, n_inputs) in shapes.items()}
    beside("Table 1", ["Inputs", "Rows"], sizes, INPUTS)
    run_searches(paths["pima"], 0)  # Warm up.
    means = {
        name: runs.mean(axis=0) for name, runs in measure(run_searches, paths, n_splits).items()
    }
    for title, index, style, published in (
        ("Table 2: nodes", 0, ",.0f", NODES),
        ("Tables 3 and 6: ms", 1, ",.1f", MILLISECONDS),
        ("Table 4: peak nodes", 2, ",.0f", PEAK_NODES),
    ):
        ours = {name: [format(x, style) for x in mean[:, index]] for name, mean in means.items()}
        beside(title, list(SEARCHES)[: len(published["pima"].split())], ours, published)


def marked(scores, exact):
    is_worse = paired_permutation_test(scores, exact, alternative="less") < 0.05
    return f"{scores.mean():.1f}{'†' * is_worse}"


def accuracy(paths, n_splits):
    runs = measure(run_beams, paths, n_splits)
    cells = {
        name: [marked(own, scores[:, -1]) for own in scores.T] for name, scores in runs.items()
    }
    widths = [f"Width {width}" for width in WIDTHS]
    literal = {name: [*row[:4], row[-1]] for name, row in cells.items()}
    beside("Table 5: literal beam", [*widths, "Exact"], literal, ACCURACY)
    print_table(["Our beam", *widths, "Exact"], [[name, *row[4:]] for name, row in cells.items()])
    print("\n† is worse than the exact search, by a paired permutation test at p = 0.05.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("what", choices=["searches", "accuracy"])
    parser.add_argument("--splits", type=int, default=100)
    arguments = parser.parse_args()
    paths = {name: arguments.folder / f"{name}.arff" for name in INPUTS}
    {"searches": searches, "accuracy": accuracy}[arguments.what](paths, arguments.splits)


if __name__ == "__main__":
    main()
