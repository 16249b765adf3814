"""`find_coefficients` on problems too large for brute force: budgets, p-values and input."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from benchmarks.accuracy.spectral_answers import poelwijk, split_last
from benchmarks.speed.search_planted import planted
from interplay import Binarizer, InputError, find_coefficients


def noise(n_rows, n_inputs, seed=0):
    random = np.random.default_rng(seed)
    return random.integers(0, 2, (n_rows, n_inputs)), random.choice([-1.0, 1.0], n_rows)


@pytest.mark.parametrize("order", [5, 20])
def test_a_noisy_parity_is_recovered_from_a_hundred_inputs(order):
    X, y, inputs = planted(100, order, seed=0)
    assert find_coefficients(X, y, max_work=2e10).terms[0].inputs == inputs


def test_a_noisy_parity_is_proven_best_among_thirty_inputs():
    X, y, inputs = planted(30, 12, seed=0)
    result = find_coefficients(X, y)
    assert (result.terms[0].inputs, result.verdict) == (inputs, "proven best")


@pytest.mark.parametrize("basis", ["xor", "and", "or"])
def test_a_work_budget_gives_one_answer_on_any_number_of_threads(basis):
    X, y = noise(3000, 90)
    one, two = (find_coefficients(X, y, basis=basis, max_work=3e8, n_jobs=n) for n in (1, 2))
    assert not one.optimal
    assert (one.terms, one.upper_bound) == (two.terms, two.upper_bound)


@pytest.mark.parametrize("method", ["auto", "best_first", "branch_and_bound", "enumerate"])
def test_a_time_limit_ends_a_hopeless_search_and_admits_the_gap(method):
    result = find_coefficients(*noise(500, 200), method=method, time_limit=0.1)
    assert result.verdict.startswith("not proven")
    assert result.upper_bound > abs(result.terms[0].coefficient)


def test_best_first_search_stays_within_its_memory():
    X, y = noise(300, 20)
    roomy = find_coefficients(X, y, method="best_first")
    tracemalloc.start()
    tight = find_coefficients(X, y, method="best_first", max_memory="1MiB")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert tight.optimal
    assert tight.upper_bound == pytest.approx(roomy.upper_bound)
    assert tight.peak_nodes < roomy.peak_nodes
    assert peak < 2 * 2**20


@pytest.mark.parametrize("method", ["best_first", "branch_and_bound"])
def test_dynamic_ordering_expands_fewer_nodes(method):
    X = np.random.default_rng(0).random((600, 18)) < np.linspace(0.5, 0.05, 18)[::-1]
    y = 1 - 2.0 * (X[:, 16] ^ X[:, 17])
    y[:90] *= -1
    fixed, dynamic = (
        find_coefficients(X, y, method=method, ordering=ordering)
        for ordering in ("fixed", "dynamic")
    )
    assert fixed.terms == dynamic.terms
    assert dynamic.nodes_expanded < fixed.nodes_expanded


@pytest.mark.parametrize("basis", ["xor", "and", "or"])
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, pd.DataFrame])
def test_sparse_input_and_frames_give_the_terms_of_an_array(basis, kind):
    random = np.random.default_rng(0)
    X, y = random.random((300, 80)) < 0.1, random.normal(size=300)
    found = (find_coefficients(each, y, basis=basis, top=4, max_order=3) for each in (X, kind(X)))
    dense, other = ([(term.inputs, term.coefficient) for term in r.terms] for r in found)
    assert other == dense


def test_a_real_term_gets_the_least_p_value_and_the_runner_up_does_not():
    X, y, inputs = planted(12, 3, seed=0, n_rows=400, noise=0.3)
    real, chance = find_coefficients(X, y, top=2, permutations=99).terms
    assert (real.inputs, real.p_value) == (inputs, 0.01)
    assert chance.p_value > 0.05


def test_p_values_on_noise_are_about_uniform():
    results = (find_coefficients(*noise(200, 8, seed), permutations=19) for seed in range(100))
    p_values = np.array([result.terms[0].p_value for result in results])
    assert np.mean(p_values <= 0.1) <= 0.17
    assert 0.45 < p_values.mean() < 0.7


@pytest.mark.parametrize(
    ("X", "y", "settings", "cause"),
    [
        ([[0, 2]], [1], {}, "0 (and|or) 1"),
        ([[0, np.nan]], [1], {}, "0 (and|or) 1"),
        ([[0, 1]], [1, 1], {}, "rows|values"),
        ([[0, 1]], [np.inf], {}, "(?i)infinit"),
        ([[0, 1]], [1], {"basis": "nand"}, "basis must be"),
        ([[0, 1]], [1], {"basis": "and", "method": "decode"}, "needs basis='xor'"),
        ([[0, 1]], [1], {"min_order": 3}, "are 2 inputs"),
    ],
)
def test_bad_input_is_named(X, y, settings, cause):
    with pytest.raises(InputError, match=cause):
        find_coefficients(X, y, **settings)


def test_the_strongest_epistasis_in_poelwijk_s_protein(shared):
    (term,) = find_coefficients(*poelwijk(shared / "data" / "interactions")).terms
    assert str(term) == "F143S XOR Y197R"
    assert abs(term.coefficient) == pytest.approx(0.1355, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "max_order", "columns", "magnitude"),
    [
        ("gametes-xor5.csv", None, [f"M0P{i}" for i in range(1, 6)], 1),
        ("gametes-3way.csv", 3, ["P1", "P2", "P3"], 0.396),
        ("gametes-2way-1000.csv.gz", 2, ["P1", "P2"], 0.5575),
    ],
)
def test_the_interactions_planted_by_gametes(shared, name, max_order, columns, magnitude):
    X, y = split_last(shared / "data" / "interactions" / name)
    inputs = Binarizer().set_output(transform="pandas").fit_transform(X)
    result = find_coefficients(inputs, 2.0 * y - 1, max_order=max_order)
    (term,) = result.terms
    assert result.optimal
    assert sorted({condition.split()[0] for condition in term.conditions}) == columns
    assert abs(term.coefficient) == pytest.approx(magnitude, abs=1e-3)
