import numpy as np
import pytest

from rescorer.core.errors import RescoreError
from rescorer.features.noise import MAX_SNR_DB, add_noise, draw_noise, estimate_noise

TIME = np.arange(256_000) / 16_000
BURSTS = (np.sin(2 * np.pi * 440 * TIME) * (TIME % 1 < 0.6)).astype(np.float32)


def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("source", ["white", "pink", [np.sin(np.arange(999.0))]])
def test_noise_is_added_at_the_snr_and_repeats_with_the_seed(source):
    noisy = add_noise(BURSTS, source, 7.0, rng())
    ratio = np.sum(BURSTS**2) / np.sum((noisy - BURSTS) ** 2)
    assert 10 * np.log10(ratio) == pytest.approx(7, abs=0.01)
    np.testing.assert_array_equal(noisy, add_noise(BURSTS, source, 7.0, rng()))


def test_pink_noise_has_equal_power_in_each_octave():
    power = np.abs(np.fft.rfft(draw_noise("pink", 1 << 18, rng()))) ** 2
    octaves = [power[1 << k : 2 << k].sum() for k in range(11, 17)]
    np.testing.assert_allclose(octaves, np.mean(octaves), rtol=0.08)


@pytest.mark.parametrize("source", ["white", "pink"])
@pytest.mark.parametrize("snr_db", [0, 12, 30])
def test_the_estimate_finds_level_and_colour(source, snr_db):
    noise = estimate_noise(add_noise(BURSTS, source, snr_db, rng()))
    assert noise.snr_db == pytest.approx(snr_db, abs=1)
    shape = noise.shape(128)
    slope = shape[16:32].mean() / shape[64:].mean()
    assert slope == pytest.approx({"white": 1, "pink": 4}[source], rel=0.25)


def test_digital_silence_does_not_hide_the_noise():
    padded = np.pad(add_noise(BURSTS, "white", 10, rng()), 40_000)
    assert estimate_noise(padded).snr_db == pytest.approx(10, abs=1)


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(9000), BURSTS[:500]])
def test_too_little_sound_counts_as_clean(samples):
    assert estimate_noise(samples).snr_db == MAX_SNR_DB
    assert np.isfinite(add_noise(samples, "pink", 0, rng())).all()


@pytest.mark.parametrize("source", ["brown", [], [np.zeros(10)]])
def test_unusable_sources_are_refused(source):
    with pytest.raises(RescoreError):
        draw_noise(source, 10, rng())
