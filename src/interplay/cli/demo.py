"""``interplay demo``."""

from typing import TYPE_CHECKING, Any

from interplay.cli.terminal import say, say_table

if TYPE_CHECKING:
    import pyarrow as pa

    from interplay.runtime.arrays import Array

_SQUARES = [
    f"{row} {side}" for row in ("top", "middle", "bottom") for side in ("left", "centre", "right")
]
_LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def demo() -> None:
    """Fit both kinds of model to two small tables that need no download."""
    from interplay.ande.classifier import AnDEClassifier
    from interplay.spectral.estimators import SpectralClassifier

    of_plain_ands = SpectralClassifier(basis="and", negations=False, max_terms=12)
    for title, (X, y), searched in (
        ("Wisconsin breast cancer diagnoses", breast_cancer(), SpectralClassifier(max_terms=8)),
        ("Tic-tac-toe endgames: has x won?", tic_tac_toe(), of_plain_ands),
    ):
        say(f"{title} ({len(y):,} rows, every fourth held out)")
        say()
        _compare({"A2DE (counts)": AnDEClassifier(2), "spectral (searches)": searched}, X, y)
        say()
        say(f"Terms found, with what each adds to the log-odds of {searched.classes_[1]}:")
        for line in str(searched).splitlines():
            say(line)
        say()
    say("Try your own table: interplay fit DATA --target COL")


def breast_cancer() -> tuple["pa.Table", "Array"]:
    """Give the table that scikit-learn ships (Wolberg, Street and Mangasarian)."""
    import pyarrow as pa
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    X = pa.table(list(data.data.T), names=data.feature_names.tolist())
    return X, data.target_names[data.target]


def tic_tac_toe() -> tuple["pa.Table", "Array"]:
    """Play out every game in which x moves first, and give the 958 final boards."""
    import numpy as np
    import pyarrow as pa

    boards = {" " * 9}
    finals: dict[str, str] = {}
    for player in "xoxoxoxox":
        moved = {b[:i] + player + b[i + 1 :] for b in boards for i in range(9) if b[i] == " "}
        won = {b for b in moved if any(b[i] == b[j] == b[k] == player for i, j, k in _LINES)}
        finals |= dict.fromkeys(won, "x wins" if player == "x" else "no")
        boards = moved - won
    rows = sorted((finals | dict.fromkeys(boards, "no")).items())
    squares = {name: [b[i].strip() or "blank" for b, _ in rows] for i, name in enumerate(_SQUARES)}
    return pa.table(squares), np.array([label for _, label in rows])


def _compare(models: dict[str, Any], X: "pa.Table", y: "Array") -> None:
    import numpy as np

    held_out = np.arange(len(y)) % 4 == 3
    scores = []
    for name, model in models.items():
        model.fit(X.filter(~held_out), y[~held_out])
        probabilities = model.predict_proba(X.filter(held_out))
        is_true = model.classes_ == y[held_out, None]
        accuracy = np.mean(probabilities.argmax(axis=1) == is_true.argmax(axis=1))
        loss = -np.log(np.maximum(probabilities[is_true], 1e-15)).mean()
        scores.append((name, f"{accuracy:.1%}", f"{loss:.3f}"))
    say_table(["model", "accuracy", "log loss"], scores, right=["accuracy", "log loss"])
