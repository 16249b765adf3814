"""A loan book with two planted interactions."""

import numpy as np
import pandas as pd
from scipy.special import expit


def loans(n_rows, seed):
    """Renting is a risk only with a large loan, and a business loan only for the young."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(19, 76, n_rows),
            "income": rng.lognormal(10.5, 0.5, n_rows).round(-2),
            "amount": rng.lognormal(9, 0.6, n_rows).round(-1),
            "housing": rng.choice(["owns", "rents", "family"], n_rows, p=[0.45, 0.4, 0.15]),
            "purpose": rng.choice(["car", "home", "study", "business"], n_rows),
        }
    )
    risk = (
        -2
        - 1.2 * (np.log(X.income) - 10.5)
        + 2.5 * ((X.housing == "rents") & (X.amount > 10_000))
        + 2.5 * ((X.purpose == "business") & (X.age < 35))
    )
    return X, np.where(rng.random(n_rows) < expit(risk), "default", "repaid")
