"""Judge any scikit-learn estimator: held-out scores, bias and variance, and significance."""

from typing import TYPE_CHECKING

from interplay.runtime.lazy import lazy_names

_HOMES = {
    "BiasVariance": "decomposition",
    "Drift": "shift",
    "Evaluation": "validation",
    "WinDrawLoss": "comparison",
    "bias_variance": "decomposition",
    "decide": "costs",
    "drift": "shift",
    "evaluate": "validation",
    "paired_permutation_test": "comparison",
    "rmse": "metrics",
    "win_draw_loss": "comparison",
    "zero_one_loss": "metrics",
}

if TYPE_CHECKING:
    from interplay.evaluation.comparison import WinDrawLoss as WinDrawLoss
    from interplay.evaluation.comparison import paired_permutation_test as paired_permutation_test
    from interplay.evaluation.comparison import win_draw_loss as win_draw_loss
    from interplay.evaluation.costs import decide as decide
    from interplay.evaluation.decomposition import BiasVariance as BiasVariance
    from interplay.evaluation.decomposition import bias_variance as bias_variance
    from interplay.evaluation.metrics import rmse as rmse
    from interplay.evaluation.metrics import zero_one_loss as zero_one_loss
    from interplay.evaluation.shift import Drift as Drift
    from interplay.evaluation.shift import drift as drift
    from interplay.evaluation.validation import Evaluation as Evaluation
    from interplay.evaluation.validation import evaluate as evaluate
else:
    __all__ = sorted(_HOMES)
    __getattr__ = lazy_names(__name__, _HOMES)
