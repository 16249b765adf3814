"""Logarithms of tail probabilities, so that p-values too small for a float still have an order."""

import math

from scipy import special

_SMALLEST = 1e-290


def chi2_tail(statistic: float, df: float) -> float:
    """Give the log of a chi-squared p-value.

    >>> round(math.exp(chi2_tail(3.841, 1)), 4), round(chi2_tail(4000, 2))
    (0.05, -2000)
    """
    if (tail := special.chdtrc(df, max(statistic, 0))) > _SMALLEST:
        return math.log(tail)
    half, shape = statistic / 2, df / 2
    return shape * math.log(half) - half - math.lgamma(shape) - math.log(half - shape + 1)


def f_tail(statistic: float, df: float, df_residual: float) -> float:
    """Give the log of an F test's p-value."""
    if (tail := special.fdtrc(df, df_residual, max(statistic, 0))) > _SMALLEST:
        return math.log(tail)
    left, a, b = df_residual / (df_residual + df * statistic), df_residual / 2, df / 2
    scale = math.log(a) + float(special.betaln(a, b))
    return a * math.log(left) + (b - 1) * math.log1p(-left) - scale
