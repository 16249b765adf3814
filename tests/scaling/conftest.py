import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def sorted_frame():
    """Rows sorted by size, as files often are, with a category and a class only at the very end."""
    rng, n = np.random.default_rng(0), 3000
    frame = pd.DataFrame({"size": np.sort(rng.uniform(0, 100, n)).round(3)})
    frame["colour"] = rng.choice(["red", "green", "blue", None], n)
    frame["doors"] = rng.integers(2, 6, n)
    frame["times"] = rng.integers(0, 4, n)
    frame["label"] = np.where(frame["size"] > 70, "big", np.where(frame.doors > 3, "van", "car"))
    frame.loc[n - 1, ["colour", "doors", "times", "label"]] = ["gold", 9, 1, "limo"]
    return frame


@pytest.fixture(scope="session")
def assert_counts_all():
    """Check a model against one fit in memory under the same schema, count for count."""

    def check(model, frame, weight=None):
        X = frame.drop(columns=["label", *([weight] if weight else [])])
        weights = frame[weight] if weight else None
        expected = type(model)(**model.get_params() | {"schema": model.schema_})
        expected.fit(X, frame.label, sample_weight=weights)
        assert expected.schema_ == model.schema_
        np.testing.assert_array_equal(occupied_cells(model), occupied_cells(expected))

    return check


def occupied_cells(model):
    counts = model._tally.counts
    chunks = counts.cells(np.arange(len(counts.layout.structure.tables)))
    return np.hstack([np.vstack([c.tables, c.codes, c.classes, c.counts]) for c in chunks])
