"""Other libraries' models, set up to take a pandas frame whose text columns are categories."""

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold

from benchmarks.harness import peer


def text_columns(X):
    return [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]


class Peer:
    """Gives a model the frame in the form that it wants, and answers as scikit-learn does."""

    package = ""

    def __init__(self, has_classes):
        self.has_classes = has_classes

    def fit(self, X, y):
        self.categories = {name: X[name].dropna().unique() for name in text_columns(X)}
        self.classes_ = np.unique(y)
        self.models = self.fit_models(self.prepare(X), y)
        return self

    def prepare(self, X):
        return X.assign(**{name: X[name].astype(object).fillna("?") for name in self.categories})

    def predict_proba(self, X):
        X = self.prepare(X)
        return np.mean([model.predict_proba(X) for model in self.models], axis=0)

    def predict(self, X):
        X = self.prepare(X)
        return np.mean([model.predict(X) for model in self.models], axis=0)


class CatBoost(Peer):
    """Its defaults."""

    package = "catboost"

    def fit_models(self, X, y):
        library = peer("catboost")
        kind = library.CatBoostClassifier if self.has_classes else library.CatBoostRegressor
        model = kind(thread_count=1, verbose=0, allow_writing_files=False)
        return [model.fit(X, y, cat_features=list(self.categories))]

    def predict_proba(self, X):
        return self.models[0].predict_proba(self.prepare(X), thread_count=1)

    def predict(self, X):
        return self.models[0].predict(self.prepare(X), thread_count=1)


class StoppedLightGBM(Peer):
    """The mean of five folds' models, each stopped after 30 rounds with no gain."""

    package = "lightgbm"

    def prepare(self, X):
        coded = {name: pd.Categorical(X[name], known) for name, known in self.categories.items()}
        return X.assign(**coded).set_axis(range(X.shape[1]), axis=1)

    def fit_models(self, X, y):
        library, models = peer("lightgbm"), []
        kind = library.LGBMClassifier if self.has_classes else library.LGBMRegressor
        folds = (StratifiedKFold if self.has_classes else KFold)(5, shuffle=True, random_state=0)
        for train, test in folds.split(X, y):
            model = kind(
                n_estimators=5000,
                learning_rate=0.05,
                colsample_bytree=0.7,
                subsample=0.8,
                subsample_freq=1,
                n_jobs=1,
                verbose=-1,
            )
            stop = library.early_stopping(30, verbose=False)
            held_out = [(X.iloc[test], y[test])]
            models.append(model.fit(X.iloc[train], y[train], eval_set=held_out, callbacks=[stop]))
        return models


class ChimeraBoost(Peer):
    """Its defaults."""

    package = "chimeraboost"

    def fit_models(self, X, y):
        library = peer("chimeraboost")
        kind = library.ChimeraBoostClassifier if self.has_classes else library.ChimeraBoostRegressor
        positions = [X.columns.get_loc(name) for name in self.categories]
        return [kind(thread_count=1, random_state=0).fit(X, y, cat_features=positions or None)]


class EBM(Peer):
    """Its defaults, but for three outer bags."""

    package = "interpret-core"

    def fit_models(self, X, y):
        library = peer("interpret.glassbox")
        kind = (
            library.ExplainableBoostingClassifier
            if self.has_classes
            else library.ExplainableBoostingRegressor
        )
        types = ["nominal" if name in self.categories else "continuous" for name in X]
        return [kind(outer_bags=3, n_jobs=1, feature_types=types).fit(X, y)]
