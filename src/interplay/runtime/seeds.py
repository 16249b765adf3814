"""Seeds for the random choices of a fit."""

from typing import Any

import numpy as np

from interplay.runtime.errors import InputError


def read_seed(random_state: Any) -> int:
    """Turn scikit-learn's kinds of `random_state` into one seed."""
    if isinstance(random_state, int | np.integer) and random_state >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    from sklearn.utils import check_random_state  # Slow to import, and seldom needed.

    try:
        return int(check_random_state(random_state).randint(2**31))
    except ValueError:
        raise InputError(
            f"random_state must be None, a generator or an integer from 0; got {random_state!r}."
        ) from None
