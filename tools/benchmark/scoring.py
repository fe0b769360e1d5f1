"""`rescore score` and `rescore confusions`, beside HResults and sclite."""

import random
import re
import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from math import nan
from pathlib import Path
from statistics import median

import numpy as np

from rescorer.core.words import Word
from rescorer.evaluation.alignment import align
from rescorer.formats.dictionary import english_dictionary
from rescorer.formats.transcripts import Transcripts, read_transcripts, write_transcripts
from tools.benchmark.measure import RESCORE, SHARED, Measurement, Row, call, run, run_peer
from tools.browser import chromium, follow, open_report

_AN4, _LIBRI = "130 utterances", "100,000 utterances"
_HOUR = "one utterance of an hour"
_FILTERS = (
    *("words=wrong", "speaker=s042", "q=the", "q=of+the", "q=s077-0771", "kind=deletion"),
    *("reference=THE&hypothesis=A", "phone=ih&as=ah", "context=PV&of=baseline", "changed=broken"),
    *("from=0&below=0.5&words=any", "outcome=worse&sort.utterances=utterance", "map=change"),
    *("sort.word-errors=reference", "q=and&kind=substitution&context=FV&below=0.9"),
)


def score(work: Path) -> Iterator[Row]:
    """Word errors of small, long and many transcripts."""
    for size, (reference, hypothesis) in _files(work).items():
        repeats = 3 if size == _AN4 else 1
        spoken, decoded = (path.with_suffix(".mlf") for path in (reference, hypothesis))
        ours = run(*RESCORE, "score", "--ref", spoken, "--hyp", decoded, repeats=repeats)
        theirs = run_peer("HResults", "-I", spoken, "/dev/null", decoded, repeats=repeats)
        agree = theirs and _hresults_counts(theirs.result) == _hresults_counts(ours.result)
        yield Row(f"score, timed MLF, {size}", ours, "HResults", theirs, agree)

        files = "--ref", reference, "--hyp", hypothesis
        ours = run(*RESCORE, "score", *files, "--weights", "sclite", repeats=repeats)
        sides = "-r", reference, "trn", "-h", hypothesis, "trn"
        theirs = run_peer("sclite", *sides, "-i", "rm", "-o", "rsum", "stdout", repeats=repeats)
        agree = theirs and _sclite_counts(theirs.result) == _hresults_counts(ours.result)
        yield Row(f"score, trn, {size}", ours, "sclite", theirs, agree)

    yield Row(
        f"score --baseline, trn, {size}", run(*RESCORE, "score", *files, "--baseline", files[1])
    )
    said_words, heard_words = (
        [[word.text for word in words] for words in read_transcripts(path).values()]
        for path in (reference, hypothesis)
    )
    yield Row(f"`align`, {size}", call(lambda: align(said_words, heard_words).errors))


def confusions(work: Path) -> Iterator[Row]:
    """The confusion report in all four formats."""
    for size, (reference, hypothesis) in _files(work).items():
        files = "--ref", reference, "--hyp", hypothesis, "--dict", "en-us"
        yield Row(
            f"confusions, {size}", run(*RESCORE, "confusions", *files, "--out", work / "report")
        )
    an4 = SHARED / "corpora/an4"
    files = "--ref", an4 / "test.trn", "--hyp", SHARED / "benchmarks/an4-htk/test.first-pass.mlf"
    extras = "--dict", an4 / "etc/an4.dic", "--audio", an4 / "wav", "--out", work / "report.html"
    yield Row(f"confusions with clips, {_AN4}", run(*RESCORE, "confusions", *files, *extras))


def report_page(work: Path) -> Iterator[Row]:
    """Opening the confusion report in Chromium, and filtering it."""
    reference, hypothesis = _files(work)[_LIBRI]
    draw, timed = random.Random(0), read_transcripts(hypothesis.with_suffix(".mlf"))
    words = list(english_dictionary())[::4]

    def varied(word: Word) -> Word:
        """The source has few distinct errors, and a real set of this size has very many."""
        text = draw.choice(words).upper() if draw.random() < 0.05 else word.text
        return replace(word, text=text, confidence=draw.random())

    sure = {name: list(map(varied, own)) for name, own in timed.items()}
    write_transcripts(rescored := work / "page.ctm", sure)
    shorter = {n: [word for word in ws if draw.random() > 0.05] for n, ws in timed.items()}
    write_transcripts(baseline := work / "page-baseline.trn", shorter)
    files = "--ref", reference, "--hyp", rescored, "--baseline", baseline, "--dict", "en-us"
    made = run(*RESCORE, "confusions", *files, "--out", page := work / "page.html")
    title = f"confusions with a baseline and confidences, {_LIBRI}"
    yield Row(title, made, note=f"a page of {page.stat().st_size / 1e6:.0f} MB")
    if (program := shutil.which("chromium")) is None:
        yield Row(title, made, "Chromium")
        return
    with chromium(program) as browser:
        tab, started = (
            browser.new_page(viewport={"width": 1440, "height": 900}),
            time.perf_counter(),
        )
        open_report(tab, page)
        yield Row("the page opens", Measurement(time.perf_counter() - started, nan, None, None))
        tab.locator("#matrix").scroll_into_view_if_needed()  # The largest of the views.
        passes = [[follow(tab, f"#{address}") for address in _FILTERS] for _ in range(3)]
    for what, runs in zip(("the window", "the whole page"), np.transpose(passes), strict=True):
        seconds = runs.min(axis=1)
        slowest = Measurement(max(seconds), nan, None, None)
        note = f"median {median(seconds):.2f} s; {runs[:, 0].max():.2f} s in the first of 3 passes"
        yield Row(f"{what} answers the slowest of {len(_FILTERS)} filters", slowest, note=note)


def _files(work: Path) -> dict[str, tuple[Path, Path]]:
    """Write each size's references and hypotheses as trn, and beside that as MLF."""
    files = {}
    for number, size in enumerate((_AN4, _HOUR, _LIBRI)):
        files[size] = work / f"scoring{number}-ref.trn", work / f"scoring{number}-hyp.trn"
        if not files[size][1].exists():
            for path, transcripts in zip(files[size], _transcripts(size), strict=True):
                write_transcripts(path.with_suffix(".mlf"), transcripts)
                write_transcripts(path, transcripts)
            labels = files[size][0].with_suffix(".mlf")  # HResults looks for .lab.
            labels.write_text(labels.read_text().replace('.rec"', '.lab"'))
    return files


def _transcripts(size: str) -> tuple[Transcripts, Transcripts]:
    """Real recognition errors. The large sizes join or cut up LibriSpeech's utterances."""
    if size == _AN4:
        decoded = read_transcripts(SHARED / "benchmarks/an4-htk/test.first-pass.mlf")
        return read_transcripts(SHARED / "corpora/an4/test.trn"), decoded
    columns = []
    for part in ("dev", "test"):
        spoken = read_transcripts(SHARED / f"corpora/librispeech/{part}.trn")
        decoded = read_transcripts(SHARED / f"benchmarks/libri-sphinx/{part}.first-pass.trn")
        texts = (
            [[word.text for word in side[name]] for name in spoken] for side in (spoken, decoded)
        )
        alignment = align(*texts)
        columns += [column for place in range(len(spoken)) for column in alignment.columns(place)]
    draw, columns = random.Random(0), columns * 2
    spoken, decoded = {}, {}
    for number in range(1 if size == _HOUR else 100_000):
        first = draw.randrange(len(columns) // 4)
        piece = columns[first : first + (10_000 if size == _HOUR else draw.randint(8, 24))]
        name = f"s{number // 1000:03}-{number:06}"
        spoken[name], decoded[name], end = [Word(word) for word, _ in piece if word], [], 0.0
        for word in filter(None, (word for _, word in piece)):
            decoded[name].append(Word(word, end, end := end + draw.randint(10, 60) / 100))
        decoded[name] = decoded[name] or [Word("UH", 0.0, 0.1)]  # HResults would skip it.
    return spoken, decoded


def _hresults_counts(text: str) -> tuple[str, ...]:
    hits, deletions, substitutions, insertions = re.findall(
        r"WORD.*H=(\d+), D=(\d+), S=(\d+), I=(\d+)", text
    )[0]
    return hits, substitutions, deletions, insertions


def _sclite_counts(text: str) -> tuple[str, ...]:
    return re.findall(r"Sum\s*\|[\d\s]+\|\s*(\d+)\s+(\d+)\s+(\d+)\s+(\d+)", text)[0]


JOBS = {"score": score, "confusions": confusions, "report-page": report_page}
