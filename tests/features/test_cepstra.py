import numpy as np
import pytest
import python_speech_features as peer
from scipy.fft import dct

from rescorer.features.cepstra import FrontEnd, cepstra, deltas
from rescorer.features.frames import to_frames, windows
from rescorer.features.perturbation import perturbed, warped
from rescorer.features.recording import Recording
from tests import toy

FRONT_END = FrontEnd.for_rate(toy.RATE)
SAMPLES = toy.speak(0).samples


def test_band_powers_equal_python_speech_features():
    theirs = peer.fbank(SAMPLES, nfilt=40, lowfreq=100, highfreq=7600, winfunc=np.hamming)[0] * 512
    inner = slice(1, len(theirs) - 1)  # The two pad the ends differently.
    np.testing.assert_allclose(FRONT_END.power(SAMPLES)[inner], theirs[inner], rtol=1e-2)


def test_cepstra_and_deltas_equal_their_peers():
    spectra = FRONT_END.spectra(SAMPLES)
    np.testing.assert_allclose(cepstra(spectra, 13), dct(spectra, norm="ortho")[:, :13], atol=1e-3)
    np.testing.assert_allclose(deltas(spectra), peer.delta(spectra, 2), atol=1e-5)


def test_level_makes_no_difference():
    quiet, loud = FRONT_END.spectra(SAMPLES / 100), FRONT_END.spectra(SAMPLES * 32768)
    np.testing.assert_allclose(quiet, loud, atol=1e-2)


@pytest.mark.parametrize(("samples", "frames"), [(0, 1), (1, 1), (160, 1), (161, 2), (1600, 10)])
def test_every_started_hundredth_is_a_finite_frame(samples, frames):
    assert windows(np.zeros(samples), 16_000).shape == (frames, 400)
    assert np.isfinite(FRONT_END.spectra(np.zeros(samples))).all()


def test_times_round_to_the_nearest_frame():
    assert to_frames([0.29, 2.4600001, 0.575001]).tolist() == [29, 246, 58]


def test_region_means_are_cut_to_the_recording():
    recording = Recording.of(SAMPLES, FRONT_END)
    frames = recording.means(np.arange(len(recording)), np.arange(len(recording)) + 1)
    means = recording.means(np.array([-4, 20, 9999]), np.array([3, 31, 10003]))
    expected = [frames[:3].mean(axis=0), frames[20:31].mean(axis=0), frames[-1]]
    np.testing.assert_allclose(means, expected, atol=1e-4)


def test_warping_moves_a_peak():
    assert warped(np.eye(40, dtype=np.float32)[[20]], 2).argmax() == 22


def test_a_perturbed_says_where_its_frames_came_from():
    spectra = np.repeat(np.float32([[-9], [9], [-9]]), 30, axis=0) * np.ones(40, np.float32)
    for seed in range(10):
        changed, origins = perturbed(spectra, np.random.default_rng(seed))
        level = changed.mean(axis=1)
        assert np.mean((level > (level.max() + level.min()) / 2) == (origins // 30 == 1)) > 0.96
