"""`rescore decode` on real speech."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
import soundfile
from pocketsphinx import Decoder

from rescorer.formats.lm.reader import read_lm
from rescorer.formats.slf.reader import read_lattice
from rescorer.formats.transcripts import read_transcripts
from rescorer.lattice.nbest import nbest
from rescorer.lattice.paths import best_path, path_words

GRAMMARS = Path(__file__).parents[2] / "grammars"
NAMES = ["an86-fbbh-b", "an87-fbbh-b", "an251-fash-b", "an253-fash-b"]
ENTER = "an87-fbbh-b"  # ENTER SIX TWO FOUR
JSGF = "#JSGF V1.0; grammar g; <d> = two | four | six | /2/ eight; public <s> = {};"


def listing(path, files):
    path.write_text("".join(f"{file}\n" for file in files))
    return path


def said(lattice, path=None):
    path = best_path(lattice) if path is None else path
    return " ".join(word.text for word in path_words(lattice, path))


def test_pocketsphinx_lattices_hold_its_own_words_and_true_lm_scores(cli, an4, an4_audio, tmp_path):
    files = {"dict": str(an4 / "etc/an4.dic"), "lm": str(an4 / "etc/an4.lm")}
    script = listing(tmp_path / "list", map(an4_audio.get, NAMES))
    options = "--dict", files["dict"], "--lm", files["lm"], "-i", tmp_path / "first.ctm"
    assert cli("decode", "-S", script, "--out", tmp_path, *options, "-j", 1).exit_code == 0
    lm, written = read_lm(files["lm"]), read_transcripts(tmp_path / "first.ctm")
    for name in NAMES:
        decoder = Decoder(loglevel="FATAL", **files)
        decoder.start_utt()
        decoder.process_raw(
            soundfile.read(an4_audio[name], dtype="int16")[0].tobytes(), False, True
        )
        decoder.end_utt()
        lattice = read_lattice(tmp_path / f"{name}.lat")
        assert said(lattice) == " ".join(word.text for word in written[name])
        assert said(lattice).replace("OH", "O") == decoder.hyp().hypstr.replace("OH", "O")
        for path in nbest(lattice, 5):
            uniform = (len(said(lattice, path).split()) + 1) * lm.logp[lm.index("YES")]
            assert lattice.scores["lm"][path].sum() == pytest.approx(uniform, abs=0.01)


def test_pocketsphinx_takes_a_model_in_htks_spelling(cli, an4_audio, tmp_path):
    words = "!ENTER", "!EXIT", r"Y\105S", "NO"
    lines = "\\data\\", "ngram 1=4", "\\1-grams:", *(f"-1 {word}" for word in words), "\\end\\"
    (tmp_path / "lm").write_text("\n".join(lines), "utf-16")
    result = cli("decode", "--audio", an4_audio["an251-fash-b"], "--lm", tmp_path / "lm")
    assert result.stdout == "YES (an251-fash-b)\n"


def test_the_english_model_is_the_default(cli, an4_audio):
    assert cli("decode", "--audio", an4_audio["an251-fash-b"]).stdout == "yes (an251-fash-b)\n"


def test_a_dictionarys_words_need_not_be_in_the_english_model(cli, an4_audio, tmp_path):
    (tmp_path / "dict").write_text("QYESQ Y EH S\nQNOQ N OW\n")
    result = cli("decode", "--audio", an4_audio["an251-fash-b"], "--dict", tmp_path / "dict")
    assert result.stdout == "QYESQ (an251-fash-b)\n"


@pytest.fixture(params=["pocketsphinx", "builtin"])
def engine(request):
    if request.param == "builtin":
        return "--model", request.getfixturevalue("monophones")
    return "--engine", "pocketsphinx"


def test_a_grammar_holds_on_every_path(cli, an4_audio, tmp_path, engine):
    (grammar := tmp_path / "g").write_text(JSGF.format("(enter | erase) <d> <d> [<d>]"))
    cli("decode", "--audio", an4_audio[ENTER], "-w", grammar, "--out", tmp_path / "a.lat", *engine)
    lattice = read_lattice(tmp_path / "a.lat")
    assert said(lattice) == "enter six two four"
    for path in nbest(lattice, 20):
        command, *digits = said(lattice, path).split()
        assert command in ("enter", "erase")
        assert len(digits) in (2, 3)
        chance = 0.5 * math.prod(0.4 if digit == "eight" else 0.2 for digit in digits)
        assert lattice.scores["lm"][path].sum() == pytest.approx(math.log(chance), abs=0.01)


def test_order_and_jobs_change_nothing(cli, an4_audio, tmp_path, engine):
    for jobs, names in [(1, NAMES), (2, NAMES[::-1])]:
        script = listing(tmp_path / "list", map(an4_audio.get, names))
        options = "-w", GRAMMARS / "spelling.gram", "--out", tmp_path / str(jobs), "-j", jobs
        assert cli("decode", "-S", script, *options, *engine).exit_code == 0
    for name in NAMES:
        assert (tmp_path / f"1/{name}.lat").read_bytes() == (
            tmp_path / f"2/{name}.lat"
        ).read_bytes()


def test_odd_clips_have_no_words_and_bad_ones_fail_alone(cli, an4_audio, tmp_path, engine):
    speech = soundfile.read(an4_audio[ENTER])[0]
    (folder := tmp_path / "audio").mkdir()
    for name, samples, rate in [
        ("click", speech[:50], 16_000),
        ("good", np.repeat(speech, 2) + 0.1, 32_000),
        ("narrow", speech[::2], 8000),
        ("short", speech[:2400], 16_000),
        ("zeros", np.zeros(9000), 16_000),
    ]:
        soundfile.write(folder / f"{name}.wav", samples, rate)
    (grammar := tmp_path / "g").write_text(JSGF.format("enter <d> <d> <d>"))
    result = cli(
        "decode", "--audio", folder, "-w", grammar, "--out", tmp_path, "-i", "-", "-j", 1, *engine
    )
    assert result.exit_code == 1
    assert result.stdout.split() == ["(click)", "enter", "six", "two", "four", "(good)", "(zeros)"]
    assert "narrow.wav: is sampled at 8000 Hz" in result.stderr
    assert "short.wav: no sentence fits" in result.stderr
    assert said(read_lattice(tmp_path / "zeros.lat")) == ""


def test_the_word_loop_stays_under_20_percent_on_an4(cli, an4, monophones, tmp_path):
    options = "--model", monophones, "--word-loop", "-i", tmp_path / "first.mlf", "-j", 1
    assert cli("decode", "--audio", an4 / "wav/an4test_clstk", *options).exit_code == 0
    score = cli(
        "score", "--ref", an4 / "test.trn", "--hyp", tmp_path / "first.mlf", "-e", "O", "OH"
    )
    assert float(score.stdout.split("Acc=")[1].split()[0]) > 80


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--lm", "etc/an4.lm"], "FOUR"),
        (["--bigram", "train.trn"], "FOUR"),
        (["--lm", "en-us"], "FOUR"),
        (["--phone-loop"], "s ih k s"),
        (["--phone-loop", "--bigram", "train.trn"], "s ih k s"),
    ],
)
def test_loops_with_a_language_model(
    cli, an4, an4_audio, monophones, monkeypatch, options, expected
):
    monkeypatch.chdir(an4)
    result = cli("decode", "--audio", an4_audio[ENTER], "--model", monophones, *options)
    assert f" {expected} " in result.stdout


def test_scales_come_from_a_configuration_file(cli, an4_audio, monophones, tmp_path):
    settings = f"model = {json.dumps(str(monophones))}\n[decode]\nword-penalty = -7\nlm-scale = 3"
    (tmp_path / "c").write_text(settings)
    cli(
        "decode",
        "-C",
        tmp_path / "c",
        "-s",
        4,
        "--audio",
        an4_audio[ENTER],
        "--out",
        tmp_path / "a.lat",
    )
    scales = read_lattice(tmp_path / "a.lat").scales
    assert (scales.word_penalty, scales.lm) == (-7, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-w g --lm en-us", "--grammar defines the language"),
        ("--phone-loop --engine pocketsphinx", "are for --engine builtin"),
        ("--word-loop", "give them with --dict"),
        ("-w g", "such as qqzz"),
        ("-w g --dict d", "only the CMU phones"),
        ("-s 0", "above 0"),
        ("--out one.lat", "cannot hold 2 lattices"),
    ],
)
def test_settings_that_cannot_work(cli, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        soundfile.write(f"{name}.wav", np.zeros(100), 16_000)
    Path("g").write_text("( yes | qqzz )")
    Path("d").write_text("qqzz q X")
    result = cli("decode", "--audio", ".", "-j", 1, *options.split())
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr
