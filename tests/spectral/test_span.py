from itertools import combinations

import numpy as np
import pytest

from interplay.runtime.bitsets import pack, transpose
from interplay.runtime.budgets import Deadline
from interplay.spectral.search.problem import Problem
from interplay.spectral.search.span import Span


@pytest.mark.parametrize("shape", [(1, 1), (3, 70), (130, 64), (65, 200)])
def test_transposing_bitsets_is_transposing_flags(shape):
    flags = np.random.default_rng(0).random(shape) < 0.5
    np.testing.assert_array_equal(transpose(pack(flags), shape[1]), pack(flags.T.copy()))


def span_of(X):
    return Span.of(Problem.of("xor", pack(X.T.copy()), np.ones(len(X))), Deadline())


@pytest.mark.parametrize("seed", range(20))
def test_the_independent_inputs_give_every_parity_once(seed):
    X = np.random.default_rng(seed).random((1 + seed % 9, 7)) < 0.4

    def parities(inputs):
        sets = (s for size in range(8) for s in combinations(inputs, size))
        return [tuple((X ^ X[0])[:, list(s)].sum(axis=1) % 2) for s in sets]

    assert sorted(parities(span_of(X).independent)) == sorted(set(parities(range(7))))


@pytest.mark.parametrize("shape", [(20, 30), (150, 600), (500, 300)])
def test_each_other_input_has_a_constant_parity(shape):
    X = np.random.default_rng(0).random(shape) < 0.5
    X[:, -1] = ~X[:, 0] ^ X[:, -2]
    span = span_of(X)
    assert len(span.independent) == min(shape) - 1 == shape[1] - len(span.relations)
    for relation in span.relations:
        members = [index for index in range(shape[1]) if relation >> index & 1]
        assert np.ptp(X[:, members].sum(axis=1) % 2) == 0
