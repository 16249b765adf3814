"""The UCI sets as pandas frames, their folds, and peers that take such frames."""

import warnings
from pathlib import Path

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from interplay import read_table


def names(folder):
    return sorted(path.name.removesuffix(".arff.gz") for path in Path(folder).glob("*.arff.gz"))


def is_for_tuning(name):
    """Defaults are chosen on the sets whose names start with a to l; the rest only report."""
    return name[0] <= "l"


def load(folder, name, max_rows=None):
    frame = read_table(Path(folder) / f"{name}.arff.gz").to_pandas()
    if max_rows and len(frame) > max_rows:
        frame = frame.sample(max_rows, random_state=0).reset_index(drop=True)
    y = np.unique(frame.pop("class").astype(str), return_inverse=True)[1]
    return frame, y


def folds(y, n_folds=5, seed=0):
    with warnings.catch_warnings(action="ignore"):  # Some classes have fewer rows than folds.
        return list(StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(y, y))


def on_numbers(*steps):
    """Put one-hot encoding and mean imputation before some steps."""
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (one_hot, make_column_selector(dtype_include="category")),
        remainder=SimpleImputer(keep_empty_features=True),
    )
    return make_pipeline(columns, *steps)
