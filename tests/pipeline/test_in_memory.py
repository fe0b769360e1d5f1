"""The API with nothing on disk."""

import numpy as np
import pytest
import soxr

from rescorer import Batch, RescoreError, Rescorer, decode, load_model, rescore_files
from rescorer.formats.slf.writer import format_lattice
from rescorer.pipeline.first_pass import FirstPass
from tests import kaldi, toy

SPOKEN = toy.speak(700)
OTHER = np.resize(toy.speak(1).samples, len(SPOKEN.samples))


@pytest.fixture(scope="module")
def rescorer(model):
    return Rescorer(model)


def scores(rescorer, lattice, *audio, **options):
    return rescorer.rescore(lattice, *audio, **options).lattice.arc_scores()


@pytest.mark.parametrize(
    ("samples", "rate"),
    [
        ((SPOKEN.samples * 2**15).round().astype(np.int16), 16_000),
        ((SPOKEN.samples * 2**15).round().astype("<i2").tobytes(), 16_000),
        ((SPOKEN.samples * 2**31).astype(np.int32), None),
        (SPOKEN.samples.tolist(), 16_000),
        (soxr.resample(SPOKEN.samples, 16_000, 44_100).astype(float), 44_100.0),
        (np.column_stack([OTHER, SPOKEN.samples]), 16_000),
        (np.array([SPOKEN.samples, OTHER]), 16_000),
    ],
    ids=["int16", "bytes", "int32", "list", "44.1 kHz", "columns", "rows"],
)
def test_samples_of_any_kind_score_alike(rescorer, samples, rate):
    lattice = toy.sausage(SPOKEN)
    expected = scores(rescorer, lattice, SPOKEN.samples)
    assert scores(rescorer, lattice, samples, rate=rate) == pytest.approx(expected, rel=0.05)


def test_the_callers_samples_are_left_alone(rescorer):
    samples = SPOKEN.samples + np.float32(0.1)
    samples.flags.writeable = False
    assert rescorer.rescore(toy.sausage(SPOKEN), samples).fits


@pytest.mark.parametrize(
    ("samples", "rate", "message"),
    [
        (SPOKEN.samples[::2], 8000, "sampled at 8000 Hz"),
        (SPOKEN.samples, "16k", "no sample rate"),
        (SPOKEN.samples, 32_000, "the audio: lasts"),
        (SPOKEN.samples * np.nan, 16_000, "not finite"),
        (np.zeros((100, 100)), 16_000, "up to 64 channels"),
        ([[1], [1, 2]], 16_000, "array of numbers"),
        (b"RIFF" + bytes(40), 16_000, "without a header"),
        (bytes(40), None, "rate=HZ"),
    ],
)
def test_what_is_no_such_audio_is_refused(rescorer, samples, rate, message):
    with pytest.raises(RescoreError, match=message):
        rescorer.rescore(toy.sausage(SPOKEN), samples, rate=rate)


def test_a_lattice_may_be_text_bytes_or_a_file(rescorer, tmp_path):
    data = format_lattice(lattice := toy.sausage(SPOKEN))
    (tmp_path / "a.lat").write_bytes(data)
    expected = scores(rescorer, lattice, SPOKEN.samples)
    for given in (data, data.decode(), tmp_path / "a.lat", str(tmp_path / "a.lat")):
        assert scores(rescorer, given, SPOKEN.samples).tolist() == expected.tolist()
    with pytest.raises(RescoreError, match="the lattice: holds several"):
        rescorer.rescore(data + data, SPOKEN.samples)


def test_an_archives_bytes_need_the_table(model, tmp_path):
    data = kaldi.write_archive(tmp_path / "a.ark", [700]).read_bytes()
    rescorer = Rescorer(model, words=tmp_path / "words.txt")
    words = rescorer.words(rescorer.rescore(data, SPOKEN.samples).lattice)
    assert [word.text for word in words] == SPOKEN.words


def test_a_model_serves_wherever_its_path_does(model, work):
    for name, given in (("path", model), ("record", load_model(model))):
        rescore_files("in", model=given, one_best=f"{name}.ctm", batch=Batch(jobs=2))
        decode("in", None, FirstPass(model=given), one_best=f"{name}.trn", batch=Batch(jobs=2))
    for ending in ("ctm", "trn"):
        assert (
            (work / f"path.{ending}").read_text() == (work / f"record.{ending}").read_text() != ""
        )
