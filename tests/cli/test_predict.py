import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from interplay import AnDEClassifier, load, save
from interplay.tables.source import text


def test_next_months_file_gives_the_same_predictions(run, fitted):
    looks_numeric = (fitted.code != "A1") & fitted.grade.str.isdigit()
    later = fitted[looks_numeric].drop(columns="churn").iloc[:, ::-1]
    later = later.assign(children=later.children * 1.0, grade=later.grade + ".0", extra="?")
    later.rename(columns=str.upper).to_csv("later.csv", index=False, sep=";", decimal=",")
    outcome = run("predict m later.csv")
    expected = run("predict m train.csv").probabilities[looks_numeric]
    np.testing.assert_array_equal(outcome.probabilities, expected)
    [note] = (line for line in outcome.err.splitlines() if line.startswith("note"))
    assert "'grade' (shifted by" in note  # The other grades were left out, and nothing is unknown.


def test_the_output_has_kept_columns_as_typed_then_the_answers(run, fitted):
    Path("new.csv").write_text("id,code,grade,children,income\n0042,007,3,3,8000.50\n")
    header, row = run("predict m new.csv --keep id --keep income").rows
    assert header == ["id", "income", "prediction", "p_no", "p_yes"]
    assert row[:3] == ["0042", "8000.50", "yes"]
    run("predict m new.csv --keep id -o out.parquet")
    assert pd.read_parquet("out.parquet").iloc[0].tolist() == ["0042", "yes", *map(float, row[3:])]


def test_a_needed_column_is_named(run, fitted):
    fitted.rename(columns={"income": "incomes"}).to_csv("new.csv", index=False)
    run("predict m new.csv", refusal="no column 'income'. Did you mean 'incomes'?")


def test_a_value_that_nearly_matches_is_pointed_out(run, fitted):
    Path("new.csv").write_text("code,grade,children,income\na1,x,1,2000\n")
    assert "'a1', which is not the 'A1' of the model" in run("predict m new.csv").err


@pytest.mark.parametrize("output", ["", "-o out.csv"])
def test_a_late_fault_leaves_no_half_result(run, fitted, monkeypatch, output):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1000)
    Path("new.csv").write_text(Path("train.csv").read_text() + "7,x,1,lots,no\n")
    run(f"predict m new.csv {output}", refusal="line 402: 'lots' in column 'income'")
    assert sorted(path.name for path in Path().iterdir()) == ["m", "new.csv", "train.csv"]


def test_batches_neither_change_the_answers_nor_repeat_a_note(run, fitted, monkeypatch):
    fitted.assign(grade="new").to_csv("new.csv", index=False)
    whole = run("predict m new.csv")
    monkeypatch.setattr(text, "BLOCK_BYTES", 1000)
    batched = run("predict m new.csv")
    np.testing.assert_allclose(batched.probabilities, whole.probabilities, atol=1e-6)
    assert batched.err.count("not seen in training") == 1


@pytest.mark.parametrize("output", ["train.csv", "m"])
def test_an_input_is_never_overwritten(run, fitted, output):
    run(f"predict m train.csv -o {output}", refusal="also an input")


def test_labels_come_back_as_typed_but_cannot_run(run):
    Path("t.csv").write_text("x,y\na,=1+1\nb,+\nc,-\nd,-5\ne,True\n")
    run("fit t.csv -t y --model ande -o m")
    assert [row[0] for row in run("predict m t.csv").rows[1:]] == ["'=1+1", "+", "-", "-5", "True"]
    assert run("predict m t.csv --raw-text").rows[1][0] == "=1+1"


def test_markers_and_date_order_carry_over_from_training(run):
    Path("t.csv").write_text("day,a,y\n" + "20/02/2025,NA,early\n20/03/2025,b,late\n" * 20)
    run("fit t.csv -t y --model ande --missing NA -o m")
    Path("new.csv").write_text("day,a\n01/04/2025,NA\n")
    outcome = run("predict m new.csv")
    assert outcome.rows[1][0] == "late"
    assert "day first, as in training" in outcome.err
    assert "not seen" not in outcome.err


def test_without_a_header_the_target_may_be_absent_from_any_position(run, customers):
    moved = customers[["churn", "code", "children", "income"]]
    moved.to_csv("t.data", index=False, header=False)
    moved.iloc[:, 1:].to_csv("new.data", index=False, header=False)
    moved.iloc[:, 2:].to_csv("short.data", index=False, header=False)
    run("fit t.data -t column_1 --model ande -o m")
    assert run("predict m new.data").out == run("predict m t.data").out
    run("predict m short.data", refusal="needs the 4 columns of training")


def test_a_model_saved_from_python_reads_files_by_its_schema(run, customers):
    X = customers.drop(columns="churn").assign(ok=customers.children > 1, mark="?")
    X.loc[customers.churn == "yes", "mark"] = "!"
    save(model := AnDEClassifier().fit(X, customers.churn), "m")
    X.to_csv("new.csv", index=False)
    np.testing.assert_allclose(run("predict m new.csv").probabilities, model.predict_proba(X))


def test_swapped_arguments_are_refused(run, fitted):
    run("predict train.csv m", refusal="train.csv is not an interplay model file")


@pytest.mark.parametrize(("false", "true"), [("false", "true"), ("FALSE", "TRUE")])
def test_boolean_labels_are_booleans_in_python_and_come_back_as_typed(run, customers, false, true):
    X, y = customers.drop(columns="churn"), customers.churn == "yes"
    X.assign(churn=np.where(y, true, false)).to_csv("t.csv", index=False)
    run("fit t.csv -t churn -n 1 -o m")
    assert load("m").score(X, y) > 0.8
    header, *rows = run("predict m t.csv --cost True:False=1 --reasons 1").rows
    assert header[1:3] == [f"p_{false}", f"p_{true}"]
    assert [row[0] for row in rows] == np.where(load("m").predict(X), true, false).tolist()


def test_a_boolean_label_that_the_first_rows_lack_is_spelt_like_the_other(run):
    pd.DataFrame({"x": ["a", "b"] * 20, "y": ["TRUE", "FALSE"] * 20}).to_csv("all.csv", index=False)
    pd.DataFrame({"x": ["a", "b"] * 20, "y": "FALSE"}).to_csv("part.csv", index=False)
    run("fit all.csv -t y -n 1 -o all")
    run("fit part.csv -t y -n 1 --schema all -o part")
    run("merge part all -o m")
    assert run("predict m all.csv").rows[0] == ["prediction", "p_FALSE", "p_TRUE"]


def test_typed_columns_are_written_as_people_read_them(run, customers):
    typed = {"took": pd.Timedelta(seconds=90.5), "at": datetime.time(9, 30)}
    customers.assign(churn=customers.churn == "yes", **typed).to_parquet("t.parquet")
    run("fit t.parquet -t churn -n 1 -o m")
    header, row, *_ = run("predict m t.parquet --keep took --keep at").rows
    assert row[:2] == ["90.5", "09:30:00"]
    assert f"p_{row[2]}" in header


@pytest.mark.parametrize("kind", ["csv", "parquet", "xlsx"])
def test_times_of_day_are_ordered(run, kind):
    times = pd.Series(pd.date_range("2024-01-01 06:00", periods=40, freq="20min"))
    frame = pd.DataFrame({"at": times.dt.time, "busy": np.where(times.dt.hour < 12, "no", "yes")})
    getattr(frame, "to_excel" if kind == "xlsx" else f"to_{kind}")(f"t.{kind}", index=False)
    assert "time, 2 bins cut at 11:50:00" in run(f"fit t.{kind} -t busy -n 0 -o m").out
    Path("new.csv").write_text("id,at\n1,9:05 AM\n2,1:05 PM\n")
    assert [row[0] for row in run("predict m new.csv").rows[1:]] == ["no", "yes"]
    Path("new.csv").write_text("at\n2024-01-01\n")
    run("predict m new.csv", refusal="is not a time of day")
