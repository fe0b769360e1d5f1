import subprocess

import numpy as np
import pytest
import scipy.linalg
import scipy.signal
import soundfile

from rescorer.features import plp


def vowel(rate):
    noise = np.random.default_rng(0).normal(size=rate // 2)
    sound = scipy.signal.lfilter([1], [1, -1.2, 0.8], noise * np.linspace(0.3, 1, len(noise)))
    return np.rint(1000 * sound).astype(np.int16)


@pytest.mark.parametrize("rate", [8000, 16_000])
def test_equals_hcopy(peer, tmp_path, rate):
    soundfile.write(tmp_path / "in.wav", vowel(rate), rate)
    (tmp_path / "config").write_text(
        "SOURCEFORMAT=WAV\nTARGETKIND=PLP_0\nTARGETRATE=100000\nWINDOWSIZE=250000\nPREEMCOEF=0\n"
        "USEPOWER=T\nNUMCHANS=24\nLPCORDER=12\nNUMCEPS=12\nCEPLIFTER=0\nSAVEWITHCRC=F\n"
    )
    subprocess.run([peer("HCopy"), "-C", "config", "in.wav", "out.plp"], cwd=tmp_path, check=True)
    expected = np.fromfile(tmp_path / "out.plp", ">f4", offset=12).reshape(-1, 13)
    np.testing.assert_allclose(plp.plp(vowel(rate), rate)[: len(expected)], expected, atol=1e-4)


def test_equals_the_cepstrum_of_the_all_pole_spectrum():
    filters, loudness = plp._filter_bank(16_000, 512)
    power = np.abs(np.fft.rfft(vowel(16_000)[800:1200] * np.hamming(400), 512)) ** 2
    lags = np.fft.irfft(np.pad((power @ filters * loudness) ** 0.33, 1, "edge"))[:13]
    predictor = np.append(1, -scipy.linalg.solve_toeplitz(lags[:12], lags[1:]))
    model = predictor @ lags / np.abs(np.fft.rfft(predictor, 4096)) ** 2
    expected = np.roll(np.fft.irfft(np.log(model))[:13], -1)
    np.testing.assert_allclose(plp.plp(vowel(16_000), 16_000)[5], expected, atol=1e-4)


def test_normalised_features_ignore_the_level():
    loud, soft = (plp.cmvn(plp.plp(gain * vowel(16_000), 16_000)) for gain in (1.0, 1e-5))
    np.testing.assert_allclose(loud, soft, atol=1e-3)
    np.testing.assert_allclose([loud.mean(0), loud.std(0) - 1], 0, atol=0.1)


@pytest.mark.parametrize("length", [0, 10, 4000])
def test_digital_silence_is_finite(length):
    assert np.isfinite(plp.cmvn(plp.plp(np.zeros(length), 16_000))).all()


def test_the_six_nearest_frames():
    picked = plp.centre_frames(np.arange(50)[:, None], np.array([0.2, 0.0]))
    middles = np.arange(50) * 0.01 + 0.0125
    assert picked[0].tolist() == sorted(np.argsort(np.abs(middles - 0.2))[:6])
    assert picked[1].tolist() == [0, 0, 0, 0, 0, 1]
