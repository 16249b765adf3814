"""The commands and options that judge a model or give its reasons."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from interplay import InterplayClassifier, explain, load
from interplay.evaluation import evaluate


@pytest.fixture
def X(run, customers):
    """The inputs, with the default model of them saved as m."""
    run("fit train.csv --target churn -o m")
    return customers.drop(columns="churn")


def test_the_default_model_is_the_one_that_python_fits(run, customers, X):
    expected = InterplayClassifier().fit(X, customers.churn).predict_proba(X)
    np.testing.assert_allclose(run("predict m train.csv").probabilities, expected, atol=1e-6)


def test_reasons_are_those_of_explain(run, X):
    header, *rows = run("predict m train.csv --reasons 2").rows
    assert header == ["prediction", "p_no", "p_yes", "reason_1", "reason_2"]
    assert [row[3:] for row in rows] == [
        [f"{cell} ({size:+.2f})" for cell, size in row] for row in explain(load("m"), X).reasons(2)
    ]


def test_a_cost_moves_the_threshold(run, X):
    outcome = run("predict m train.csv --cost yes:no=9")
    says_yes = [row[0] == "yes" for row in outcome.rows[1:]]
    assert says_yes == (outcome.probabilities[:, 1] > 0.1).tolist()
    assert says_yes != (outcome.probabilities[:, 1] > 0.5).tolist()


@pytest.mark.parametrize("cost", ["yes=9", "yes:maybe=9", "yes:no=much", "yes:no=nan"])
def test_a_malformed_cost_is_refused(run, fitted, cost):
    run(f"predict m train.csv --cost {cost}", refusal="cost")


def test_show_ranks_the_columns(run, X):
    columns = json.loads(run("show m --json").out)["columns"]
    assert columns[0]["name"] == "income"
    assert [c["strength"] for c in columns] == sorted(c["strength"] for c in columns)[::-1]
    assert len(run("show m").out.splitlines()) <= 40


def test_evaluate_gives_the_scores_of_python(run, customers):
    found = json.loads(run("evaluate train.csv -t churn --folds 3 --json").out)
    expected = evaluate(
        InterplayClassifier(), customers.drop(columns="churn"), customers.churn, folds=3
    )
    assert list(found["scores"]) == ["InterplayClassifier", "base rate", "logistic regression"]
    for name, scores in expected.scores.items():
        assert found["scores"][name] == pytest.approx(scores)


def test_evaluate_splits_by_time_or_by_group(run, customers):
    assert "earliest 320 rows, tested on 80" in run("evaluate train.csv -t churn --time income").out
    assert "each group within one fold" in run("evaluate train.csv -t churn --group grade").out
    run("evaluate train.csv -t churn --time income --group grade", refusal="not both")


def test_evaluate_warns_when_the_model_loses(run, customers):
    customers.assign(churn=np.random.default_rng(1).permutation(customers.churn)).to_csv(
        "noise.csv", index=False
    )
    assert "loses to base rate" in run("evaluate noise.csv -t churn -n 3").err


def test_a_report_says_when_it_scores_the_training_data(run, customers, X):
    assert "training data" in run("report m train.csv -o seen.html").err
    customers.assign(income=customers.income + 300).to_csv("later.csv", index=False)
    assert "training data" not in run("report m later.csv -o new.html").err
    assert "Predicting churn in later.csv" in Path("new.html").read_text()


def test_a_report_needs_its_extra_and_spares_its_inputs(run, fitted, monkeypatch):
    run("report m train.csv -o train.csv", refusal="also an input")
    monkeypatch.setitem(sys.modules, "jinja2", None)
    run("report m train.csv -o r.html", refusal="interplay[plot]")


@pytest.mark.parametrize("target", ["churn", "income"])
def test_an_identifier_is_left_out_and_not_needed_later(run, customers, target):
    customers.assign(who=[f"c{i}" for i in range(400)]).to_csv("named.csv", index=False)
    assert "Left out as identifiers: who" in run(f"fit named.csv -t {target} -o m").out
    assert run("predict m train.csv").out == run("predict m named.csv").out


def test_the_intercept_is_shown_with_the_terms(run, customers):
    run("fit train.csv -t income --set max_terms=2 -o m")
    run("report m train.csv -o r.html")
    intercept = f"{load('m').intercept_[0]:+.0f}"
    assert [intercept, "100.0%", "(intercept)"] in map(str.split, run("show m").out.splitlines())
    assert intercept in Path("r.html").read_text()


@pytest.mark.parametrize("setting", ["max_terms=2", "max_order=3"])
def test_a_setting_of_the_small_regressor_chooses_it(run, customers, setting):
    assert "--model spectral" in run(f"fit train.csv -t income --set {setting} -o m").err
    assert type(load("m")).__name__ == "SpectralRegressor"


def test_a_report_takes_a_class_costs_and_a_column_that_the_model_lacks(run, customers, X):
    customers.assign(branch=["north", "南"] * 200).to_csv("later.csv", index=False)
    run("report m later.csv --positive no --cost yes:no=3 --by branch -o r.html")
    page = Path("r.html").read_text("utf-8")
    for part in ("log-odds of no", "least expected cost: above 75.0%", "Scores by branch", "南"):
        assert part in page
    run("report m later.csv --positive maybe -o r.html", refusal="one of no, yes")
    run("report m later.csv --by brunch -o r.html", refusal="Did you mean 'branch'")
    run("report m later.csv --by churn -o r.html", refusal="other than the target")


def test_show_names_the_parts_and_the_derived_inputs(run):
    rng = np.random.default_rng(0)
    loans = pd.DataFrame(rng.lognormal(size=(2000, 3)), columns=["debt", "income", "age"])
    loans.assign(late=loans.debt > loans.income).to_csv("loans.csv", index=False)
    run("fit loans.csv -t late -o m")
    shown = run("show m").out
    assert "oblivious trees of depth" in shown
    assert re.search(r"also split on .*(debt . .*income|income . .*debt)", shown)
