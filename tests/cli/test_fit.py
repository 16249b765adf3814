import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from interplay import AnDEClassifier, load


def test_the_model_is_the_one_that_python_fits(run, customers):
    run("fit train.csv --target churn --model ande -n 2 --set m=0.5 -o m")
    X = customers.drop(columns="churn")
    expected = AnDEClassifier(2, m=0.5).fit(X, customers.churn).predict_proba(X)
    np.testing.assert_allclose(run("predict m train.csv").probabilities, expected, atol=1e-6)


def test_it_says_what_it_detected_and_how_it_treated_each_column(run, customers):
    outcome = run("fit train.csv -t churn --model ande -o m --ignore grade")
    assert "train.csv: 400 rows, 5 columns (comma-separated, UTF-8, header)" in outcome.err
    treatments = dict(line.split(None, 1) for line in outcome.out.splitlines()[3:])
    assert list(treatments) == ["code", "children", "income"]
    assert treatments["children"] == "4 categories: 0, 1, 2, 3"
    assert treatments["income"].startswith("number")
    assert all(treatment in run("show m").out for treatment in treatments.values())
    assert json.loads(run("show m --json").out)["classes"] == ["no", "yes"]


def test_types_can_be_declared(run, customers):
    run("fit train.csv -t churn --model ande --numeric children --categorical income -o m")
    _, _, children, income = load("m").schema_.columns
    assert hasattr(children, "edges")
    assert income.n_values == customers.income.nunique()


def test_weights_count_as_repeats_from_a_column_or_from_arff(run):
    header = "@relation r\n@attribute a {p,q}\n@attribute y {no,yes}\n@data\n"
    Path("w.arff").write_text(header + "p,no,{3}\nq,yes\n")
    Path("w.csv").write_text("a,w,y\np,3,no\nq,1,yes\n")
    for source in ("w.arff", "w.csv --weight w"):
        run(f"fit {source} -t y --model ande -o m")
        assert load("m").class_count_.tolist() == [3, 1]
    Path("w.csv").write_text("a,w,y\np,3,no\nq,-1,yes\n")
    run("fit w.csv -t y --weight w", refusal="line 3: the weight in column 'w' is -1")


def test_rows_without_a_label_are_skipped_and_leave_no_trace(run, fitted):
    Path("more.csv").write_text(Path("train.csv").read_text() + "new,x,1,5.5,\nnew,x,1,5.5,?\n")
    assert "Skipped 2 rows with no 'churn'" in run("fit more.csv -t churn --model ande -o m2").err
    assert load("m2").schema_ == load("m").schema_


def test_a_quantity_is_regressed_on(run, customers):
    assert "SpectralRegressor" in run("fit train.csv -t income --set max_terms=3 -o m").out
    rows = run("predict m train.csv").rows
    assert rows[0] == ["prediction"]
    assert np.corrcoef(np.array(rows[1:], float).ravel(), customers.income)[0, 1] > 0.4


@pytest.mark.parametrize(
    ("arguments", "refusal"),
    [
        ("train.csv -t chrun", "no column 'chrun'. Did you mean 'churn'?"),
        ("train.csv -t churn --ignore incom", "Did you mean 'income'?"),
        ("absent.csv -t churn", "no file 'absent.csv'"),
        ("train.csv", "Missing option '--target'"),
        ("train.csv -t income --model ande", "holds fractions"),
        ("train.csv -t churn -o train.csv", "also an input"),
        ("train.csv -t churn -o nowhere/m", "no folder nowhere"),
        ("train.csv -t churn --model spectral -n 2", "-n does not apply"),
        ("train.csv -t churn -n 1 --set smoothing=add", "smoothing must be one of"),
        ("train.csv -t churn --numeric code", "in column 'code' is not a number"),
        ("train.csv -t churn --workers 1 --scheduler tcp://127.0.0.1:1", "not both"),
    ],
)
def test_a_mistake_gets_one_line(run, customers, arguments, refusal):
    run(f"fit {arguments}", refusal=refusal)
    assert [path.name for path in Path().iterdir()] == ["train.csv"]


@pytest.mark.parametrize(
    ("labels", "refusal"),
    [
        (["a"] * 30, "Column 'y' has only the value 'a'"),
        ([f"user{i}" for i in range(30)], "Column 'y' looks like an identifier"),
        (range(100, 130), "Column 'y' looks like an identifier"),
        ([f"k{i // 3}" for i in range(30_003)], "the limit is 10,000 classes"),
        ([], "has no rows"),
    ],
)
def test_a_useless_target_is_named(run, labels, refusal):
    Path("t.csv").write_text("x,y\n" + "".join(f"1,{label}\n" for label in labels))
    run("fit t.csv -t y", refusal=refusal)


def test_a_class_that_the_sample_misses_still_counts(run):
    Path("t.csv").write_text("x,y\n" + "a,usual\n" * 2000)
    run("fit t.csv -t y -n 1 --sample-rows 10", refusal="only the value 'usual'")
    Path("t.csv").write_text("x,y\n" + "a,usual\n" * 2000 + "b,rare\n")
    assert "2 classes: rare, usual" in run("fit t.csv -t y -n 1 --sample-rows 10").out


def test_names_and_values_cannot_act_on_the_terminal(run):
    Path("t.csv").write_text("<script>[red]\x1b[2J,y\n\x1b]0;x\x07,a\nb,b\n")
    outcome = run("fit t.csv -t y --model ande")
    assert r"<script>[red]\x1b[2J" in outcome.out
    assert "\x1b" not in outcome.out + outcome.err


def test_a_missing_extra_gets_the_install_command(run, customers, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    run("fit train.csv -t churn --workers 2", refusal="pip install 'interplay[dask]'")


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "interplay", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "pyarrow", "sklearn", "pandas", "dask"}


def test_adult(run, shared):
    data = shared / "data" / "uci" / "adult.arff.gz"
    run("fit --target class --model ande -n 2 -o m", data)
    rows = run("predict m --keep class", data).rows[1:]
    assert np.mean([truth == guess for truth, guess, *_ in rows]) > 0.85


def test_whole_numbers_are_classes_only_if_they_recur(run, customers):
    customers[:15].assign(weight=range(115, 160, 3)).to_csv("few.csv", index=False)
    assert "InterplayRegressor" in run("fit few.csv -t weight").out
    customers.assign(stars=customers.index % 7).to_csv("t.csv", index=False)
    assert "read as 7 classes. To predict a number" in run("fit t.csv -t stars").err
    customers.assign(income=customers.income.round()).to_csv("t.csv", index=False)
    run("fit t.csv -t income --model ande", refusal="looks like a quantity")


def test_the_remedy_for_markers_among_words_loses_none(run, customers):
    words = {"home": ["own", "none", "?", "rent"] * 100, "job": ["NA", "cook"] * 200}
    customers.assign(**words).to_csv("t.csv", index=False)
    remedy = run("fit t.csv -t churn -n 0").err.partition("To change that, pass ")[2]
    run("fit t.csv -t churn -n 0 -o m", *shlex.split(remedy.splitlines()[0]))
    assert [set(c.values) for c in load("m").schema_.columns[-2:]] == [{"own", "rent"}, {"cook"}]


def test_a_note_is_given_once_however_many_folds_raise_it(run, customers):
    customers.assign(who=[f"p{i}" for i in range(400)]).to_csv("t.csv", index=False)
    assert run("evaluate t.csv -t churn").err.count("Left out 'who'") == 1
