"""Further features on one core, at a usual size and at ten times that."""

import json
from collections.abc import Iterator
from pathlib import Path

from rescorer import Rescorer, read_lattices, report_confusions
from rescorer.formats.files import write_file
from rescorer.formats.lattices import KALDI_BINARY, Conventions
from rescorer.formats.transcripts import read_sentences, read_transcripts, write_transcripts
from rescorer.formats.utterances import AudioSource
from rescorer.pipeline.ngrams import learn_ngram
from tools.benchmark.measure import RESCORE, SHARED, Row, call, run, run_peer

_AN4, _KALDI = SHARED / "corpora/an4", SHARED / "benchmarks/an4-kaldi"
_LIBRI = SHARED / "corpora/librispeech"


def formats(work: Path) -> Iterator[Row]:
    """The main job on Kaldi's archives and Vosk's lists, with the audio in a manifest."""
    audio = AudioSource(_AN4 / "wav").find()
    lattices = read_lattices(_KALDI / "archives/test.aligned.lat.gz")
    entries = [KALDI_BINARY.format(each, Conventions()) for each in lattices]
    for copies in (1, 10):
        folder, names = work / f"formats-{copies}", _renamed(_AN4 / "test.trn", copies)
        rows = (
            {"file_name": str(_linked(audio[old].audio.path, folder, new))}
            for new, old in names.items()
        )
        write_file(manifest := folder / "metadata.jsonl", "\n".join(map(json.dumps, rows)))
        for new, old in names.items():
            _linked(_KALDI / f"nbest/test/{old}.json", folder / "lists", new)
        keyed = (b"%d-%s" % (copy, entry) for copy in range(copies) for entry in entries)
        write_file(folder / "lat.ark", b"".join(keyed))
        words = "--words", _KALDI / "archives/words.txt"
        for title, source, out in (
            ("an archive", (folder / "lat.ark", *words), "out.ark"),
            ("10-best lists", (folder / "lists",), "out/"),
        ):
            outputs = "--out", f"{folder}/{out}", "-i", folder / "best.ctm"
            timed = run(*RESCORE, "--lattice", *source, "--audio", manifest, *outputs)
            yield Row(f"rescore, {title}, {len(names):,} utterances", timed)
    rescorer, name = Rescorer(), next(iter(names.values()))
    result = (_KALDI / f"nbest/test/{name}.json").read_text()
    timed = call(
        lambda: rescorer.results(rescorer.rescore(result, audio[name].audio).lattice), repeats=5
    )
    yield Row("`Rescorer.rescore` and `results`, one of Vosk's results", timed)


def ngrams(work: Path) -> Iterator[Row]:
    """Learning a trigram model and writing it, against SRILM."""
    sentences = read_sentences(_LIBRI / "train.trn")
    for copies in (3, 30):
        lines = (
            " ".join(f"{word}{'X' * (copy // 2)}" for word in words[copy % 2 :])
            for copy in range(copies)
            for words in sentences
        )
        write_file(text := work / "text.txt", "\n".join(lines) + "\n")
        ours = run(*RESCORE, "ngram", "--text", text, "--out", work / "ours.arpa", repeats=2)
        smoothing = "-ukndiscount", "-interpolate", "-gt3min", 1
        theirs = run_peer("ngram-count", "-text", text, *smoothing, "-lm", work / "theirs.arpa")
        yield Row(f"ngram, {len(text.read_text().split()):,} words", ours, "ngram-count", theirs)
    yield Row("`learn_ngram`, the same", call(lambda: learn_ngram(text)))


def diagnoses(work: Path) -> Iterator[Row]:
    """`confusions --lattice`, and `score --characters`."""
    lattices = SHARED / "benchmarks/libri-sphinx"
    sides = _LIBRI / "test.trn", lattices / "test.first-pass.trn"
    for copies in (1, 10):
        folder, names = work / f"diagnoses-{copies}", _renamed(sides[0], copies)
        reference, hypothesis = files = folder / "ref.trn", folder / "hyp.trn"
        for path, source in zip(files, map(read_transcripts, sides), strict=True):
            write_transcripts(path, {new: source[old] for new, old in names.items()})
        for new, old in names.items():
            _linked(lattices / f"test/{old}.lat.gz", folder / "slf", new)
        both, size = ("--ref", reference, "--hyp", hypothesis), f"{len(names):,} utterances"
        options = "--dict", "en-us", "--lattice", folder / "slf", "--out", folder / "report"
        yield Row(
            f"confusions --lattice, {size}", run(*RESCORE, "confusions", *both, *options, repeats=2)
        )
        yield Row(f"score --characters, {size}", run(*RESCORE, "score", *both, "--characters"))
    timed = call(lambda: report_confusions(*files, "en-us", lattice=folder / "slf"))
    yield Row(f"`report_confusions` with lattices, {size}", timed)


def _renamed(transcripts: Path, copies: int) -> dict[str, str]:
    return {
        f"{copy}-{name}": name for copy in range(copies) for name in read_transcripts(transcripts)
    }


def _linked(source: Path, folder: Path, name: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    if not (link := folder / (name + "".join(source.suffixes))).exists():
        link.symlink_to(source)
    return link


JOBS = {"formats": formats, "ngram": ngrams, "diagnoses": diagnoses}
