"""Judge any scikit-learn estimator: held-out scores, bias and variance, and significance."""

from interplay.evaluation.comparison import WinDrawLoss, paired_permutation_test, win_draw_loss
from interplay.evaluation.costs import decide
from interplay.evaluation.decomposition import BiasVariance, bias_variance
from interplay.evaluation.metrics import rmse, zero_one_loss
from interplay.evaluation.validation import Evaluation, evaluate

__all__ = [
    "BiasVariance",
    "Evaluation",
    "WinDrawLoss",
    "bias_variance",
    "decide",
    "evaluate",
    "paired_permutation_test",
    "rmse",
    "win_draw_loss",
    "zero_one_loss",
]
