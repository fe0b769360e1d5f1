"""Models that are trained on an encoder, and the encoder that each job gets."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from threadpoolctl import threadpool_limits

from rescorer import RescoreError, Rescorer, load_model, read_lattice, save_model, train
from rescorer.formats.audio import read_audio
from rescorer.formats.dictionary import english_dictionary
from rescorer.formats.transcripts import read_transcripts
from rescorer.pipeline.demo import EXAMPLE
from rescorer.pipeline.score import score_files
from tests import toy
from tests.checkpoints import write_checkpoint


def error(hypothesis, reference="in/ref.trn"):
    return score_files(reference, hypothesis).system.counts.error_rate


@pytest.fixture
def moved(encoder_model, tmp_path):
    """The model, as on a machine that lacks its encoder's folder."""
    model = load_model(encoder_model)
    source = replace(model.encoder.source, name=str(tmp_path / "gone"))
    save_model(replace(model, encoder=replace(model.encoder, source=source)), tmp_path / "moved")
    return tmp_path / "moved"


def test_a_model_of_hidden_states_removes_the_errors(cli, encoder_model, work):
    cli("lattice", "best", "--lattice", "in", "-i", "first.trn")
    cli("--lattice", "in", "--model", encoder_model, "--out", "out", "-i", "best.trn")
    assert error("best.trn") < 3 < 20 < error("first.trn")
    assert read_lattice("out/spk4-100.lat").header["features"] == "small-whisper"


def test_training_gives_the_same_file_on_any_number_of_cores(
    speech, checkpoint, encoder_model, tmp_path
):
    with threadpool_limits(1):
        again = train(speech, speech / "ref.trn", speech / "toy.dic", encoder=checkpoint).model
    save_model(again, tmp_path / "again")
    save_model(load_model(encoder_model), tmp_path / "copy")
    assert {(tmp_path / n).read_bytes() for n in ("again", "copy")} == {encoder_model.read_bytes()}


@pytest.mark.parametrize(
    "command",
    [
        ("--lattice", "in", "-i", "best.trn"),
        ("tune", "--lattice", "in", "--ref", "in/ref.trn", "--out", "tuned.model"),
        ("decode", "--audio", "in/spk4-100.wav"),
    ],
)
def test_a_model_runs_with_its_own_encoder_alone(cli, command, moved, checkpoint, work):
    other = write_checkpoint(work / "other", seed=1)
    for choice, cause in [
        ((), "no such"),
        (("--encoder", other), "other weights"),
        (("--encoder", "none"), "models of cepstra"),
    ]:
        result = cli(*command, "--model", moved, *choice)
        (line,) = result.stderr.splitlines()
        assert (result.exit_code, cause in line, "--encoder DIR" in line) == (1, True, True), line
    copy = shutil.copytree(checkpoint, work / "a copy")
    assert cli(*command, "--model", moved, "--encoder", copy).exit_code == 0


def test_the_recognizer_decodes_with_the_kernel_machine(cli, encoder_model, work):
    cli("decode", "--audio", "in", "--model", encoder_model, "--word-loop", "-i", "loop.trn")
    assert error("loop.trn") < 5


def test_noise_trains_every_scorer_on_an_encoder(speech, checkpoint):
    files = speech, speech / "ref.trn", speech / "toy.dic"
    rescorer, spoken = (
        Rescorer(train(*files, encoder=checkpoint, noise="pink").model),
        toy.speak(700),
    )
    noisy = spoken.samples + np.random.default_rng(0).normal(0, 0.006, len(spoken.samples))
    found = rescorer.words(rescorer.rescore(toy.sausage(spoken), noisy).lattice)
    assert list(rescorer.model.noisy) == ["state", "segment", "context", "gmm"]
    assert [word.text for word in found] == spoken.words


def test_an_encoder_that_is_neither_a_folder_nor_a_name_is_refused(speech):
    with pytest.raises(RescoreError, match="whisper base: there is no such encoder"):
        train(speech, speech / "ref.trn", speech / "toy.dic", encoder="whisper base")


@pytest.mark.parametrize("rate", [16_000, 8000])
def test_the_packaged_model_of_the_encoder_is_the_better_one(
    cli, whisper, rate, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("wav").mkdir()
    for path in EXAMPLE.glob("*.flac"):
        soundfile.write(
            f"wav/{path.stem}.wav", soxr.resample(read_audio(path, 16_000), 16_000, rate), rate
        )
    cli("--lattice", EXAMPLE, "--audio", "wav", "--out", "new", "-i", "new.trn")
    cli("--lattice", EXAMPLE, "--encoder", "none", "--out", "old", "-i", "old.trn")
    assert error("new.trn", EXAMPLE / "reference.trn") < error("old.trn", EXAMPLE / "reference.trn")
    features = [read_lattice(f"{out}/austen-0880.lat").header["features"] for out in ("new", "old")]
    assert features == ["openai/whisper-base", "cepstra"]


@pytest.mark.parametrize("english", [True, False])
def test_training_starts_from_the_packaged_model_only_if_the_phones_sound_alike(
    english, whisper, tmp_path
):
    """The second dictionary has the same names for other sounds, as another language might."""
    words = {
        word.text for each in read_transcripts(EXAMPLE / "reference.trn").values() for word in each
    }
    entries = english_dictionary(words).entries()
    phones = sorted(load_model().phone_models.phones[1:])
    names = dict(zip(phones, np.roll(phones, not english), strict=True))
    lines = (f"{e.word} {' '.join(names[phone] for phone in e.phones)}\n" for e in entries)
    (tmp_path / "dict").write_text("".join(lines))
    result = train(EXAMPLE, EXAMPLE / "reference.trn", tmp_path / "dict", scorers=["state"])
    assert result.is_adapted == english
    assert result.model.encoder.source == load_model().encoder.source
