from pathlib import Path

import numpy as np
import pytest

from interplay import load


@pytest.fixture
def halves(run, fitted):
    """Shards that each lack a class and a category, and have the bins of m."""
    is_first = (fitted.churn == "no") & (fitted.code != "A1")
    for name, rows in (("a", fitted[is_first]), ("b", fitted[~is_first])):
        rows.to_csv(f"{name}.csv", index=False)
        run(f"fit {name}.csv -t churn --schema m -o {name}")


def assert_same(run, first, second):
    answers = [run(f"predict {model} train.csv").probabilities for model in (first, second)]
    np.testing.assert_array_equal(*answers)


def test_update_equals_one_fit(run, halves):
    run("update a b.csv")
    assert_same(run, "a", "m")


def test_merge_equals_one_fit(run, halves):
    run("merge a b -o sum")
    assert_same(run, "sum", "m")


def test_forget_equals_a_fit_without_the_rows(run, halves):
    run("forget m a.csv -o less")
    assert_same(run, "less", "b")
    assert load("m").class_count_.sum() == 400


def test_new_classes_and_categories_may_arrive(run, fitted):
    Path("new.csv").write_text("churn,code,grade,children,income\nmaybe,B2,x,9,10\n")
    run("update m new.csv")
    assert load("m").classes_.tolist() == ["maybe", "no", "yes"]
    assert load("m").schema_.columns[0].values[-1] == "B2"


def test_forgetting_rows_never_counted_changes_nothing(run, halves):
    before = Path("a").read_bytes()
    run("forget a train.csv", refusal="counted")
    assert Path("a").read_bytes() == before


def test_merge_refuses_what_would_be_wrong(run, halves):
    run("fit b.csv -t churn --model ande -o own")
    run("merge m own -o sum", refusal="'income'. Fit own with --schema m")
    run("merge a a -o sum", refusal="listed twice")
    assert not Path("sum").exists()


@pytest.mark.parametrize("command", ["update s train.csv", "forget s train.csv", "merge s m -o t"])
@pytest.mark.parametrize("model", ["auto", "spectral"])
def test_a_model_that_is_not_counts_is_refused(run, fitted, model, command):
    run(f"fit train.csv -t churn --model {model} -o s")
    run(command, refusal="--model ande")


def test_update_names_what_is_new(run, fitted):
    assert "New" not in run("update m train.csv").err
    fitted.assign(churn=fitted.churn.str[0], code="B2").to_csv("t.csv", index=False)
    notes = run("update m t.csv").err
    assert "New classes: 'n', 'y'." in notes
    assert "New categories in 'code' ('B2')." in notes


def test_a_default_model_lends_the_bins_that_it_counts_with(run, customers):
    run("fit train.csv -t churn -o default")
    run("fit train.csv -t churn --schema default -o m")
    fine, lent = (load(name).schema_.columns[-1] for name in ("default", "m"))
    assert 1 < lent.n_values < 6 < fine.n_values
