"""The commands on Kaldi's archives, decode folders and data folders."""

import gzip
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rescorer import load_model, read_lattices, score_files
from rescorer.formats.lattices import KALDI_BINARY, KALDI_TEXT, SLF, format_of
from rescorer.formats.transcripts import read_transcripts
from rescorer.formats.utterances import AudioSource
from tests import kaldi, toy

SEEDS = range(100, 124)
SCRIPT = Path(__file__).parents[2] / "tools/kaldi_rescore.sh"


def texts(path):
    return {name: [w.text for w in words] for name, words in read_transcripts(path).items()}


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def transition_ids(source):
    return [
        sorted(ids.values[a:b].tolist() for a, b in zip(ids.start, ids.stop, strict=True))
        for ids in (lattice.transition_ids for lattice in read_lattices(source, "decode/words.txt"))
    ]


@pytest.fixture
def rescore(cli, model, work):
    for job in (1, 2):
        kaldi.write_archive(Path(f"decode/lat.{job}.gz"), SEEDS[12 * job - 12 : 12 * job])
    return lambda *args, **options: cli("--model", model, "--audio", "in", *args, **options)


@pytest.mark.parametrize(
    "lattices",
    [
        ["decode"],
        ["decode/lat.1.gz", "decode/lat.2.gz"],
        ["decode/lat.1.gz", "--lattice", "ark:decode/lat.2.gz"],
        ["decode/lat.*.gz"],
        ["-", "--words", "decode/words.txt"],
    ],
)
def test_archives_are_rescored_into_one(rescore, cli, lattices):
    piped = b"".join(path.read_bytes() for path in sorted(Path("decode").glob("*.gz")))
    result = rescore("--lattice", *lattices, "--out", "new.gz", "-i", "text", input=piped)
    assert result.stderr.startswith("Rescored 24 utterances in ")
    cli("lattice", "best", "--lattice", "new.gz", "--words", "decode/words.txt", "-i", "again.trn")
    assert texts("text") == texts("again.trn") == texts("in/ref.trn")
    assert Path("text").read_text().splitlines() == sorted(Path("text").read_text().splitlines())
    assert transition_ids("new.gz") == transition_ids("decode")


def test_a_folder_gets_each_archive_under_its_name_whatever_the_jobs(rescore):
    rescore("--lattice", "decode", "--out", "all")
    rescore("--lattice", "decode/lat.2.gz", "--out", "one/")
    rescore("--lattice", "decode", "--out", "shard/", "--shard", "2/2", "-j", 1)
    assert names_in("all") == ["lat.1.gz", "lat.2.gz"]
    assert len({Path(f"{out}/lat.2.gz").read_bytes() for out in ("all", "one", "shard")}) == 1


@pytest.mark.parametrize(
    ("entry", "out", "kind"),
    [
        (kaldi.as_binary, "out.lat", KALDI_BINARY),
        (kaldi.as_binary, "out.txt.gz", KALDI_TEXT),
        (kaldi.as_binary, "out.slf", SLF),
        (kaldi.as_text, "out.ark", KALDI_TEXT),
    ],
)
def test_the_output_has_the_inputs_format_unless_its_ending_names_another(
    cli, work, entry, out, kind
):
    kaldi.write_archive(Path("a"), [1, 2], entry)
    cli("lattice", "posteriors", "--lattice", "a", "--out", out)
    assert format_of(out) is kind
    first, second = (cli("lattice", "nbest", "--lattice", path).stdout for path in ("a", out))
    assert first == second != ""


def test_slf_becomes_an_archive_with_its_penalty_in_the_costs(cli, work):
    kaldi.write_archive(Path("decode/unused"), [])
    assert "--words" in cli("lattice", "posteriors", "--lattice", "in", "--out", "a.ark").stderr
    words = "--words", "decode/words.txt"
    cli("lattice", "posteriors", "--lattice", "in", "--out", "a.ark", *words)
    old, new = read_lattices("in"), read_lattices("a.ark", words[1])
    for before, after in zip(old, new, strict=True):
        assert after.arc_scores() == pytest.approx(before.arc_scores(), abs=1e-3)


def test_a_lattice_that_fails_stays_in_the_archive_as_it_came(rescore):
    Path("in/spk5-101.wav").unlink()
    result = rescore("--lattice", "decode/lat.1.gz", "--out", "new.ark")
    error, summary = result.stderr.splitlines()
    assert (result.exit_code, "no audio named spk5-101" in error) == (1, True)
    assert summary.startswith("Rescored 11 of 12 utterances")
    assert kaldi.as_binary("spk5-101", kaldi.arcs_of(101)) in Path("new.ark").read_bytes()


def test_what_is_left_of_a_damaged_archive_does_not_replace_an_earlier_result(rescore):
    Path("new.ark").write_text("earlier")
    Path("decode/cut").write_bytes(gzip.decompress(Path("decode/lat.1.gz").read_bytes())[:-50])
    result = rescore("--lattice", "decode/cut", "decode/lat.2.gz", "--out", "new.ark")
    assert "Rescored 23 of 24" in result.stderr and "is truncated" in result.stderr
    assert (Path("new.ark").read_text(), len(transition_ids("incomplete-new.ark"))) == (
        "earlier",
        23,
    )


@pytest.mark.parametrize(("gain", "shift", "scale"), [(1, 40, 10), (0.1, 4, 1)])
def test_a_chain_models_frame_shift_and_scale_are_told_from_the_audio(rescore, gain, shift, scale):
    kaldi.write_archive(Path("chain/a.ark"), SEEDS, subsampling=3, gain=gain, shift=shift)
    rescore("--lattice", "chain/a.ark", "--out", "new.slf", "-i", "new.trn")
    assert texts("new.trn") == texts("in/ref.trn")
    assert {lattice.scales.lm for lattice in read_lattices("new.slf")} == {scale}


def test_tune_and_train_take_archives_and_the_model_remembers_the_table(rescore, cli, model):
    Path("decode/words.txt").rename("table")
    given = "--lattice", "decode", "--words", "table", "--audio", "in", "--ref", "in/ref.trn"
    assert "in 96 words" in cli("tune", *given, "--model", model, "--out", "tuned").stdout
    rescore("--lattice", "decode", "--model", "tuned", "-i", "new.trn")
    assert texts("new.trn") == texts("in/ref.trn")
    cli("train", *given, "--dict", "in/toy.dic", "--scorers", "none", "--out", "trained")
    cli(
        "train",
        "--lattice",
        "in",
        *given[4:],
        "--dict",
        "in/toy.dic",
        "--scorers",
        "none",
        "--out",
        "slf",
    )
    assert set(load_model("trained").pairs) & set(load_model("slf").pairs)


@pytest.fixture
def call(work):
    """A data folder of one call: the utterances take turns on its two channels."""
    spoken, time = {f"spk{seed % 6}-{seed}": toy.speak(seed) for seed in SEEDS}, 0
    samples, lines = np.zeros((sum(len(each.samples) for each in spoken.values()), 2)), []
    for turn, (name, each) in enumerate(spoken.items()):
        samples[time : (end := time + len(each.samples)), turn % 2] = each.samples
        lines.append(f"{name} call-{'AB'[turn % 2]} {time / toy.RATE} {end / toy.RATE}\n")
        time = end
    soundfile.write("call.flac", samples, toy.RATE)
    (data := Path("data")).mkdir()
    (data / "segments").write_text("".join(lines))
    (data / "wav.scp").write_text("call-A sox call.flac -t wav - remix 1 |\ncall-B call.flac\n")
    (data / "reco2file_and_channel").write_text("call-A sw1 A\ncall-B sw1 B\n")
    (data / "text").write_text("".join(f"{n} {' '.join(s.words)}\n" for n, s in spoken.items()))
    rows = [
        (*line.split()[1:], " ".join(s.words))
        for line, s in zip(lines, spoken.values(), strict=True)
    ]
    stm = (
        f"sw1 {side[-1]} {side} {a} {b} {words}\n"
        for side, a, b, words in sorted(rows, key=lambda row: row[0])
    )
    (data / "stm").write_text("".join(stm))
    return data


def test_a_ctm_is_in_the_recordings_name_channel_and_time(rescore, call):
    rescore("--lattice", "decode", "--audio", call, "-i", "new.ctm")
    rows = [line.split() for line in Path("new.ctm").read_text().splitlines()]
    start = (toy.speak(100).edges[-1] + toy.speak(101).edges[1]) / 100
    assert rows[48][:3] == ["sw1", "B", f"{start:.3f}"]
    assert rows == sorted(rows, key=lambda row: (row[1], float(row[2])))
    counts = score_files(call / "text", "new.ctm").system.counts
    assert (counts.length, counts.errors) == (96, 0)


def test_sclite_scores_that_ctm(rescore, call, peer):
    rescore("--lattice", "decode", "--audio", call, "-i", "new.ctm")
    command = (
        peer("sclite"),
        "-r",
        call / "stm",
        "stm",
        "-h",
        "new.ctm",
        "ctm",
        "-o",
        "rsum",
        "stdout",
    )
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    (total,) = (line.replace("|", " ").split() for line in report.splitlines() if "| Sum " in line)
    assert total[1:8] == ["24", "96", "96", "0", "0", "0", "0"]


@pytest.fixture
def an4(shared, work):
    return shared / "corpora/an4", shared / "benchmarks/an4-kaldi/archives"


def kaldis_best(peer, archive, table):
    command = (
        peer("lattice-best-path"),
        f"--acoustic-scale={1 / 11}",
        f"ark:gunzip -cf {archive} |",
        "ark,t:-",
    )
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    words = dict(line.split()[::-1] for line in table.read_text().splitlines())
    return {key: [words[number] for number in numbers] for key, *numbers in map(str.split, lines)}


def test_an_archive_gives_the_errors_of_its_slf(cli, an4):
    corpus, archives = an4
    for lattices, best in (
        (archives / "test.aligned.lat.gz", "ark.trn"),
        (archives.parent / "test", "slf.trn"),
    ):
        inputs = "--lattice", lattices, "--audio", corpus / "wav"
        assert cli(*inputs, "--encoder", "none", "-i", best).exit_code == 0
    assert score_files("slf.trn", "ark.trn").system.counts.errors == 0


@pytest.mark.parametrize("out", ["new.lat.gz", "new.txt"])
def test_kaldi_goes_on_from_our_archive(cli, an4, peer, out):
    (corpus, archives), to_ctm = an4, peer("lattice-to-ctm-conf")
    inputs = "--lattice", archives / "test.aligned.lat.gz", "--audio", corpus / "wav"
    cli(*inputs, "--encoder", "none", "-s", 11, "-p", -3, "--out", out, "-i", "new.trn")
    assert kaldis_best(peer, out, archives / "words.txt") == texts("new.trn")
    command = (
        to_ctm,
        "--decode-mbr=false",
        "--inv-acoustic-scale=11",
        f"ark:gunzip -cf {out} |",
        "-",
    )
    ctm = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert len(ctm.splitlines()) == sum(map(len, texts("new.trn").values()))


def test_the_step_leaves_a_folder_that_is_scored_as_it_is(an4, peer, monkeypatch):
    corpus, archives = an4
    peer("lattice-align-words")
    for source, name in {
        "test.lat.gz": "exp/decode/lat.1.gz",
        "transitions.mdl": "exp/final.mdl",
        "words.txt": "lang/words.txt",
        "word_boundary.int": "lang/phones/word_boundary.int",
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(archives / source, name)
    for name, text in {
        "exp/decode/scoring_kaldi/wer_details/lmwt": "11\n",
        "data/wav.scp": "".join(
            f"{n} flac -cds {u.audio.path} |\n" for n, u in AudioSource(corpus).find().items()
        ),
        "local/score.sh": '#!/bin/sh\necho "$@" >scored\n',
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    Path("local/score.sh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    subprocess.run(
        [SCRIPT, "data", "lang", "exp/decode", "exp/new", "--", "--encoder", "none"], check=True
    )
    assert names_in("exp/new") == ["lat.1.gz", "log", "num_jobs", "text"]
    assert Path("scored").read_text() == "data lang exp/new\n"
    assert kaldis_best(peer, "exp/new/lat.1.gz", archives / "words.txt") == texts("exp/new/text")
    assert len(texts("exp/new/text")) == 130
