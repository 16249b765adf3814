import json

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def trial(run):
    """A table whose outcome is the parity of a category and a number's upper half."""
    rng, n = np.random.default_rng(0), 400
    frame = pd.DataFrame({name: rng.choice(["a", "b", "c"], n) for name in ("diet", "site")})
    frame["dose"] = rng.permutation(n) / 4
    is_odd = (frame.diet == "b") ^ (frame.dose >= 50)
    frame["outcome"], frame["level"] = np.where(is_odd, "ill", "well"), 3 * is_odd + rng.random(n)
    frame.to_csv("trial.csv", index=False)
    return frame


@pytest.mark.parametrize("columns", ["-t outcome --ignore level", "-t level --ignore outcome"])
def test_it_names_the_term_and_says_that_it_is_proven(run, trial, columns):
    lines = run(f"search trial.csv {columns} --permutations 19").out.splitlines()
    assert " ".join(lines[1].split()) == "coefficient support if true if false p-value term"
    assert lines[-2].split(None, 4)[4] == "0.05  diet = b XOR dose > 49.875"
    assert lines[-1] == "proven best"


def test_the_coefficient_is_the_covariance_with_the_term(run, trial):
    report = json.loads(run("search trial.csv -t level --ignore outcome --json").out)
    (term,) = report["searches"][0]["terms"]
    values = np.where(trial.outcome == "ill", -1, 1)
    assert term["columns"] == ["diet", "dose"]
    assert term["coefficient"] == pytest.approx(np.cov(values, trial.level, bias=True)[0, 1])


@pytest.mark.parametrize("target", ["level", "outcome"])
def test_it_gives_the_targets_mean_on_either_side(run, trial, target):
    trial[["diet", target]].assign(w=trial.dose + 1).to_csv("t.csv", index=False)
    (search,) = json.loads(run(f"search t.csv -t {target} --weight w --json").out)["searches"]
    term, y = search["terms"][0], trial.level if target == "level" else trial.outcome == "well"
    holds = trial.diet == term["term"].removeprefix("diet = ")
    for side, rows in (("if_true", holds), ("if_false", ~holds)):
        assert term[side] == pytest.approx(np.average(y[rows], weights=trial.dose[rows] + 1))


def test_each_of_three_classes_has_its_turn(run, trial):
    out = run("search trial.csv -t diet --basis and --top 2").out
    assert [line for line in out.splitlines() if line.startswith("target")] == [
        f"target: diet = {label}" for label in "abc"
    ]
    run("search trial.csv -t diet --positive z", refusal="'z'")


def test_an_unfinished_search_gives_the_gap(run):
    pd.DataFrame(np.random.default_rng(0).integers(0, 2, (400, 150))).add_prefix("c").to_csv(
        "noise.csv", index=False
    )
    assert "a gap of" in run("search noise.csv -t c0 --time-limit 0.1").out.splitlines()[-1]


def test_chess(run, shared):
    out = run("search --target class", shared / "data" / "spectral" / "chess.arff").out
    assert out.endswith("proven best\n")


def test_an_identifier_is_left_out_unless_it_is_asked_for(run, trial):
    trial.drop(columns="level").assign(who=[f"p{i}" for i in range(400)]).to_csv(
        "t.csv", index=False
    )
    outcome = run("search t.csv -t outcome")
    assert "Left out 'who'" in outcome.err
    assert "who" not in outcome.out
    assert "407 Boolean" in run("search t.csv -t outcome --categorical who --max-order 1").err


def test_a_declared_number_is_matched_in_any_letter_case(run, trial):
    trial.assign(stars=trial.level.round()).to_csv("t.csv", index=False)
    assert run("search t.csv -t STARS --numeric stars").out.count("target") == 1


def test_p_values_come_with_what_they_test(run, trial):
    out = run("search trial.csv -t outcome --ignore level --permutations 3").out
    assert "tests any association" in out
    assert "interplay interactions" in out
