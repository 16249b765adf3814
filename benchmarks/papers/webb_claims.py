"""The claims of "Learning without search" that have no table.

python -m benchmarks.papers.webb_claims FOLDER_OF_UCI_SETS [curves] [bayes] [noise] [feating]

`curves` draws docs/images/learning-curves.png. Results are kept in benchmarks/results/.
"""

import sys
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.harness import Journal, print_table
from benchmarks.papers.webb import DRAW, LEARNERS
from interplay import AnDEClassifier, FeatingClassifier
from interplay.evaluation import bias_variance, win_draw_loss

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "learning-curves.png"
CURVE_SETS = ("poker-hand-train", "connect-4", "letter")
NOISE = (0, 0.1, 0.2, 0.3)


def curve(folder, name, n):
    """Give training sizes, and the error on 3,000 other rows, as a mean of three draws."""
    X, y = datasets.load(folder, name)
    sizes = np.geomspace(100, len(y) - 3000, 7).astype(int)
    errors = np.zeros(len(sizes))
    for seed, (index, size) in product(range(3), enumerate(sizes)):
        order = np.random.default_rng(seed).permutation(len(y))
        model = AnDEClassifier(n).fit(X.iloc[order[:size]], y[order[:size]])
        errors[index] += (1 - model.score(X.iloc[order[-3000:]], y[order[-3000:]])) / 3
    return sizes.tolist(), errors.tolist()


def curves(folder, journal):
    from matplotlib.figure import Figure

    figure, rows = Figure((9, 2.8), layout="constrained"), []
    for name, ax in zip(CURVE_SETS, figure.subplots(1, len(CURVE_SETS)), strict=True):
        found = [
            journal.get(f"curve {name} {n}", partial(curve, folder, name, n)) for n in range(4)
        ]
        for n, (sizes, errors) in enumerate(found):
            ax.semilogx(sizes, errors, ".-", label=f"n = {n}")
        ax.set(title=name, xlabel="training rows")
        for at in (0, -1):
            rows.append([f"{name}, {sizes[at]:,} rows", *(f"{e[at]:.1%}" for _, e in found)])
    figure.axes[0].set_ylabel("held-out error")
    figure.axes[-1].legend()
    figure.savefig(PICTURE, dpi=100, metadata={"Software": None})
    print_table(["Error", *(f"n = {n}" for n in range(4))], rows)


def bayes(folder, journal):
    """Four columns of three values; each of the 81 cells has a random chance of the class."""
    rng, cells = np.random.default_rng(0), np.array(list(product(range(3), repeat=4)))
    chances, rows = rng.random(len(cells)), []
    for n_rows in (100, 1000, 10_000, 1_000_000):
        drawn = rng.integers(len(cells), size=n_rows)
        X, y = cells[drawn], rng.random(n_rows) < chances[drawn]
        predictions = (AnDEClassifier(n).fit(X, y).predict(cells) for n in range(5))
        errors = (np.where(says, 1 - chances, chances).mean() for says in predictions)
        rows.append([f"{n_rows:,} rows", *(f"{error:.2%}" for error in errors)])
    title = f"True error (Bayes: {np.minimum(chances, 1 - chances).mean():.2%})"
    print_table([title, *(f"n = {n}" for n in range(5))], rows)


def noisy_errors(folder, name, learner):
    """Give the error on clean labels, after training with each share of them redrawn wrongly."""
    (X, y), rng, errors = datasets.load(folder, name, 2000), np.random.default_rng(0), []
    k = y.max() + 1
    for share in NOISE:
        noisy = np.where(rng.random(len(y)) < share, (y + rng.integers(1, k, len(y))) % k, y)
        scores = [
            clone(LEARNERS[learner]).fit(X.iloc[train], noisy[train]).score(X.iloc[test], y[test])
            for train, test in datasets.folds(y, 2)
        ]
        errors.append(1 - np.mean(scores))
    return errors


def noise(folder, journal):
    rows = []
    for learner in ("NB", "AODE", "A2DE", "TAN", "RF100"):
        errors = [
            journal.get(f"noise {name} {learner}", partial(noisy_errors, folder, name, learner))
            for name in datasets.names(folder)
        ]
        rows.append([learner, *(f"{error:.1%}" for error in np.mean(errors, axis=0))])
    print_table(["Mean error", *(f"{share:.0%} noise" for share in NOISE)], rows)


def svm_errors(folder, name, kernel):
    X, y = datasets.load(folder, name, 1500)
    if len(y) < 500 or X.shape[1] > 25:
        return None
    svm = datasets.on_numbers(StandardScaler(), SVC(kernel=kernel))
    return [bias_variance(model, X, y, repeats=2).error for model in (FeatingClassifier(svm), svm)]


def feating(folder, journal):
    rows = []
    for kernel in ("linear", "rbf"):
        found = (
            journal.get(f"feating {name} {kernel}", partial(svm_errors, folder, name, kernel))
            for name in datasets.names(folder)
        )
        feated, plain = np.array([errors for errors in found if errors]).T
        record = win_draw_loss(feated, plain, tolerance=DRAW)
        means = f"{feated.mean():.1%} / {plain.mean():.1%}"
        rows.append([kernel, record, f"{record.p_value:.3f}", means])
    print_table(["Feating vs one SVM", "Win/draw/loss", "p", "Mean error"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (curves, bayes, noise, feating)}
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for part in sys.argv[2:] or parts:
            parts[part](sys.argv[1], Journal("webb_claims"))
