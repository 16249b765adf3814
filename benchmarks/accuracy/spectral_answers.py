"""Check the learners and the search on problems with known answers.

python -m benchmarks.accuracy.spectral_answers FOLDER_OF_DATA FOLDER_OF_WEKA_EXAMPLES
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from threadpoolctl import threadpool_limits

from benchmarks.harness import print_table
from benchmarks.speed.search_planted import planted
from interplay import (
    Binarizer,
    SpectralClassifier,
    SpectralRegressor,
    find_coefficients,
    read_table,
)


def split_last(path):
    frame = read_table(path).to_pandas()
    return frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()


def poelwijk(folder):
    X, brightness = split_last(folder / "poelwijk2019.csv")
    return X.iloc[:, :13], brightness**0.44


def best_terms(folder):
    problems = {"poelwijk2019.csv": (*poelwijk(folder), None)}
    for name, order in [
        ("gametes-xor5.csv", None),
        ("gametes-3way.csv", 3),
        ("gametes-2way-1000.csv.gz", 2),
    ]:
        X, y = split_last(folder / name)
        problems[name] = (
            Binarizer().set_output(transform="pandas").fit_transform(X),
            2.0 * y - 1,
            order,
        )
    for name, (X, y, order) in problems.items():
        find_coefficients(X, y, max_order=order)
        start = time.perf_counter()
        result = find_coefficients(X, y, max_order=order)
        seconds, (term,) = time.perf_counter() - start, result.terms
        yield (
            name,
            X.shape[1],
            term,
            f"{abs(term.coefficient):.4f}",
            result.verdict,
            f"{seconds:.3f}",
        )


def poelwijk_from_500(folder):
    X, y = poelwijk(folder)
    scores = []
    for seed in range(100):
        train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [500])
        scores.append(SpectralRegressor().fit(X.iloc[train], y[train]).score(X.iloc[test], y[test]))
    return f"mean {np.mean(scores):.3f}, from {min(scores):.3f} to {max(scores):.3f}"


def tic_tac_toe(folder):
    X, y = split_last(folder / "tic-tac-toe.arff.gz")
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = cross_val_score(SpectralClassifier(max_terms=20), X, y.astype(str), cv=folds)
    return f"{scores.mean():.1%}"


def terms_on_noise():
    sizes = []
    for seed in range(200):
        random = np.random.default_rng(seed)
        shape = random.choice([100, 500, 2000]), random.choice([5, 20, 50])
        X = random.integers(0, 2, shape) if seed % 2 else random.normal(size=shape)
        sizes.append(len(SpectralClassifier().fit(X, random.integers(0, 2, len(X))).terms_))
    return "none in {}, one in {}, more in {}".format(
        *np.bincount(np.minimum(sizes, 2), minlength=3)
    )


def planted_parity():
    scores = []
    for seed in range(20):
        X, y, _ = planted(30, 5, seed, n_rows=12_000)
        scores.append(SpectralClassifier().fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]))
    return f"at least {min(scores):.1%}"


def reuters_grain(folder):
    tables = [read_table(folder / f"ReutersGrain-{part}.arff") for part in ("train", "test")]
    (train, y), (test, truth) = [
        [column.to_pylist() for column in table.columns] for table in tables
    ]
    words = CountVectorizer(binary=True).fit(train)
    X, later = words.transform(train), words.transform(test)
    for model in (SpectralClassifier(), LogisticRegression()):
        start = time.perf_counter()
        model.fit(X, y)
        seconds = time.perf_counter() - start
        name, f1 = type(model).__name__, f1_score(truth, model.predict(later), pos_label="1")
        yield (
            f"Reuters Grain, {X.shape[1]:,} words: {name} F1",
            f"{f1:.3f} ({seconds:.2f} s)",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds interactions/ and uci/")
    parser.add_argument("reuters", type=Path, nargs="?", help="holds ReutersGrain-*.arff")
    arguments = parser.parse_args()
    interactions = arguments.data / "interactions"
    print_table(
        ["file", "inputs", "best term", "magnitude", "verdict", "s"], best_terms(interactions)
    )
    rows = [
        ("Poelwijk from 500 rows: held-out R², 100 draws", poelwijk_from_500(interactions)),
        ("tic-tac-toe, 20 terms: five-fold accuracy", tic_tac_toe(arguments.data / "uci")),
        ("5-input parity among 30, 10% noise: held-out accuracy, 20 seeds", planted_parity()),
        ("200 tables of pure noise: terms", terms_on_noise()),
        *(reuters_grain(arguments.reuters) if arguments.reuters else ()),
    ]
    print_table(["problem", "result"], rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
