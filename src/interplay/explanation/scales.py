"""The scale on which to read a model's scores: one number a row wherever that is possible."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from interplay.encoding.raw import Value
from interplay.losses import Link
from interplay.runtime.arrays import Floats
from interplay.runtime.errors import listing, require


@dataclass(frozen=True, eq=False)
class Scale:
    """Scores on this scale are the model's times a (scores, outputs) `matrix`.

    There is one output, unless there are `classes` to name several.
    """

    name: str
    matrix: Floats
    classes: tuple[Value, ...] = ()

    @classmethod
    def of(cls, classes: tuple[Value, ...], link: Link, positive: Any = None) -> Self:
        """Set one class against the others: the `positive` one, or else the second of two."""
        k = len(classes)
        if positive is None and not classes:
            return cls("log of the prediction" if link == "log" else "prediction", np.ones((1, 1)))
        if positive is None and k != 2:
            return cls("log score of each class", np.eye(k) - 1 / k, classes)
        index = 1 if positive is None else class_index(classes, positive)
        weights = np.where(np.arange(k) == index, float(k > 1), -1 / max(k - 1, 1))
        name = f"log-odds of {classes[index]}" if k == 2 else f"log score of {classes[index]}"
        return cls(name, weights[:, None])

    def __call__(self, scores: Floats) -> Floats:
        """Convert scores. Their last axis goes if there is one output."""
        matrix = self.matrix[-scores.shape[-1] :]  # A part may score only the second class.
        return np.asarray(scores @ (matrix if self.classes else matrix[:, 0]))

    def columns(self, values: Floats) -> dict[str, Floats]:
        """Lay converted scores out as a table's columns."""
        names = [f"effect_{label}" for label in self.classes] or ["effect"]
        return dict(zip(names, values.reshape(-1, len(names)).T, strict=True))


def class_index(classes: tuple[Value, ...], positive: Any) -> int:
    """Find the class that the user calls positive."""
    require(classes, "A positive class is for classifiers; this model predicts a number.")
    require(
        np.ndim(positive) == 0 and positive in classes,
        f"The positive class must be one of {listing(map(repr, classes), 10)}; got {positive!r}.",
    )
    return classes.index(positive)
