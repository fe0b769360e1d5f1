"""Linear layers, against the product of floats."""

import numpy as np
import pytest

from rescorer.core.linear import ByteLinear, Linear

SHAPES = [(1, 1, 1), (3, 6, 17), (7, 33, 65), (9, 384, 40), (50, 512, 130), (5, 1027, 33)]
KINDS = [Linear, ByteLinear]


def unbiased(kind, weight):
    return kind(weight, np.zeros(len(weight), "f"))


def random_layer(rows, inputs, outputs):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, inputs), "f") * np.geomspace(1, 1e6, rows, dtype="f")[:, None]
    return x, rng.standard_normal((outputs, inputs), "f"), rng.standard_normal(outputs, "f")


@pytest.mark.parametrize("shape", SHAPES)
def test_a_linear_layer_is_the_matrix_product(shape):
    x, weight, bias = random_layer(*shape)
    for ours, theirs in zip(Linear(weight, bias)(x), x @ weight.T + bias, strict=True):
        assert np.linalg.norm(ours - theirs) < 1e-3 * np.linalg.norm(theirs)


@pytest.mark.parametrize("shape", SHAPES)
def test_bytes_move_each_row_of_any_size_by_a_few_percent(shape):
    x, weight, bias = random_layer(*shape)
    for ours, theirs in zip(ByteLinear(weight, bias)(x), x @ weight.T + bias, strict=True):
        assert np.linalg.norm(ours - theirs) < 0.04 * np.linalg.norm(theirs)


@pytest.mark.parametrize("shape", SHAPES)
def test_numbers_that_bytes_hold_exactly_give_the_exact_product(shape):
    """Each block of weights peaks at 64, and of inputs at 127, so that their steps are 1."""
    (rows, inputs, outputs), rng = shape, np.random.default_rng(0)
    x, weight = rng.integers(-5, 6, (rows, inputs)), rng.integers(-5, 6, (outputs, inputs))
    blocks = -(-inputs // 256)
    size = 4 * -(-inputs // (4 * blocks))
    x[:, ::size], weight[:, ::size] = -127, 64
    found = ByteLinear(np.float32(weight), np.arange(outputs, dtype="f"))(np.float32(x))
    assert found == pytest.approx(x @ weight.T + np.arange(outputs), rel=1e-6)


@pytest.mark.parametrize("inputs", [2, 8, 30, 100, 256, 5120])
def test_the_largest_possible_sums_do_not_overflow(inputs):
    rng = np.random.default_rng(inputs)
    rows = np.float32([np.ones(inputs), np.eye(inputs)[0], *rng.standard_normal((20, inputs))])
    rows = np.vstack([rows, -rows]) / np.linalg.norm(np.vstack([rows, rows]), axis=1)[:, None]
    assert unbiased(ByteLinear, rows)(rows) == pytest.approx(rows @ rows.T, abs=0.07)


@pytest.mark.parametrize("kind", KINDS)
def test_zeros_give_the_bias_and_no_rows_give_no_rows(kind):
    layer = kind(np.ones((3, 2), "f"), np.float32([1, 2, 3]))
    assert layer(np.zeros((1, 2), "f")).tolist() == [[1, 2, 3]]
    assert layer(np.ones((0, 2), "f")).shape == (0, 3)


@pytest.mark.parametrize("kind", KINDS)
def test_rows_of_another_width_are_refused(kind):
    with pytest.raises(ValueError, match="rows of 2 numbers"):
        unbiased(kind, np.ones((3, 2), "f"))(np.ones((1, 3), "f"))
