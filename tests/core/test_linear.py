"""Linear layers in 16-bit integers, against the product of floats."""

import numpy as np
import pytest

from rescorer.core.linear import Linear


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 6, 17), (7, 33, 65), (50, 512, 130)])
def test_a_linear_layer_is_the_matrix_product(either_product, shape):
    rows, inputs, outputs = shape
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, inputs), "f") * np.geomspace(1, 1e6, rows, dtype="f")[:, None]
    weight, bias = rng.standard_normal((outputs, inputs), "f"), rng.standard_normal(outputs, "f")
    for ours, theirs in zip(Linear(weight, bias)(x), x @ weight.T + bias, strict=True):
        assert np.linalg.norm(ours - theirs) < 1e-3 * np.linalg.norm(theirs)


def test_the_largest_possible_sum_does_not_overflow(either_product):
    ones = np.ones((1, 5120), np.float32)
    found = Linear(np.vstack([ones, -ones]))(np.vstack([ones, 0 * ones]))
    assert found == pytest.approx(np.array([[5120, -5120], [0, 0]]), rel=2e-3)


def test_the_largest_possible_numbers_do_not_overflow_when_they_are_added(either_product):
    rows = np.vstack([np.eye(8, dtype="f"), -np.eye(8, dtype="f")])
    assert Linear(rows)(rows) == pytest.approx(rows @ rows.T, abs=1e-4)


def test_no_rows_give_no_rows(either_product):
    assert Linear(np.ones((3, 2), "f"))(np.ones((0, 2), "f")).shape == (0, 3)
