import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, xlogy

from interplay.losses import Poisson, Squared, class_outputs, class_scores, log_loss


def by_definition(kind, target, scores):
    """Give each row's loss."""
    if kind == "squared":
        return ((target - scores) ** 2).sum(axis=0) / 2
    if kind == "poisson":
        return (xlogy(target, target) - target * scores - target + np.exp(scores))[0]
    flags = target if len(target) > 1 else np.vstack([1 - target, target])
    return -(flags * log_softmax(class_scores(scores.T).T, axis=0)).sum(axis=0)


@given(st.integers(0, 2**32 - 1), st.sampled_from([2, 3, 5, "squared", "poisson"]))
def test_a_loss_and_its_derivatives_follow_the_definition(seed, kind):
    rng = np.random.default_rng(seed)
    weights = rng.random(37)
    if isinstance(kind, int):
        loss = log_loss(class_outputs(rng.integers(0, kind, 37), kind), weights)
    else:
        loss = (Squared if kind == "squared" else Poisson)(rng.poisson(2, (1, 37)), weights)
    target, scores = loss.target.astype(float), rng.normal(0, 2, loss.target.shape)
    point, middle = loss.at(scores), by_definition(kind, target, scores)
    assert point.value == pytest.approx(weights @ middle, rel=1e-5)
    for output, step in enumerate(1e-3 * np.eye(len(scores))[:, :, None]):
        up, down = (by_definition(kind, target, scores + sign * step) for sign in (1, -1))
        gradient, hessian = (up - down) / 2e-3, (up - 2 * middle + down) / 1e-6
        np.testing.assert_allclose(point.residual[output], -weights * gradient, 1e-4, 1e-5)
        np.testing.assert_allclose(point.hessian[output], weights * hessian, 1e-4, 1e-5)
    flat = loss.at(np.repeat(loss.base_scores()[:, None], 37, axis=1))
    np.testing.assert_allclose(flat.residual.sum(axis=1), 0, atol=0.01)
