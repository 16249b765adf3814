"""A made-up loan book, for the examples. Run alone, it writes loans.csv and applicants.csv."""

import numpy as np
import pyarrow as pa
import pyarrow.csv
from scipy.special import expit


def loans(n_rows, seed=0, risky_purpose="business"):
    """Give a table of mixed types with gaps, in which renting is a risk only with a large loan."""
    rng = np.random.default_rng(seed)
    age = rng.integers(19, 75, n_rows)
    income = rng.lognormal(10.6, 0.45, n_rows).round(-2)
    amount = rng.lognormal(9.2, 0.7, n_rows).round(-2)
    late = rng.poisson(0.5, n_rows).clip(max=4)
    housing = rng.choice(["owns", "rents", "family"], n_rows, p=[0.45, 0.4, 0.15])
    purpose = rng.choice(["car", "home", "study", "business"], n_rows)
    risk = (
        -3.2
        + 0.9 * late
        + 1.3 * (age < 27)
        - 1.5 * np.log(income / 40_000)
        + 3.0 * ((housing == "rents") & (amount > 12_000))
        + 2.5 * ((purpose == risky_purpose) & (housing != "rents"))
    )
    return pa.table(
        {
            "age": age,
            "income": pa.array(income, mask=rng.random(n_rows) < 0.05),
            "amount": amount,
            "late_payments": late,
            "housing": housing,
            "purpose": purpose,
            "outcome": np.where(rng.random(n_rows) < expit(risk), "default", "repaid"),
        }
    )


def split(table):
    """Part the inputs from the target."""
    return table.drop_columns("outcome"), table["outcome"]


if __name__ == "__main__":
    pyarrow.csv.write_csv(loans(10_000), "loans.csv")
    pyarrow.csv.write_csv(split(loans(3, seed=1))[0], "applicants.csv")
    print("Wrote loans.csv and applicants.csv")
