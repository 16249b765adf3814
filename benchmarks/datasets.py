"""The UCI sets as pandas frames, their folds, and peers that take such frames."""

import warnings
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from benchmarks.harness import peer
from interplay import read_table


def names(folder):
    return sorted(path.name.removesuffix(".arff.gz") for path in Path(folder).glob("*.arff.gz"))


def is_for_tuning(name):
    """Defaults are chosen on the sets whose names start with a to l; the rest only report.

    sick has the inputs of hypothyroid.
    """
    return name[0] <= "l" or name == "sick"


@cache
def load(folder, name, max_rows=None):
    frame = read_table(Path(folder) / f"{name}.arff.gz").to_pandas()
    if max_rows and len(frame) > max_rows:
        frame = frame.sample(max_rows, random_state=0).reset_index(drop=True)
    y = np.unique(frame.pop("class").astype(str), return_inverse=True)[1]
    return frame, y


def folds(y, n_folds=5, seed=0):
    with warnings.catch_warnings(action="ignore"):  # Some classes have fewer rows than folds.
        return list(StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(y, y))


def cross_validate(make, X, y, n_folds=5):
    """Give the log loss, clipped at 1e-6, and the error of the model that `make(X)` gives."""
    held_out = np.zeros((len(y), y.max() + 1))
    for train, test in folds(y, n_folds):
        model = make(X).fit(X.iloc[train], y[train])
        held_out[np.ix_(test, model.classes_)] = model.predict_proba(X.iloc[test])
    loss = -np.log(held_out[np.arange(len(y)), y].clip(1e-6)).mean()
    return [loss, np.mean(held_out.argmax(axis=1) != y)]


def light_gbm():
    """Give LightGBM's defaults on one thread; it refuses some of the column names."""
    plain_names = FunctionTransformer(lambda X: X.set_axis(range(X.shape[1]), axis=1))
    return make_pipeline(plain_names, peer("lightgbm").LGBMClassifier(n_jobs=1, verbose=-1))


def on_numbers(*steps):
    """Put one-hot encoding and mean imputation before some steps."""
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (one_hot, make_column_selector(dtype_include="category")),
        remainder=SimpleImputer(keep_empty_features=True),
    )
    return make_pipeline(columns, *steps)
