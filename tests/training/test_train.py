"""`rescore train`."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from threadpoolctl import threadpool_limits

from rescorer import RescoreError, Rescorer, load_model, save_model, train
from rescorer.cli.stages import stages
from rescorer.core.words import Word
from rescorer.features.noise import add_noise
from rescorer.formats.dictionary import parse_dictionary
from rescorer.training.pairs import recognizer_pairs
from tests import toy


def train_in(folder, **options):
    return train(folder, folder / "ref.trn", folder / "toy.dic", **{"encoder": "none"} | options)


@pytest.fixture
def command(cli, speech, tmp_path, monkeypatch):
    shutil.copytree(speech, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    inputs = "--audio", ".", "--ref", "ref.trn", "--dict", "toy.dic", "--scorers", "none"
    return lambda *args: cli("train", *inputs, *args)


def append(path, text):
    Path(path).write_text(Path(path).read_text() + text)


def rescored_words(model, spoken, samples):
    rescorer = Rescorer(model)
    return [w.text for w in rescorer.words(rescorer.rescore(toy.sausage(spoken), samples).lattice)]


def test_the_same_inputs_give_the_same_file_on_any_number_of_cores(speech, model, tmp_path):
    with threadpool_limits(1):
        save_model(train_in(speech).model, tmp_path / "again.model")
    assert (tmp_path / "again.model").read_bytes() == model.read_bytes()


def test_training_survives_and_says_what_it_skipped(command):
    soundfile.write("spk0-short.wav", np.zeros(900), toy.RATE)
    Path("spk0-broken.wav").write_text("not audio")
    for name in ("spk0-odd", "spk0-rare"):
        shutil.copy("spk0-0.wav", f"{name}.wav")
    append("toy.dic", "ZOO z uw\n")
    append("ref.trn", "SEE SAW (spk0-short)\nME (spk0-broken)\nME (spk0-absent)\n")
    append("ref.trn", "QQQX ME (spk0-odd)\nZOO (spk0-rare)\n")
    result = command("--out", "toy.model")
    assert result.exit_code == 0
    for text in (
        "Skipped spk0-absent: no audio",
        "Skipped spk0-broken: spk0-broken.wav: ",
        "Skipped spk0-short: its audio is too short",
        "the dictionary lacks: 1 (QQQX)",
        "too rare to learn: 2 (uw, z)",
        "on 50 utterances of 6 speakers",
    ):
        assert text in result.stderr


def shift_transcripts(count):
    """Give the first lines their neighbours' words. Returns the names of those that changed."""
    lines = Path("ref.trn").read_text().splitlines(keepends=True)
    words, names = zip(*(line.split("(") for line in lines), strict=True)
    shifted = [*np.roll(words[:count], 1), *words[count:]]
    Path("ref.trn").write_text("".join(map("{}({}".format, shifted, names, strict=True)))
    return [name.strip(")\n") for name in names[:count]]


def test_utterances_with_the_words_of_others_are_named_and_skipped(command):
    wrong = shift_transcripts(4)
    skipped = train_in(Path(), scorers=[]).skipped
    assert set(skipped.values()) == {"its audio does not match its transcript"}
    assert skipped.keys() <= set(wrong)
    assert len(skipped) >= 3


def test_transcripts_that_are_off_by_a_line_give_no_model(command):
    shift_transcripts(48)
    result = command("--out", "toy.model")
    assert "most utterances cannot be used" in result.stderr
    assert (result.exit_code, Path("toy.model").exists()) == (1, False)


def test_each_utterance_is_learned_from_the_channel_that_has_its_words(speech, tmp_path):
    shutil.copytree(speech, tmp_path, dirs_exist_ok=True)
    for seed in range(48):
        ours = toy.speak(seed).samples
        call = np.column_stack([ours, np.resize(toy.speak(seed + 500).samples[3000:], len(ours))])
        soundfile.write(next(tmp_path.glob(f"*-{seed}.wav")), np.roll(call, seed, 1), toy.RATE)
    result, spoken = train_in(tmp_path, scorers=["state"]), toy.speak(700, count=10)
    assert len(result.skipped) <= 2
    assert rescored_words(result.model, spoken, spoken.samples) == spoken.words


def test_an_utterance_that_is_too_long_is_called_so(speech, tmp_path, monkeypatch):
    for module in ("hmm.forced", "training.matching"):
        monkeypatch.setattr(f"rescorer.{module}.MAX_CELLS", 100_000)
    shutil.copytree(speech, tmp_path, dirs_exist_ok=True)
    long = toy.speak(900, count=40)
    soundfile.write(tmp_path / "spk1-long.wav", long.samples, toy.RATE)
    append(tmp_path / "ref.trn", f"{' '.join(long.words)} (spk1-long)\n")
    assert "too long to align" in train_in(tmp_path, scorers=[]).skipped["spk1-long"]


def test_pairs_come_from_a_file(command):
    Path("pairs.txt").write_text("F S\nm aa\n")
    command("--pairs", "pairs.txt", "--out", "toy.model")
    assert load_model("toy.model").pairs == (("f", "s"), ("m", "aa"))


def test_pairs_come_from_the_first_passs_errors(command):
    Path("lat").mkdir()
    spoken = toy.speak(3)
    swapped = [{"SEE": "FEE", "FEE": "SEE"}.get(word, word) for word in spoken.words]
    assert swapped != spoken.words
    links = "".join(f"J={i} S={i} E={i + 1} W={word} a=-1\n" for i, word in enumerate(swapped))
    nodes = "".join(f"I={i} t={i}\n" for i in range(5))
    Path("lat/spk3-3.lat").write_text(f"N=5 L=4\n{nodes}{links}")
    command("--lattice", "lat", "--out", "toy.model")
    assert load_model("toy.model").pairs == (("f", "s"),)


def test_one_speaker_is_held_out_by_utterance_and_says_so(command):
    assert "held out utterances" in command("--speakers", "(s)", "--out", "toy.model").stderr


@pytest.mark.parametrize("out", ["ref.trn", "spk0-0.wav", "."])
def test_a_model_replaces_nothing_but_a_model(command, out):
    result = command("--out", out)
    assert result.exit_code == 1
    assert result.stderr.startswith(f"Error: {out}: ")


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("ref.trn", "SEE (elsewhere)\n", "names none of the audio"),
        ("ref.trn", "SEE (spk0-0)\n", "too little speech"),
        ("toy.dic", "ZOO z uw\n", "lacks most of the references' words"),
    ],
)
def test_unusable_input_is_one_line(command, path, text, message):
    Path(path).write_text(text)
    (line,) = command("--out", "toy.model").stderr.splitlines()
    assert message in line


def test_an_unknown_scorer_is_refused_at_once(speech):
    with pytest.raises(RescoreError, match="no scorer 'neural'"):
        train_in(speech, scorers=["neural"])


def test_telephone_speech_in_another_phone_set(tmp_path):
    toy.write_corpus(tmp_path, range(36), rate=8000)
    lines = (
        f"{word} {' '.join(f'q{p}' for p in way.split())}\n" for word, way in toy.WORDS.items()
    )
    (tmp_path / "toy.dic").write_text("".join(lines))
    model, spoken = train_in(tmp_path).model, toy.speak(700)
    assert model.front_end.rate == 8000
    vowels = set(np.array(model.phone_models.phones)[model.phone_models.vowels])
    assert vowels == {"qaa", "qiy"}
    assert rescored_words(model, spoken, spoken.samples[::2]) == spoken.words


def test_noise_trains_every_scorer(speech, tmp_path):
    save_model(train_in(speech, noise="pink").model, tmp_path / "noisy.model")
    model, spoken = load_model(tmp_path / "noisy.model"), toy.speak(700)
    assert list(model.scorers) == ["state", "segment", "context", "frame", "kernel", "gmm"]
    noisy = add_noise(spoken.samples, "pink", 12, np.random.default_rng(0))
    assert rescored_words(model, spoken, noisy) == spoken.words


@pytest.mark.parametrize("seed", [0, 3])
def test_the_speaker_with_most_of_the_speech_is_not_held_out(command, seed):
    names = sorted(path.stem for path in Path().glob("*.wav"))
    Path("utt2spk").write_text("".join(f"{name} {'ab'[n > 1]}\n" for n, name in enumerate(names)))
    result = command("--speakers", "utt2spk", "--seed", seed, "--out", "toy.model")
    assert "on 48 utterances of 2 speakers" in result.stderr
    assert "No scorer has a weight yet" in result.stderr


def test_phone_lattices_give_pairs_if_the_references_are_phones_too(command):
    Path("phones").mkdir()
    Path("phones/spk0-0.lat").write_text("N=3 L=2\nJ=0 S=0 E=1 W=F a=0\nJ=1 S=1 E=2 W=IY1 a=0\n")
    assert "holds phones" in command("--lattice", "phones", "--out", "toy.model").stderr
    dictionary = parse_dictionary("F f\nS s\nIY1 iy\n")
    reference, hypothesis = ({"u": [Word(phone), Word("IY1")]} for phone in "SF")
    (pair,) = recognizer_pairs(reference, hypothesis, dictionary)
    assert {*pair[:2]} == {"f", "s"}


@pytest.mark.filterwarnings("error")
def test_a_terminal_sees_each_stage(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr("tqdm.tqdm.monitor_interval", 0)  # Its thread would outlive the test.
    with stages("Training", 2) as announce:
        for stage in ("first", "second", "third"):
            announce(stage)
    assert re.search("Training.*first.*second.*third", capsys.readouterr().err)


def test_pairs_that_are_never_spoken_are_not_silently_replaced(command):
    append("toy.dic", "ZOO z uw\n")
    Path("pairs").write_text("z s\n")
    assert "pairs: has no pair" in command("--pairs", "pairs", "--out", "toy.model").stderr
