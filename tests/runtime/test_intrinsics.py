import os
import subprocess
import sys

import numpy as np
from numba import njit
from numpy.testing import assert_allclose

from interplay.runtime.intrinsics.bits import lowest_bit, popcount
from interplay.runtime.intrinsics.folds import add_products, sum_vectors
from interplay.runtime.intrinsics.vectors import (
    add_vector,
    count_shared,
    single_exp,
    vector_exp,
    vector_log,
)

rng = np.random.default_rng(0)


def compiled_map(function, values):
    return njit(lambda values: [function(value) for value in values])(values)


def test_bit_counts():
    words = np.r_[rng.integers(0, 2**64, 50, np.uint64), np.array([0, 2**63], np.uint64)]
    texts = [f"{word:064b}" for word in words]
    assert compiled_map(popcount, words) == [text.count("1") for text in texts]
    assert compiled_map(lowest_bit, words) == [64 - len(text.rstrip("0")) for text in texts]


def test_exp():
    values = np.r_[-rng.random(1000) * 700, -rng.random(1000), 0]
    assert_allclose(compiled_map(vector_exp, values), np.exp(values), rtol=2e-15)
    assert compiled_map(vector_exp, np.array([-701, -1e300, -np.inf, np.nan])) == [0] * 4


def test_single_exp():
    values = np.float32(np.r_[-rng.random(1000) * 30, 0, -31, -np.inf])
    assert_allclose(compiled_map(single_exp, values), np.exp(values.clip(-30)), rtol=3e-6)


def test_add_vector():
    target, source = np.ones(6, np.float32), np.arange(8, dtype=np.float32).reshape(2, 4)
    njit(lambda target, source: add_vector(target, 1, source, 3, 4))(target, source)
    assert target.tolist() == [1, 4, 5, 6, 7, 1]


def test_log():
    values = np.r_[np.exp(rng.uniform(-690, 690, 1000)), rng.uniform(0.5, 2, 1000), 1]
    assert_allclose(compiled_map(vector_log, values), np.log(values), rtol=2e-15)


def test_sum_vectors():
    table, offsets, out = rng.random(40), np.array([9, 0, 8, 20, 3], np.uint32), np.zeros(6)
    njit(lambda t, o, out: sum_vectors(t, (1,), o, 1, 4, out, (0,), 1, 4))(table, offsets, out)
    assert_allclose(out, [0, *(table[2:6] + table[10:14] + table[22:26]), 0])


def test_add_products():
    table, offsets, out = rng.random(40), np.array([9, 0, 8, 3], np.uint32), np.ones(4)
    njit(lambda t, o, out: add_products(t, (1, 20), o, 1, 3, out, 0, 1, 2))(table, offsets, out)
    assert_allclose(out - 1, [0, *(table[2:4] * table[10:12] + table[21:23] * table[29:31]), 0])


def test_count_shared():
    first, second = rng.integers(0, 2**64, (2, 30), np.uint64)
    found = njit(lambda a, b: count_shared(a, 3, b, 9, 16))(first, second)
    assert found == sum(int(word).bit_count() for word in first[3:19] & second[9:25])


def test_kernels_give_the_same_answers_uncompiled():
    program = """
import numpy as np, interplay
X = np.random.default_rng(0).normal(size=(300, 4)).round(1)
X[:, 0] = X[:, 0] > 0
y = (X[:, 1] > 0) ^ (X[:, 2] > 1)
for numeric in ("mdl", "gaussian"):
    model = interplay.AnDEClassifier(numeric=numeric, subsumption=9).fit(X, y)
    print(model.predict_proba(X[:3]).round(9), model.loo_predict_proba(X, y)[:3].round(9))
"""
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"NUMBA_DISABLE_JIT": off}
        )
        for off in "01"
    ]
    assert outputs[0] == outputs[1]
