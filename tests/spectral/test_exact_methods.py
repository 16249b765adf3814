"""Every exact method against brute force."""

from itertools import combinations, product

import numpy as np
import pytest

from interplay import find_coefficients
from interplay.spectral.search import protocol as steps
from interplay.spectral.search.dataset import Dataset
from interplay.spectral.search.driver import METHODS, solve
from interplay.spectral.search.problem import Region
from interplay.spectral.search.protocol import SearchSettings
from tests.oracles import spectral as oracle

BASES = ["xor", "and", "or"]
CASES = [(m, b) for m in METHODS for b in BASES if m != "decode" or b == "xor"]
EXACT = [case for case in CASES if case[0] != "beam"]


def random_problem(seed):
    """Small tables of every awkward kind: skewed, dependent, tied, weighted, with zero targets."""
    random = np.random.default_rng(seed)
    n_rows, n_inputs = random.choice([1, 5, 20, 70, 200]), random.integers(1, 9)
    X = random.random((n_rows, n_inputs)) < random.choice([0, 0.1, 0.5, 0.5, 0.5, 0.9], n_inputs)
    if n_inputs > 3 and seed % 3 == 0:
        X[:, :3] = np.eye(3)[random.integers(0, 3, n_rows)]
    y = [
        random.choice([-1.0, 1.0], n_rows),
        random.normal(0.3, 2, n_rows),
        random.integers(-1, 2, n_rows).astype(float),
        oracle.term_values(X, "xor", range(0, n_inputs, 2)) + random.normal(0, 0.5, n_rows),
    ][seed % 4]
    weights = np.append(1, random.choice([0, 0.5, 1, 3], n_rows - 1)) if seed % 5 < 2 else None
    min_order = min(n_inputs, random.choice([0, 1, 1, 1, 2, 3]))
    max_order = [None, min_order + random.integers(3)][random.integers(2)]
    return X, y, {"sample_weight": weights, "min_order": min_order, "max_order": max_order}


def brute_force(X, y, basis, options, keep=None):
    return oracle.distinct_magnitudes(X, y, basis, *options.values(), keep=keep)


def magnitudes(result):
    return [abs(term.coefficient) for term in result.terms]


@pytest.fixture(params=["whole", "in tiny steps"])
def step_size(request, monkeypatch):
    """Tiny steps make every kernel stop and resume, and every method cut its work into shards."""
    if request.param != "whole":
        monkeypatch.setattr(steps, "_SHORTEST_STEP", 1)
        monkeypatch.setattr(steps, "_LONGEST_STEP", 1)


@pytest.mark.parametrize(("method", "basis"), EXACT)
def test_terms_are_those_of_brute_force(method, basis, step_size):
    for seed in range(60):
        X, y, options = random_problem(seed)
        expected = brute_force(X, y, basis, options)
        threshold = 0.61803 * expected[0] + 1e-6
        above = [size for size in expected if size > threshold]
        for wanted, settings in [
            (expected[:1], {}),
            (expected[:6], {"top": 6, "ordering": "fixed"}),
            (above, {"threshold": threshold}),
            (above[:2], {"threshold": threshold, "top": 2}),
        ]:
            result = find_coefficients(X, y, basis=basis, method=method, **options, **settings)
            assert result.optimal
            assert magnitudes(result) == pytest.approx(wanted, abs=1e-9), (seed, settings)
            assert result.upper_bound == pytest.approx(wanted[0] if wanted else threshold, abs=1e-9)
            for term in result.terms:
                assert options["min_order"] <= term.order <= (options["max_order"] or 8)
                value = oracle.coefficient(X, y, basis, term.inputs, options["sample_weight"])
                assert term.coefficient == pytest.approx(value, abs=1e-9)


@pytest.mark.parametrize(("method", "basis"), CASES)
@pytest.mark.parametrize("step_size", ["in tiny steps"], indirect=True)
def test_upper_bound_holds_however_early_the_search_stops(method, basis, step_size):
    unproven = 0
    for seed in range(30):
        X, y, options = random_problem(seed)
        best = brute_force(X, y, basis, options)[0]
        for work in (1, 300, 3000, 30_000):
            result = find_coefficients(
                X, y, basis=basis, method=method, beam_width=1, max_work=work, **options
            )
            assert result.upper_bound >= best - 1e-12
            assert not result.optimal or magnitudes(result) == pytest.approx([best], abs=1e-9)
            unproven += not result.optimal
    assert unproven


@pytest.mark.parametrize(("method", "basis"), EXACT)
def test_each_region_gives_its_own_best_term_above_a_floor(method, basis):
    for seed in range(25):
        X, y, options = random_problem(seed)
        data = Dataset.read(X, y, options["sample_weight"], 2**20)
        problem = data.problem(basis, options["min_order"], options["max_order"], center=False)
        fixed, floor = sorted({0, X.shape[1] // 2}), 0.0123 * (seed % 2) or None
        for flags in product([False, True], repeat=len(fixed)):
            included = tuple(i for i, flag in zip(fixed, flags, strict=True) if flag)
            region = Region(included, tuple(set(fixed) - set(included)))

            def inside(inputs, included=included, fixed=fixed):
                return set(inputs) & set(fixed) == set(included)

            best = [m for m in brute_force(X, y, basis, options, inside)[:1] if m > (floor or -1)]
            found = solve(problem, SearchSettings(method), region=region, floor=floor)
            assert found.proven
            assert list(np.abs(found.coefficients)) == pytest.approx(best, abs=1e-9)
            assert all(map(inside, found.sets))


@pytest.mark.parametrize(
    ("method", "basis"), [c for c in EXACT if c[0] not in ("transform", "decode")]
)
def test_inputs_beyond_the_first_word_are_searched(method, basis):
    random = np.random.default_rng(0)
    X = random.random((40, 70)) < {"xor": 0.05, "and": 0.6, "or": 0.4}[basis]
    X[:, [2, 69]] = random.random((40, 2)) < 0.5
    y = oracle.term_values(X, basis, (2, 69)) + random.normal(0, 0.3, 40)
    result = find_coefficients(X, y, basis=basis, method=method, max_order=2, top=5)
    assert magnitudes(result) == pytest.approx(
        oracle.distinct_magnitudes(X, y, basis, None, 1, 2)[:5]
    )
    assert result.terms[0].inputs == (2, 69)


@pytest.mark.parametrize("method", [method for method, basis in EXACT if basis == "xor"])
def test_the_largest_coefficient_solves_max_2_sat(method):
    random = np.random.default_rng(1)
    for _ in range(8):
        clauses = [
            list(zip(random.choice(8, 2, replace=False), random.choice([-1, 1], 2), strict=True))
            for _ in range(30)
        ]
        X, y = oracle.max_2_sat_rows(clauses, 8)
        (term,) = find_coefficients(X, y, min_order=0, method=method).terms
        assignments = (s for size in range(9) for s in combinations(range(8), size))
        optimum = max(oracle.satisfied(clauses, true) for true in assignments)
        assert term.coefficient * len(X) == pytest.approx(optimum)
        assert oracle.satisfied(clauses, term.inputs) == optimum
