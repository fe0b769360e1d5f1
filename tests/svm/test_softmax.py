from dataclasses import fields

import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn.metrics.pairwise import rbf_kernel
from threadpoolctl import threadpool_limits

from rescorer.core.linear import ByteLinear
from rescorer.svm.softmax import KernelSoftmax, Logits, fit_softmax


def xor(rng, count):
    x = rng.normal(size=(count, 4)).astype(np.float32)
    return x, (x[:, 0] * x[:, 1] > 0).astype(int)


def naive_logits(x, projection, vectors, mixing, weights, biases):
    return rbf_kernel(x @ projection, vectors, gamma=0.5) @ mixing @ weights + biases


def test_logits_and_gradient_follow_the_formula():
    rng = np.random.default_rng(0)
    parts = [rng.normal(0, 0.6, shape) for shape in [(4, 3), (6, 3), (6, 2), (2, 5), (5,)]]
    machine = KernelSoftmax(*map(np.float32, parts))
    x, labels = xor(rng, 9)
    np.testing.assert_allclose(Logits(machine)(x), naive_logits(x, *parts), atol=1e-5)

    def loss(values):
        return -log_softmax(naive_logits(x, *values), axis=1)[np.arange(9), labels].sum()

    for number, gradient in enumerate(machine.gradient(x, labels)):
        step = 1e-6 * rng.normal(size=gradient.shape)
        moved = [part + step if i == number else part for i, part in enumerate(parts)]
        assert loss(moved) - loss(parts) == pytest.approx((gradient * step).sum(), rel=1e-2)


def trained(threads):
    rng = np.random.default_rng(0)
    batches, priors = (xor(rng, 64) for _ in range(400)), np.array([0.5, 0.5])
    with threadpool_limits(threads):
        return fit_softmax(xor(rng, 500), batches, 400, priors, (4, 32, 4), rng)


def test_descent_learns_what_no_linear_classifier_can_on_any_number_of_threads():
    one, two = trained(1), trained(2)
    x, labels = xor(np.random.default_rng(1), 1000)
    assert np.mean(Logits(one)(x).argmax(axis=1) == labels) > 0.95
    assert all((getattr(one, f.name) == getattr(two, f.name)).all() for f in fields(one))


def test_products_of_bytes_decide_as_those_of_floats_do():
    machine, (x, _) = trained(1), xor(np.random.default_rng(1), 1000)
    exact, rounded = Logits(machine)(x), Logits(machine, ByteLinear)(x)
    assert np.mean(exact.argmax(axis=1) == rounded.argmax(axis=1)) > 0.98
