"""What each part of the default models is worth: the loss without it, over the loss with it.

python -m benchmarks.accuracy.parts FOLDER_OF_TUNING_TABLES
"""

import sys
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy.modern import geometric_mean, ours, read_tables
from benchmarks.accuracy.protocol import measure
from benchmarks.harness import Journal, code_version, print_table
from interplay.combined import ensemble
from interplay.combined.learners import boosting, features, trees

_leave_out = ensemble.leave_out


def _silent_counts(*arguments):
    member = _leave_out(*arguments)
    return replace(member, held_out=np.zeros_like(member.held_out), usual_weights=(0, 0, 0))


WITHOUT = {
    "Trees": partial(patch.object, ensemble, "fit_trees", lambda *_: []),
    "Arithmetic": partial(patch.object, trees, "arithmetic_features", lambda *_: ([], [])),
    "Refitted leaves": partial(
        patch.object, trees, "Schedule", partial(boosting.Schedule, refits=False)
    ),
    "Crosses": partial(patch.object, trees, "crossed_features", lambda *_: []),
    "Target statistics of one column": partial(patch.object, features, "_MANY_VALUES", np.inf),
    "Counts": partial(patch.object, ensemble, "leave_out", _silent_counts),
}


def main(folder):
    tables, journal = read_tables(folder), Journal(f"parts.{code_version('interplay')}")

    def losses(name):
        return np.array(
            [journal.get(f"{name}: {t.name}", partial(measure, ours, t))["loss"] for t in tables]
        )

    whole, has_classes, rows = losses("Whole"), np.array([t.has_classes for t in tables]), []
    for name, removed in WITHOUT.items():
        with removed():
            ratios = losses(name) / whole
        means = (f"{geometric_mean(ratios[has_classes == kind]):.3f}" for kind in (True, False))
        rows.append([name, *means, f"{ratios.max():.2f} on {tables[ratios.argmax()].name}"])
    print_table(["Without", "Classes", "Numbers", "Most"], rows)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main(Path(sys.argv[1]))
