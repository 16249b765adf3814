"""`recover_spectrum`: spend a budget of queries on a function, and fit its large coefficients."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from interplay.runtime.arrays import Booleans, Floats, Integers, VectorLike
from interplay.runtime.blas import one_blas_thread
from interplay.runtime.errors import InputError, check_integer, listing, require
from interplay.runtime.progress import Progress
from interplay.runtime.seeds import read_seed
from interplay.runtime.threads import spans
from interplay.spectral.queries.hashing import plan_hashes, random_masks
from interplay.spectral.queries.pursuit import ROUNDING, Pursuit
from interplay.spectral.queries.selection import log_prior_by_order, significant
from interplay.spectral.queries.spectrum import Spectrum
from interplay.spectral.search.problem import Inputs
from interplay.spectral.terms import Term
from interplay.spectral.walsh import walsh_transform

Function = Callable[[Integers], VectorLike]

_MIN_HELD_OUT = 10
_HELD_OUT_FRACTION, _MAX_HELD_OUT = 0.1, 1000  # A thousand measure the fit to a twentieth.
_MAX_CELLS = 2**30  # Of all the masks together, which are kept at a byte each.
_BATCH_ROWS = 1024  # Enough to spread the cost of a call, and few enough for a large model.


def recover_spectrum(
    function: Function, n_inputs: int, *, queries: int, random_state: Any = 0
) -> Spectrum:
    """Find the large XOR coefficients, of any order, of a function that can be queried.

    Parameters
    ----------
    function : callable
        Takes a (rows, n_inputs) integer array of 0 and 1, and gives one number for each row, which
        may be noisy. It is called with at most 1,024 rows at a time.
    n_inputs : int
        The length of a mask.
    queries : int
        The rows to ask about in all, from 20. A tenth of them, up to 1,000, only measure the fit.
        Some 4 * n_inputs for each term are enough to find terms that have no pattern at all.
    random_state : int, RandomState or None
        Seeds the masks.

    Returns
    -------
    Spectrum
        With `terms`, `intercept`, `r2`, `predict(masks)` and `shapley(order)`.

    Examples
    --------
    >>> def function(masks):
    ...     return 3 * masks[:, 4] + (-1) ** masks[:, 10:50:8].sum(axis=1)
    >>> recover_spectrum(function, 50, queries=1000)
    +1.5  (intercept)
    -1.5  x4
    +1  x10 XOR x18 XOR x26 XOR x34 XOR x42
    R2 on held-out queries: 1.000
    """
    require(callable(function), f"function must be callable; got {type(function).__name__}.")
    check_integer("n_inputs", n_inputs, 1)
    check_integer("queries", queries, 2 * _MIN_HELD_OUT)
    n_inputs, queries = int(n_inputs), int(queries)
    require(
        n_inputs * queries <= _MAX_CELLS,
        f"queries times n_inputs must be at most {_MAX_CELLS:,}; got {n_inputs * queries:,}.",
    )
    rng = np.random.default_rng(read_seed(random_state))

    n_held = int(np.clip(_HELD_OUT_FRACTION * queries, _MIN_HELD_OUT, _MAX_HELD_OUT))
    n_spare = queries - 2 ** min(n_inputs, 64)
    if is_exhaustive := n_spare >= 2 * _MIN_HELD_OUT:
        n_held, hashes = min(n_held, n_spare // 2), []
        chosen = [_every_mask(queries - n_held, n_inputs)]
    else:
        hashes = plan_hashes(queries - n_held, n_inputs)
        chosen = [hash_.draw(n_inputs, rng) for hash_ in hashes]
    masks = np.vstack([*chosen, random_masks(queries - sum(map(len, chosen)), n_inputs, rng)])
    values = _ask(function, masks)

    centre, scale = _centre_and_scale(values[:-n_held])
    standard = (values - centre) / scale
    if is_exhaustive:
        sets, coefficients = _transform_whole(standard[:-n_held], n_inputs)
    else:
        with one_blas_thread():
            fit = Pursuit(masks[:-n_held], standard[:-n_held], hashes).run()
        sets, coefficients = fit.sets, fit.coefficients
    terms = _terms(sets[1:], scale * coefficients[1:])
    spectrum = Spectrum(terms, float(centre + scale * coefficients[0]), math.nan, n_inputs)
    predicted = (spectrum.predict(masks[-n_held:]) - centre) / scale
    return replace(spectrum, r2=_r2(standard[-n_held:], predicted))


def _ask(function: Function, masks: Booleans) -> Floats:
    """Call the function on copies of the masks, and stop at the first batch that is unusable."""
    values = np.empty(len(masks))
    with Progress("querying", len(masks)) as progress:
        for rows in spans(len(masks), _BATCH_ROWS):
            values[rows] = _read_answer(function(masks[rows].astype(np.int64)), masks[rows])
            progress.advance(len(masks[rows]))
    return values


def _read_answer(answer: VectorLike, masks: Booleans) -> Floats:
    wanted = "function must return one real number for each row"
    try:
        cells = np.asarray(answer)
        values = cells.astype(
            np.float64, casting="unsafe" if cells.dtype == object else "same_kind"
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{wanted}: {error}") from None
    require(answer is not None, f"{wanted}; got None.")
    require(
        values.shape in ((len(masks),), (len(masks), 1)),
        f"{wanted}; got shape {values.shape} for {len(masks)} rows.",
    )
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        present = listing(np.flatnonzero(masks[bad[0]])) or "none"
        raise InputError(
            f"function returned NaN or infinity for {len(bad)} of {len(masks)} masks. "
            f"The inputs present in the first: {present}."
        )
    return values.ravel()


def _centre_and_scale(values: Floats) -> tuple[float, float]:
    """Give the median and the standard deviation, with no overflow; a constant has scale 1."""
    centre = float(np.median(values))
    largest = float(np.abs(values - centre).max())
    return centre, largest * float(np.std((values - centre) / largest)) if largest else 1.0


def _every_mask(n_masks: int, n_inputs: int) -> Booleans:
    """Count in binary, starting again once every mask has had its turn."""
    return np.asarray(np.arange(n_masks)[:, None] >> np.arange(n_inputs) & 1, bool)


def _transform_whole(values: Floats, n_inputs: int) -> tuple[list[Inputs], Floats]:
    """Give the constant and the significant terms for `_every_mask`; its repeats show the noise."""
    cells = np.arange(len(values)) % 2**n_inputs
    counts = np.bincount(cells)
    means = np.bincount(cells, values) / counts
    noise = np.sum((values - means[cells]) ** 2) / (len(values) - len(means))
    error = math.sqrt(max(noise, ROUNDING**2) * np.mean(1 / counts) / len(means))
    coefficients = walsh_transform(means)
    orders = np.bitwise_count(np.arange(1, len(means))).astype(np.int64)
    is_kept = significant(coefficients[1:] / error, log_prior_by_order(orders, n_inputs))
    kept = np.flatnonzero(np.append(True, is_kept)).tolist()
    sets = [tuple(i for i in range(n_inputs) if index >> i & 1) for index in kept]
    return sets, coefficients[kept]


def _terms(sets: list[Inputs], coefficients: Floats) -> tuple[Term, ...]:
    terms = [
        Term(
            "xor",
            members,
            coefficient=coefficient,
            columns=members,
            conditions=tuple(f"x{index}" for index in members),
            support=0.5,
        )
        for members, coefficient in zip(sets, coefficients.tolist(), strict=True)
    ]
    return tuple(sorted(terms, key=lambda term: (-abs(term.coefficient), term.inputs)))


def _r2(values: Floats, predicted: Floats) -> float:
    """Give the fraction of variance explained; constant values are explained whole, or not."""
    error, variance = float(np.mean((values - predicted) ** 2)), float(values.var())
    return 1 - error / variance if variance > ROUNDING**2 else float(error <= ROUNDING**2)
