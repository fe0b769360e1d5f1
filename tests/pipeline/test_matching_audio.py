"""Audio that is not simply what the lattice was decoded from, and times that are wrong."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rescorer import RescoreError, Rescorer, read_lattice, score_files
from rescorer.evaluation.alignment import Rules
from rescorer.features.noise import add_noise
from rescorer.formats.transcripts import read_transcripts
from rescorer.pipeline.demo import EXAMPLE
from tests import toy

ONE = "spk4-100"


def texts(rescorer, lattice, audio):
    return [word.text for word in rescorer.words(rescorer.rescore(lattice, audio).lattice)]


@pytest.fixture(params=["model", "encoder_model"])
def rescorer(request):
    return Rescorer(request.getfixturevalue(request.param))


@pytest.fixture(params=["none", "whisper"])
def packaged(request):
    if request.param == "none":
        return Rescorer(encoder="none")
    request.getfixturevalue("whisper")
    return Rescorer()


@pytest.mark.parametrize("channel", [0, 1, 2])
def test_the_channel_that_fits_the_lattice_is_used(rescorer, channel, tmp_path):
    spoken = toy.speak(700, count=8)
    parties = [np.resize(toy.speak(seed, count=8).samples, len(spoken.samples)) for seed in (1, 2)]
    parties.insert(channel, spoken.samples)
    soundfile.write(tmp_path / "call.wav", np.column_stack(parties), toy.RATE, "FLOAT")
    lattice = replace(toy.sausage(spoken), scales=replace(toy.sausage(spoken).scales, lm=1.0))
    call, mono = (rescorer.rescore(lattice, x) for x in (tmp_path / "call.wav", spoken.samples))
    assert call.fits
    assert call.lattice.arc_scores() == pytest.approx(mono.lattice.arc_scores(), abs=0.1)


def test_channels_in_opposite_phase_do_not_cancel(rescorer, tmp_path):
    spoken = toy.speak(700)
    soundfile.write(tmp_path / "a.wav", np.outer(spoken.samples, [1, -1]), toy.RATE)
    assert texts(rescorer, toy.sausage(spoken), tmp_path / "a.wav") == spoken.words


def test_digital_silence_keeps_the_first_pass_and_fails_the_run(cli, model, work):
    soundfile.write(f"in/{ONE}.wav", 0 * soundfile.read(f"in/{ONE}.wav")[0], toy.RATE)
    result = cli("--model", model, "--lattice", "in", "-i", "new.trn")
    cli("lattice", "best", "--lattice", "in", "-i", "old.trn")
    assert result.exit_code == 1
    assert f"{ONE}.wav: does not match" in result.stderr
    assert read_transcripts("new.trn") == read_transcripts("in/ref.trn") | {
        ONE: read_transcripts("old.trn")[ONE]
    }


def test_another_utterance_of_the_right_length_keeps_the_first_pass(packaged):
    lattice = read_lattice(EXAMPLE / "austen-0880.lat")
    right, other = (soundfile.read(EXAMPLE / f"austen-{n}.flac")[0] for n in ("0880", "0870"))
    assert packaged.rescore(lattice, right).fits
    wrong = packaged.rescore(lattice, other[: len(right)])
    assert not wrong.fits
    assert wrong.lattice.arc_scores() == pytest.approx(lattice.arc_scores(), abs=1e-3)


@pytest.mark.parametrize("noise", ["white", "pink"])
def test_the_right_recording_fits_in_noise(packaged, noise):
    for path in EXAMPLE.glob("*.lat"):
        clean = soundfile.read(path.with_suffix(".flac"))[0]
        noisy = add_noise(clean, noise, 10, np.random.default_rng(0))
        assert packaged.rescore(read_lattice(path), noisy).fits, path.name


@pytest.mark.parametrize("factor", [1 / 3, 1 / 4, 3])
def test_times_at_another_frame_rate_are_corrected(rescorer, factor):
    spoken = toy.speak(700)
    lattice = toy.sausage(spoken)
    rescored = rescorer.rescore(replace(lattice, times=factor * lattice.times), spoken.samples)
    assert rescored.lattice.times == pytest.approx(lattice.times, abs=1e-3)
    assert [word.text for word in rescorer.words(rescored.lattice)] == spoken.words


def test_times_that_no_frame_rate_explains_are_refused(rescorer):
    spoken = toy.speak(700)
    lattice = toy.sausage(spoken)
    with pytest.raises(RescoreError, match="give the very audio"):
        rescorer.rescore(replace(lattice, times=2 * lattice.times), spoken.samples)


def test_kaldi_lattices_need_no_word_alignment(cli, shared, whisper, tmp_path):
    an4, kaldi = shared / "corpora/an4", shared / "benchmarks/an4-kaldi"
    names = sorted(read_transcripts(an4 / "dev.trn"))[::3]

    def errors(part):
        Path(script := tmp_path / "list").write_text(
            "".join(f"{next((kaldi / part).glob(f'{name}.*'))}\n" for name in names)
        )
        assert cli("-S", script, "--audio", an4 / "wav", "-i", tmp_path / "a.trn").exit_code == 0
        rules, files = Rules([("O", "OH")]), (an4 / "dev.trn", tmp_path / "a.trn")
        return score_files(*files, rules=rules, skip_missing=True).system.counts.errors

    assert errors("dev-unaligned") <= errors("dev") + 2


def test_short_recordings_of_other_words_do_no_harm(shared, whisper):
    """A dense lattice of a second or two holds a path for almost any speech."""
    folder, rescorer = shared / "benchmarks/an4-htk/dev", Rescorer()
    files = {path.stem: path for path in (shared / "corpora/an4/wav").rglob("*.*")}
    lattices = {path.name.partition(".")[0]: path for path in sorted(folder.iterdir())}
    samples = [soundfile.read(files[name])[0] for name in lattices]
    changed = []
    for k, path in enumerate(lattices.values()):
        if len(samples[k]) <= 1.5 * 16_000:
            lattice = read_lattice(path)
            other = np.resize(samples[(k + 40) % len(samples)], len(samples[k]))
            before = [word.text for word in rescorer.words(lattice)]
            changed.append(texts(rescorer, lattice, other) != before)
    assert len(changed) > 30
    assert sum(changed) <= 1
