"""Recovering a spectrum from a function that can be queried."""

from itertools import permutations

import numpy as np
import pytest

from interplay import InputError, find_coefficients, recover_spectrum, walsh_transform
from interplay.spectral.queries import parities
from tests.oracles.shapley_interactions import interaction


def sum_of(terms, noise=0.0, intercept=0.0):
    rng = np.random.default_rng(0)

    def function(masks):
        values = intercept + rng.normal(0, noise, len(masks))
        return values + sum(w * (-1) ** masks[:, list(s)].sum(axis=1) for s, w in terms.items())

    return function


def planted(n_inputs, orders, sizes, seed):
    rng = np.random.default_rng(seed)
    sets = [tuple(sorted(rng.choice(n_inputs, k, replace=False).tolist())) for k in orders]
    return {members: rng.choice([-1, 1]) * rng.uniform(*sizes) for members in sets}


def coefficients(spectrum):
    return {term.inputs: term.coefficient for term in spectrum.terms}


def look_up(table):
    return lambda masks: table[masks @ (1 << np.arange(masks.shape[1]))]


@pytest.mark.parametrize("n_rows", [1, 63, 64, 200])
def test_kernels_agree_with_a_matrix_of_signs(n_rows):
    rng = np.random.default_rng(n_rows)
    masks, sets = rng.random((n_rows, 6)) < 0.5, [(), (0,), (1, 4), (0, 2, 3, 5)]
    signs = np.array([(-1) ** masks[:, list(members)].sum(axis=1) for members in sets])
    covers = parities.parity_covers(parities.input_covers(masks), sets)
    values, weights = rng.normal(size=n_rows), rng.normal(size=4)
    np.testing.assert_array_equal(parities.gram(covers, n_rows), signs @ signs.T)
    np.testing.assert_allclose(parities.correlate(covers, values), signs @ values)
    np.testing.assert_allclose(parities.weighted_sum(covers, weights, n_rows), weights @ signs)


@pytest.mark.parametrize(
    ("orders", "sizes"),
    [([1, 2, 3, 4] * 7 + [12, 25], (1, 3)), ([50] * 30, (1, 1)), ([2, 7, 15] * 10, (1, 1000))],
    ids=["mixed", "long and equal", "unequal"],
)
def test_a_planted_function_is_recovered_whole(orders, sizes):
    terms = planted(100, orders, sizes, seed=0)
    spectrum = recover_spectrum(sum_of(terms, noise=0.1, intercept=5), 100, queries=15_000)
    assert coefficients(spectrum) == pytest.approx(terms, abs=0.01)
    assert spectrum.intercept == pytest.approx(5, abs=0.01)
    assert list(coefficients(spectrum)) == sorted(
        terms, key=lambda s: -abs(coefficients(spectrum)[s])
    )
    assert spectrum.r2 > 0.999


def test_short_terms_are_found_with_too_few_queries_to_hash():
    terms = planted(100, [3] * 6, (1, 2), seed=1)
    assert coefficients(recover_spectrum(sum_of(terms), 100, queries=500)) == pytest.approx(terms)


def test_a_long_term_is_found_under_noise_as_large_as_itself():
    terms = planted(60, [20], (1, 1), seed=2)
    spectrum = recover_spectrum(sum_of(terms, noise=1), 60, queries=4000)
    assert coefficients(spectrum) == pytest.approx(terms, abs=0.1)
    assert spectrum.r2 == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("n_inputs", [5, 40])
def test_noise_gives_no_terms_and_no_fit(n_inputs):
    spectrum = recover_spectrum(sum_of({}, noise=1), n_inputs, queries=2000)
    assert not spectrum.terms
    assert spectrum.r2 <= 0


def test_a_constant_is_its_intercept():
    spectrum = recover_spectrum(lambda masks: [7] * len(masks), 30, queries=200)
    assert (spectrum.terms, spectrum.intercept, spectrum.r2) == ((), 7, 1)
    assert not spectrum.shapley().any()


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_units_do_not_matter(scale):
    function = sum_of({(1, 2): scale}, intercept=1000 * scale)
    spectrum = recover_spectrum(function, 20, queries=300)
    assert coefficients(spectrum) == pytest.approx({(1, 2): scale}, rel=1e-9, abs=0)


def test_a_function_of_few_inputs_gets_its_whole_transform():
    table = np.random.default_rng(0).normal(size=256)
    spectrum = recover_spectrum(look_up(table), 8, queries=300)
    found = np.zeros(256)
    found[0] = spectrum.intercept
    for members, coefficient in coefficients(spectrum).items():
        found[sum(1 << index for index in members)] = coefficient
    np.testing.assert_allclose(found, walsh_transform(table), atol=1e-12)


def test_terms_are_as_a_search_gives_them():
    function = sum_of({(0, 3): -2.0})
    masks = np.arange(16)[:, None] >> np.arange(4) & 1
    found = recover_spectrum(function, 4, queries=100).terms
    assert found == find_coefficients(masks, function(masks)).terms


def test_r2_is_that_of_fresh_masks():
    weights = np.random.default_rng(0).normal(size=(30, 4))

    def network(masks):
        return np.tanh((masks - 0.5) @ weights).sum(axis=1)

    spectrum = recover_spectrum(network, 30, queries=3000)
    fresh = np.random.default_rng(1).integers(0, 2, (5000, 30))
    r2 = 1 - np.mean((spectrum.predict(fresh) - network(fresh)) ** 2) / network(fresh).var()
    assert r2 > 0.75
    assert spectrum.r2 == pytest.approx(r2, abs=0.06)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_shapley_interactions_follow_their_definition(order):
    function = look_up(np.random.default_rng(0).normal(size=32))
    expected = np.zeros((5,) * order)
    for members in permutations(range(5), order):
        expected[members] = interaction(function, 5, members)
    np.testing.assert_allclose(recover_spectrum(function, 5, queries=100).shapley(order), expected)


@pytest.mark.parametrize(("n_inputs", "queries"), [(1, 20), (3, 21), (9, 512), (70, 2500)])
def test_the_budget_is_spent_exactly_in_batches_and_repeatably(n_inputs, queries):
    batches = []

    def function(masks):
        batches.append(masks.copy())
        values = masks[:, 0].copy()
        masks[:] = 0  # What the function does to its argument is its own affair.
        return values

    first, second = (recover_spectrum(function, n_inputs, queries=queries) for _ in range(2))
    assert first == second
    assert coefficients(first) == pytest.approx({(0,): -0.5})
    assert np.vstack(batches).shape == (2 * queries, n_inputs)
    assert len(batches) == 2 * -(-queries // 1024)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda masks: masks[:, :2], r"shape \(100, 2\) for 100 rows"),
        (lambda masks: masks[1:, 0], r"shape \(99,\)"),
        (lambda masks: 1.0, r"shape \(\)"),
        (lambda masks: None, "got None"),
        (lambda masks: ["yes"] * len(masks), "one real number"),
        (lambda masks: masks[:, 0] * 1j, "one real number"),
        (lambda masks: np.where(masks[:, 0], np.nan, 1), "NaN or infinity.*first: 0"),
        (lambda masks: np.full(len(masks), np.inf), "NaN or infinity for 100 of 100"),
        ("model", "must be callable"),
    ],
)
def test_an_unusable_function_is_refused(function, message):
    with pytest.raises(InputError, match=message):
        recover_spectrum(function, 10, queries=100)


@pytest.mark.parametrize(("n_inputs", "queries"), [(0, 100), (5, 19), (5, 1e3), (10**6, 10**6)])
def test_unusable_sizes_are_refused_before_any_query(n_inputs, queries):
    with pytest.raises(InputError, match=r"n_inputs|queries"):
        recover_spectrum(pytest.fail, n_inputs, queries=queries)


def test_unusable_masks_and_orders_are_refused():
    spectrum = recover_spectrum(sum_of({(0,): 1}), 200, queries=100)
    assert spectrum.predict(np.empty((0, 200))).shape == (0,)
    for masks in (np.ones(200), np.ones((2, 3)), np.full((1, 200), -1), [[0, 1], [0]]):
        with pytest.raises(InputError, match="200 columns of 0 and 1"):
            spectrum.predict(masks)
    for order in (0, 5, 201):
        with pytest.raises(InputError, match=r"[Oo]rder"):
            spectrum.shapley(order)
