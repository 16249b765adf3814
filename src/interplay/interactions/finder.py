"""`find_interactions`: which sets of columns act together, with statistics to publish."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from interplay.encoding.frame import read_frame
from interplay.encoding.inference import Categorical
from interplay.encoding.targets import read_weights
from interplay.interactions.models.baseline import Baseline
from interplay.interactions.models.cells import describe_cells
from interplay.interactions.models.nested import Verdict, nested_models
from interplay.interactions.ranking import Settings, rank_sets
from interplay.interactions.resampling import check_weights, null_minima
from interplay.interactions.results import Interaction, InteractionResult
from interplay.interactions.study import Columns, Study, Target
from interplay.runtime.arrays import Floats, Integers, TableLike, VectorLike
from interplay.runtime.blas import one_blas_thread
from interplay.runtime.budgets import Deadline
from interplay.runtime.errors import check_integer, require, warn
from interplay.runtime.seeds import read_seed
from interplay.runtime.threads import thread_count

MAX_ORDER = 10
_BASELINE_SHARE = 0.5  # Of a time limit. A scan can be cut short, but needs its whole null model.


def find_interactions(
    X: TableLike,
    y: VectorLike,
    *,
    order: int = 2,
    adjust: Iterable[str | int] | str | None = None,
    top: int = 20,
    permutations: int = 0,
    categorical: Categorical = "auto",
    sample_weight: VectorLike = None,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> InteractionResult:
    """Test sets of columns for an effect on y beyond that of all their smaller subsets.

    Classes get the likelihood ratio of nested logistic models, and a number the F test of nested
    linear ones. Where cells are thin or variances differ, a more cautious p-value is given.

    Parameters
    ----------
    X : array, frame or sparse matrix
        Categories and numbers. A set is tested on the rows that have all its columns.
    y : labels or numbers
        A number if it has fractions or over 20 whole values, and otherwise classes.
    order : int
        The columns in a set. Pairs and triples are scanned whole; a search proposes larger sets.
    adjust : list of names, optional
        Columns of X that are covariates: they are in every model, and in no set.
    top : int
        The most sets to give.
    permutations : int
        With 0, `p_adjusted` is Bonferroni's. Otherwise it comes from this many further scans, of
        targets drawn from a model without the interaction; that is less cautious where columns
        are correlated.
    categorical : "auto", "all", list or dict
        As for the estimators. Other columns are cut at quantiles.
    sample_weight : array or None
        Row frequencies.
    time_limit : float or None
        Seconds after which to give the best so far.
    n_jobs : int or None
        Threads; None is one and -1 is every core.
    random_state : int, RandomState or None
        Seeds the search and the drawn targets.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.integers(0, 3, (2000, 50))
    >>> y = X[:, 0] + X[:, 1] + (X[:, 7] == X[:, 30]) + rng.normal(size=2000)
    >>> found = find_interactions(X, y)
    >>> [each.columns for each in found.interactions if each.p_adjusted < 0.05], found.n_tested
    ([('x7', 'x30')], 1225)
    """
    deadline = Deadline.after(time_limit)
    check_settings(order, top, permutations)
    settings = Settings(int(order), int(top), thread_count(n_jobs), read_seed(random_state))
    frame = read_frame(X, settings.threads)
    name = getattr(y, "name", None)
    target = Target.read(y, frame.shape[0], name if isinstance(name, str) and name else "y")
    weights = read_weights(sample_weight, frame.shape[0])
    columns = Columns.read(
        frame, weights, order=order, categorical=categorical, threads=settings.threads
    )
    study = Study.of(*columns.split(adjust), target, weights, order=order)
    return investigate(study, settings, permutations, deadline)


def check_settings(order: int, top: int, permutations: int) -> None:
    """Refuse settings that make no sense, before any data is read."""
    check_integer("order", order, 2)
    require(
        order <= MAX_ORDER,
        f"order is {order}, and the limit is {MAX_ORDER}: larger tables are nearly empty. "
        "The coefficient search finds parities of any length.",
    )
    check_integer("top", top, 1)
    check_integer("permutations", permutations, 0)


def investigate(
    study: Study, settings: Settings, permutations: int, deadline: Deadline
) -> InteractionResult:
    """Do as `find_interactions` for data that is already read."""
    if permutations:
        check_weights(study)
    with one_blas_thread():
        baseline = Baseline.fit(study, deadline.share(_BASELINE_SHARE))
        ranking = rank_sets(study, baseline, settings, deadline)
        minima = np.empty(0)
        if permutations and not deadline.expired:
            minima = null_minima(study, settings, permutations, deadline)
        interactions = tuple(
            _describe(
                study, baseline, members, verdict, _adjusted(verdict, ranking.n_tested, minima)
            )
            for members, verdict in ranking.leaders
        )
    if len(minima) < permutations:
        warn(f"The time limit allowed {len(minima):,} of the {permutations:,} permutations.")
    if ranking.is_crowded:
        warn(
            "Many sets looked significant in the screen, and not all were tested exactly, so a "
            "stronger one may be missing. Raise top, or drop nearly identical columns."
        )
    return InteractionResult(
        interactions=interactions,
        n_tested=ranking.n_tested,
        complete=ranking.complete,
        order=settings.order,
        n_columns=len(study.candidates),
        covariates=tuple(column.name for column in study.covariates.columns),
        permutations=len(minima),
    )


def _adjusted(verdict: Verdict, n_tested: int, minima: Floats) -> float:
    if len(minima):
        share = (1 + np.count_nonzero(minima <= verdict.log_p)) / (1 + len(minima))
        return max(float(share), math.exp(verdict.log_p))
    return math.exp(min(0.0, verdict.log_p + math.log(n_tested)))


def _describe(
    study: Study, baseline: Baseline, members: Integers, verdict: Verdict, p_adjusted: float
) -> Interaction:
    models = nested_models(study, baseline, members)
    assert models is not None
    columns = [study.candidates.columns[index] for index in members]
    return Interaction(
        columns=tuple(column.name for column in columns),
        statistic=verdict.statistic,
        df=verdict.df,
        p_value=math.exp(verdict.log_p),
        p_adjusted=p_adjusted,
        test=verdict.test,
        df_residual=verdict.df_residual,
        n_rows=float(models.weights.sum()),
        cells=describe_cells(models, columns, study.target.name),
    )
