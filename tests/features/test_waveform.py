import numpy as np
import scipy.fft

from rescorer.features.noise import Noise
from rescorer.features.waveform import noise_variances, waveform_rows

SAMPLES = np.random.default_rng(0).normal(size=16_000) * np.linspace(0, 1, 16_000)
UNIT = SAMPLES / np.sqrt(np.mean(SAMPLES**2))


def test_clean_rows_are_the_scaled_samples():
    middle, first = waveform_rows(SAMPLES, 16_000, np.array([0.5, 0.0]))
    np.testing.assert_allclose(middle, [*UNIT[8000 - 612 : 8000 + 612], 1], atol=1e-5)
    np.testing.assert_allclose(first[:-1], [*np.zeros(612), *UNIT[:612]], atol=1e-5)


def test_adaptation_follows_the_papers_formulas():
    noise = Noise(3.0, np.linspace(5, 0.1, 129))
    rows = waveform_rows(SAMPLES, 16_000, np.array([0.25]), noise)
    x = UNIT[4000 - 612 : 4000 + 612] * np.sqrt(1 + noise.variance)
    scaled = scipy.fft.idct(scipy.fft.dct(x) / np.sqrt(1 + noise.variance * noise.shape(1224)))
    energy = abs(np.mean(x**2) - noise.variance)
    expected = scaled * np.sqrt(energy / np.mean(scaled**2))
    np.testing.assert_allclose(rows[0, :-1], expected, atol=1e-4)
    np.testing.assert_allclose(noise_variances(rows), 10**-0.3, rtol=1e-5)


def test_silent_and_empty_recordings():
    for samples in (np.zeros(0), np.zeros(100)):
        assert not waveform_rows(samples, 8000, np.array([0.0, 9.0]), Noise.white(0))[:, :-1].any()
