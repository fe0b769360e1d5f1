"""`rescore` with no subcommand."""

import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import soundfile

from rescorer import Rescorer, read_lattice
from rescorer.formats.transcripts import read_transcripts
from rescorer.pipeline.demo import EXAMPLE
from rescorer.pipeline.encoders import DEFAULT
from tests.lattice.builders import distance

ONE, OTHER = "spk4-100", "spk5-101"


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def texts(path):
    return {name: [w.text for w in words] for name, words in read_transcripts(path).items()}


@pytest.fixture
def rescore(cli, model, work):
    return lambda *args, **options: cli("--model", model, *args, **options)


@pytest.mark.parametrize("ending", ["trn", "mlf", "ctm"])
def test_one_best_is_right_and_is_the_output_lattices_best_path(rescore, cli, ending):
    result = rescore("--lattice", "in", "--out", "out", "--one-best", f"new.{ending}")
    assert result.exit_code == 0
    assert result.stderr.startswith("Rescored 24 utterances in ")
    cli("lattice", "best", "--lattice", "out", "--one-best", "again.trn")
    cli("lattice", "best", "--lattice", "in", "--one-best", "old.trn")
    assert texts(f"new.{ending}") == texts("again.trn") == texts("in/ref.trn") != texts("old.trn")


def test_consensus_on_request(rescore):
    assert rescore("--lattice", "in", "--mbr", "--one-best", "new.ctm").exit_code == 0
    assert texts("new.ctm") == texts("in/ref.trn")


def test_rescoring_an_output_changes_nothing_whatever_the_jobs(rescore):
    rescore("--lattice", "in", "--out", "once", "--jobs", 1)
    rescore("--lattice", "once", "--audio", "in", "--out", "twice", "--jobs", 2)
    assert len(files("once")) == 24
    assert files("once") == files("twice")


def test_one_lattice_gets_what_it_gets_in_a_batch(rescore):
    rescore("--lattice", "in", "--out", "all")
    rescore("--lattice", f"in/{ONE}.lat", "--out", "one.lat")
    assert Path("one.lat").read_bytes() == files("all")[f"{ONE}.lat"]


def test_lattices_from_a_pipe_find_their_audio_by_name(rescore):
    both = "".join(Path(f"in/{name}.lat").read_text() for name in (ONE, OTHER))
    assert rescore("--lattice", "-", "--audio", "in", "-i", "new.trn", input=both).exit_code == 0
    assert texts("new.trn") == {name: texts("in/ref.trn")[name] for name in (ONE, OTHER)}


def test_concatenated_lattices_do_not_share_one_recording(rescore):
    both = "".join(Path(f"in/{name}.lat").read_text() for name in (OTHER, ONE))
    result = rescore("--lattice", "-", "--audio", f"in/{ONE}.wav", "-i", "new.trn", input=both)
    assert result.exit_code == 1
    assert f"no audio named {OTHER}" in result.stderr
    assert texts("new.trn")[ONE] == texts("in/ref.trn")[ONE]


def test_a_lone_piped_lattice_takes_a_recording_of_any_name(rescore):
    Path(f"in/{ONE}.wav").rename("a.wav")
    piped = Path(f"in/{ONE}.lat").read_text()
    assert rescore("--lattice", "-", "--audio", "a.wav", "-i", "b.trn", input=piped).exit_code == 0
    assert texts("b.trn") == {ONE: texts("in/ref.trn")[ONE]}


def test_concatenated_lattices_find_audio_beside_them_and_are_counted(rescore):
    Path("in/all").write_text("".join(path.read_text() for path in Path("in").glob("*.lat")))
    result = rescore("--lattice", "in/all", "-i", "new.trn")
    assert re.fullmatch(r"Rescored 24 utterances in .* changed in \d+.\n", result.stderr)
    assert texts("new.trn") == texts("in/ref.trn")


def test_a_rerun_does_not_reuse_concatenated_lattices_whose_audio_has_changed(rescore):
    Path("lat").mkdir()
    Path("lat/a.lat").write_text("".join(Path(f"in/{n}.lat").read_text() for n in (ONE, OTHER)))
    Path("lat/b.lat").write_text("truncated")
    Path("out").mkdir()
    Path("out/a.lat").touch()
    arguments = "--lattice", "lat", "--audio", "in", "--out", "out", "-j", 1
    rescore(*arguments)
    remove_audio()
    assert f"no audio named {ONE}" in rescore(*arguments).stderr


def test_a_lattice_that_fails_before_its_audio_is_read_keeps_its_words(rescore):
    rescore("--lattice", f"in/{ONE}.lat", "--out", "one.lat")
    Path("one.lat").write_text(re.sub(r"\sx1=[-\d.]+", "", Path("one.lat").read_text()))
    result = rescore("--lattice", "one.lat", "--audio", f"in/{ONE}.wav", "-i", "new.trn")
    assert "has lost its old scores" in result.stderr
    assert texts("new.trn") == {"one": texts("in/ref.trn")[ONE]}


def test_a_lattice_without_times_costs_no_other_its_place_in_a_ctm(rescore):
    path = Path(f"in/{ONE}.lat")
    path.write_text(re.sub(r"\bt=\S+", "", path.read_text()))
    result = rescore("--lattice", "in", "-i", "new.ctm")
    assert (result.exit_code, result.stderr.count("Error")) == (1, 1)
    assert texts("new.ctm").keys() == texts("in/ref.trn").keys() - {ONE}


def test_a_huge_penalty_does_not_overflow_the_aligner(rescore):
    assert rescore("--lattice", f"in/{ONE}.lat", "-p", -1e15, "-i", "new.trn").exit_code == 0
    assert len(texts("new.trn")[ONE]) == 4


def test_scale_overrides_reach_the_header(rescore):
    rescore("--lattice", f"in/{ONE}.lat", "--out", "one.lat", "-s", 15, "-p", -4, "-a", 0.5)
    scales = read_lattice("one.lat").scales
    assert (scales.lm, scales.word_penalty, scales.acoustic) == (15, -4, 0.5)


def remove_audio():
    Path(f"in/{ONE}.wav").unlink()


def halve_audio():
    samples, rate = soundfile.read(f"in/{ONE}.wav")
    soundfile.write(f"in/{ONE}.wav", samples[: len(samples) // 2], rate)


def narrow_audio():
    soundfile.write(f"in/{ONE}.wav", soundfile.read(f"in/{ONE}.wav")[0][::2], 8000)


def truncate_lattice():
    path = Path(f"in/{ONE}.lat")
    path.write_bytes(path.read_bytes()[:-300])


FAULTS = [
    (remove_audio, f"{ONE}.lat: no audio named"),
    (halve_audio, f"{ONE}.wav: lasts"),
    (narrow_audio, f"{ONE}.wav: "),
    (truncate_lattice, f"{ONE}.lat"),
]


@pytest.mark.parametrize(("spoil", "message"), FAULTS)
def test_a_fault_is_one_line_and_leaves_no_file(rescore, work, spoil, message):
    spoil()
    result = rescore("--lattice", f"in/{ONE}.lat", "--out", "one.lat")
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1
    assert message in line
    assert [path.name for path in work.iterdir()] == ["in"]


def test_a_failed_utterance_keeps_its_first_pass_and_a_rerun_does_only_that_one(rescore, cli):
    audio = Path(f"in/{ONE}.wav").rename("aside.wav")
    result = rescore("--lattice", "in", "--out", "out", "--one-best", "new.trn")
    cli("lattice", "best", "--lattice", "in", "--one-best", "old.trn")
    assert result.exit_code == 1
    assert "Rescored 23 of 24" in result.stderr
    assert texts("new.trn") == texts("in/ref.trn") | {ONE: texts("old.trn")[ONE]}
    audio.rename(f"in/{ONE}.wav")
    result = rescore("--lattice", "in", "--out", "out", "--one-best", "new.trn")
    assert "23 kept from an earlier run" in result.stderr
    assert texts("new.trn") == texts("in/ref.trn")


@pytest.mark.parametrize("out", [f"in/{ONE}.lat", f"in/{ONE}.wav"])
def test_an_input_is_not_overwritten(rescore, out):
    before = files("in")
    assert "would be overwritten" in rescore("--lattice", f"in/{ONE}.lat", "--out", out).stderr
    assert files("in") == before


def test_unknown_words_are_named(rescore):
    path = Path(f"in/{ONE}.lat")
    path.write_text(path.read_text().replace("W=MOSS", "W=QQQX"))
    assert "got neutral scores: 1 (QQQX)" in rescore("--lattice", path, "--out", "o").stderr


def test_a_given_dictionary_replaces_the_models_pronunciations(rescore):
    Path("swapped.dic").write_text("SEE f iy\nFEE s iy\n")
    rescore("--lattice", "in", "--dict", "swapped.dic", "-i", "new.trn")
    swap = {"SEE": "FEE", "FEE": "SEE"}
    expected = {n: [swap.get(w, w) for w in words] for n, words in texts("in/ref.trn").items()}
    assert texts("new.trn") == expected != texts("in/ref.trn")


def test_threads_that_share_a_rescorer_get_the_results_of_one(encoder_model, development):
    def results(threads):
        rescorer = Rescorer(encoder_model)

        def one(path):
            lattice = rescorer.rescore(read_lattice(path), path.with_suffix(".wav")).lattice
            return lattice.scores["acoustic"].tolist(), rescorer.words(lattice)

        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(one, sorted(development.glob("*.lat"))))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        assert results(8) == results(1)
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("recognizer", ["sphinx", "htk", "kaldi"])
def test_homophones_stay_as_the_recognizer_chose_them(cli, shared, recognizer, tmp_path):
    """O and OH tie exactly."""
    folder, new = shared / f"benchmarks/an4-{recognizer}", tmp_path / "new.trn"
    first = {n: words for n, words in texts(folder / "dev.first-pass.trn").items() if "O" in words}
    first |= {
        n: words for n, words in texts(folder / "dev.first-pass.trn").items() if "OH" in words
    }
    (script := tmp_path / "list").write_text(
        "".join(f"{next((folder / 'dev').glob(f'{name}.*'))}\n" for name in first)
    )
    done = cli("-S", script, "--audio", shared / "corpora/an4/wav", "--encoder", "none", "-i", new)
    assert done.exit_code == 0
    merged = {n: [w.replace("OH", "O") for w in words] for n, words in first.items()}
    same = {
        n: ws for n, ws in texts(new).items() if [w.replace("OH", "O") for w in ws] == merged[n]
    }
    assert len(same) >= 5
    assert same == {name: first[name] for name in same}


def test_there_must_be_an_output(rescore):
    assert "give --out" in rescore("--lattice", "in").stderr


def test_an_option_before_a_subcommand_is_not_lost(cli):
    assert "put --lm after `lattice`" in cli("--lm", "x", "lattice", "best").stderr


def test_demo_shows_before_and_after(cli):
    lines = cli("demo").stdout.splitlines()
    reference, before, after = (
        [line[14:].split() for line in lines if line.startswith(f"  {title}")]
        for title in ("reference", "first pass", "rescored")
    )
    assert reference == list(texts(EXAMPLE / "reference.trn").values())
    old, new = (sum(map(distance, reference, words, strict=False)) for words in (before, after))
    assert lines[-2] == f"Errors in 71 words: {old} in the first pass, {new} after rescoring."
    assert new <= 0.8 * old


@pytest.mark.parametrize(("encoder", "most"), [("none", 8.5), (DEFAULT, 5.5)])
def test_an4_gain_holds(cli, shared, encoder, most, request, tmp_path):
    """The scoreboard's recipe, from PocketSphinx's 21.9%."""
    if encoder != "none":
        request.getfixturevalue("whisper")
    an4, lattices, model = shared / "corpora/an4", shared / "benchmarks/an4-sphinx", tmp_path / "m"
    audio, same, best = ("--audio", an4 / "wav"), ("-e", "O", "OH"), tmp_path / "new.trn"
    training = "--ref", an4 / "train.trn", "--dict", an4 / "etc/an4.dic", "--encoder", encoder
    cli("train", *audio, *training, "--out", model)
    dev = "--lattice", lattices / "dev", "--ref", an4 / "dev.trn"
    cli("tune", "--model", model, *audio, *dev, *same, "--out", model)
    cli("--model", model, *audio, "--lattice", lattices / "test", "--one-best", best)
    result = cli("score", "--ref", an4 / "test.trn", "--hyp", best, *same, "--json")
    assert json.loads(result.stdout)["error_rate"] <= most
