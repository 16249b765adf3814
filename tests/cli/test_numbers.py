import io
import json

import numpy as np
import pandas as pd
import pytest

from interplay import InterplayRegressor, load


def frame(outcome):
    return pd.read_csv(io.StringIO(outcome.out))


def test_a_numeric_target_gets_the_default_regressor_and_its_intervals(run, customers):
    summary = json.loads(run("fit train.csv --target income -o m --json").out)
    assert summary["model"] == "InterplayRegressor"
    assert isinstance(load("m"), InterplayRegressor)
    scored = frame(run("predict m train.csv --interval 0.8 --reasons 1"))
    assert list(scored) == ["prediction", "lower", "upper", "reason_1"]
    assert customers.income.between(scored.lower, scored.upper).mean() == pytest.approx(
        0.8, abs=0.08
    )
    run("predict m train.csv --interval 80", refusal="between 0 and 1")


def test_other_models_have_no_intervals(run, customers):
    assert "SpectralRegressor" in run("fit train.csv --target income --model spectral -o m").out
    run("predict m train.csv --interval 0.9", refusal="Only the default model for a number")


def test_flags_constrain_the_shape(run, customers):
    run("fit train.csv --target churn --max-order 1 --increasing Income --decreasing children -o m")
    assert (load("m").max_order, load("m").monotone) == (1, {"income": 1, "children": -1})
    said = "The probability of yes never falls with income, and never rises with children."
    assert said in run("show m").out
    customers.iloc[[0] * 4].assign(children=range(4)).to_csv("new.csv", index=False)
    assert (np.diff(frame(run("predict m new.csv")).p_yes) <= 0).all()
    run("fit train.csv --target churn --increasing code", refusal="'code' holds categories")
    run("fit train.csv -t churn --increasing income --decreasing income", refusal="cannot be both")
    run("fit train.csv -t churn --model ande --increasing income", refusal="does not apply")
