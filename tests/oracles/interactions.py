"""The screen's statistic and the exact tests, one table at a time and by the textbook."""

from itertools import combinations

import numpy as np


def indicators(codes):
    """Give a 0/1 column for each combination of the (columns, rows) codes that occurs."""
    cells = np.unique(codes, axis=1, return_inverse=True)[1]
    return np.eye(cells.max() + 1)[cells]


def nested_designs(codes, covariates=None):
    """Give the null design, with every margin but the highest, and the full one; both full rank."""
    fixed = [] if covariates is None else [covariates]
    subsets = combinations(range(len(codes)), len(codes) - 1)
    null = np.hstack([indicators(codes[list(subset)]) for subset in subsets] + fixed)
    return _basis(null), _basis(np.hstack([indicators(codes), *fixed]))


def _basis(design):
    vectors, sizes, _ = np.linalg.svd(design, full_matrices=False)
    return vectors[:, sizes > 1e-9 * sizes[0]] * np.sqrt(len(design))


def likelihood_ratio(codes, classes, covariates=None):
    """Give statsmodels' statistic and degrees of freedom for two or more classes."""
    import statsmodels.api as sm

    null, full = nested_designs(codes, covariates)
    if classes.max() == 1:
        fits = [sm.GLM(classes, X, sm.families.Binomial()).fit(tol=1e-10) for X in (null, full)]
    else:
        fits = [sm.MNLogit(classes, X).fit(disp=False) for X in (null, full)]
    return 2 * (fits[1].llf - fits[0].llf), (full.shape[1] - null.shape[1]) * classes.max()


def f_test(codes, numbers, covariates=None):
    """Give statsmodels' F, its p-value and the numerator's degrees of freedom."""
    import statsmodels.api as sm

    null, full = nested_designs(codes, covariates)
    return sm.OLS(numbers, full).fit().compare_f_test(sm.OLS(numbers, null).fit())


def interaction_squares(codes, numbers, weights):
    """Give the sum of squares that only the full model explains, and what it leaves."""
    root = np.sqrt(weights)
    null, full = (
        np.linalg.lstsq(X * root[:, None], numbers * root)[1][0] for X in nested_designs(codes)
    )
    return null - full, full
