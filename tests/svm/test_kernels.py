import json
import math

import numpy as np
import pytest

from rescorer.core.errors import RescoreError
from rescorer.svm import training
from rescorer.svm.kernels import RBF, Even, Polynomial, Sigmoid
from rescorer.svm.loops import exponentiate
from rescorer.svm.machine import kernel_from_json
from rescorer.svm.waveform_kernels import NormDependent, ShiftInvariant, paper_kernels


def polynomial(x, y):
    return (1 + x @ y) ** 6


def sigmoid(x, y):
    return math.tanh(0.3 * x @ y + 0.2)


def even(base):
    return lambda x, y: base(x, y) + base(x, -y) + base(-x, y) + base(-x, -y)


def shifted(base, step, shifts):
    def windows(row):
        length = len(row) - 1 - 2 * shifts * step
        cuts = [row[u * step :][:length] for u in range(2 * shifts + 1)]
        return [cut * row[-1] / np.linalg.norm(cut) for cut in cuts]

    return lambda x, y: np.mean([base(u, v) for u in windows(x) for v in windows(y)])


def by_norm(base, width):
    def kernel(x, y):
        difference = math.log(x[:-1] @ x[:-1]) - math.log(y[:-1] @ y[:-1])
        return math.exp(-(difference**2) / (2 * width**2)) * base(x, y)

    return kernel


K_S = ShiftInvariant(Even(Polynomial(6)), 5, 2)
FORMULAS = {
    RBF(0.4): lambda x, y: math.exp(-0.4 * (x - y) @ (x - y)),
    Polynomial(6): polynomial,
    Polynomial(5, 0.5, 2.0): lambda x, y: (0.5 * x @ y + 2) ** 5,
    Sigmoid(0.3, 0.2): sigmoid,
    Even(Polynomial(6)): even(polynomial),
    Even(Polynomial(3, 0.5, 2.0)): even(lambda x, y: (0.5 * x @ y + 2) ** 3),
    Even(Sigmoid(0.3, 0.2)): even(sigmoid),
    ShiftInvariant(Polynomial(6), shifts=0): shifted(polynomial, 1, 0),
    ShiftInvariant(Polynomial(6), 7, 1): shifted(polynomial, 7, 1),
    ShiftInvariant(Polynomial(6), 9, 3): shifted(polynomial, 9, 3),
    K_S: shifted(even(polynomial), 5, 2),
    NormDependent(K_S, 0.5): by_norm(shifted(even(polynomial), 5, 2), 0.5),
    NormDependent(K_S, math.inf): shifted(even(polynomial), 5, 2),
}


def rows(count, seed=0, width=64):
    rng = np.random.default_rng(seed)
    samples = rng.normal(size=(count, width)) * rng.uniform(0.08, 0.15, (count, 1))
    result = np.hstack([samples, rng.uniform(1, 1.3, (count, 1))]).astype(np.float32)
    result.flags.writeable = False
    return result


@pytest.mark.parametrize("kernel", FORMULAS, ids=repr)
def test_equals_its_formula(kernel):
    a, b = rows(500), rows(300, seed=1)
    expected = [[FORMULAS[kernel](x, y) for y in b[::37].astype(float)] for x in a[::21]]
    gram = kernel(a, b)
    assert gram.dtype == np.float32
    np.testing.assert_allclose(gram[::21, ::37], expected, rtol=2e-4, atol=1e-6)
    assert kernel(a[:0], b).shape == (0, 300)


@pytest.mark.parametrize("kernel", [k for k in FORMULAS if "Sigmoid" not in repr(k)], ids=repr)
def test_is_positive_semi_definite(kernel):
    gram = kernel(rows(90), rows(90)).astype(float)
    np.testing.assert_allclose(gram, gram.T, rtol=1e-4, atol=1e-6)
    values = np.linalg.eigvalsh(gram)
    assert values[0] > -1e-6 * values[-1]


@pytest.mark.parametrize("kernel", FORMULAS, ids=repr)
def test_round_trip(kernel):
    assert kernel_from_json(json.loads(json.dumps(kernel.to_json()))) == kernel


@pytest.mark.parametrize("kernel", [Even(Sigmoid(1, 1)), K_S, NormDependent(K_S)], ids=repr)
def test_even_kernels_ignore_the_sign(kernel):
    inverted = rows(5) * np.append(-np.ones(64), 1 if kernel.costly else -1)
    np.testing.assert_allclose(kernel(inverted, rows(7, 1)), kernel(rows(5), rows(7, 1)), 1e-5)


def test_a_shift_by_the_step_changes_nothing_in_a_periodic_signal():
    signal = np.tile(np.random.default_rng(0).normal(size=25), 4)
    both = np.array([[*signal[start : start + 64], 1] for start in (0, 5)])
    np.testing.assert_allclose(*K_S(both, both), rtol=1e-5)
    aligned, moved = ShiftInvariant(K_S.base, shifts=0)(both[:1], both)[0]
    assert aligned > 10 * moved


def test_only_the_norm_dependent_kernel_depends_on_the_level():
    x = rows(1)
    louder = x * np.append(np.full(64, math.sqrt(math.e)), 1)
    np.testing.assert_allclose(K_S(louder, x), K_S(x, x), rtol=1e-5)
    np.testing.assert_allclose(NormDependent(K_S)(louder, x), math.exp(-2) * K_S(x, x), rtol=1e-5)


def test_the_papers_kernel_at_its_own_size_and_on_digital_silence():
    x = np.vstack([rows(3, width=1224), np.append(np.zeros(1224), 1)])
    gram = paper_kernels(16_000)["K_n"](x, x)
    formula = by_norm(shifted(even(polynomial), 50, 2), 0.5)
    np.testing.assert_allclose(gram[0, :3], [formula(x[0], y) for y in x[:3]], rtol=1e-4)
    assert gram[3, 3] == pytest.approx(4)


def test_training_from_the_whole_table_changes_nothing(monkeypatch):
    x, y = rows(600), np.arange(600) % 3
    tabled = training.train(x, y, NormDependent(K_S))
    monkeypatch.setattr(training, "MAX_TABLE_ROWS", 0)
    by_rows = training.train(x, y, NormDependent(K_S))
    np.testing.assert_allclose(tabled.decisions(x), by_rows.decisions(x), atol=3e-3)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: RBF(-1),
        lambda: Polynomial(2.5),
        lambda: NormDependent(K_S, 0),
        lambda: ShiftInvariant(Polynomial(), step=0),
        lambda: K_S(rows(2, width=20), rows(2, width=20)),
        lambda: RBF()(rows(2), rows(2, width=3)),
        lambda: kernel_from_json({"kind": "os.system"}),
    ],
)
def test_bad_parameters_are_refused(attempt):
    with pytest.raises(RescoreError):
        attempt()


def test_the_exponential_is_numpys():
    x = np.linspace(-70, 5, 30_000, dtype=np.float32).reshape(3, -1)
    for values in (x.copy(), x.copy()[:, ::2]):
        expected = np.exp(values.astype(float))
        exponentiate(values)
        assert values == pytest.approx(expected, rel=4e-7, abs=np.exp(-60))
    exponentiate(values := np.full(20, np.nan, np.float32))
    assert np.isnan(values).all()
