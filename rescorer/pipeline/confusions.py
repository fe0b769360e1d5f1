"""From files of transcripts to a confusion report, with its clips of audio."""

import io
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from rescorer.batch.outputs import claim_outputs
from rescorer.core.arrays import Seconds
from rescorer.core.dictionary import DictionarySource
from rescorer.core.errors import RescoreError
from rescorer.evaluation.alignment import DEFAULT_RULES, Rules
from rescorer.evaluation.analysis import Analysis
from rescorer.evaluation.confusions import DEFAULT_PAIRS
from rescorer.evaluation.phone_alignment import align_phones
from rescorer.evaluation.scoring import Comparison
from rescorer.formats.audio import Audio, audio_info, read_audio
from rescorer.formats.dictionary import open_dictionary
from rescorer.formats.files import STANDARD_STREAM, PathLike, output_name, write_file
from rescorer.formats.ledger import one_job
from rescorer.formats.pairs import write_pairs
from rescorer.formats.speakers import find_speakers
from rescorer.formats.utterances import AudioSource, Utterance
from rescorer.pipeline.score import score_files
from rescorer.report import exports, summary
from rescorer.report.examples import Clip
from rescorer.report.tables import Findings
lazy from rescorer.report.page import format_page

MAX_PHONES = 500
_PAGE = ".html"
_EXPORTS: dict[str, Callable[[Findings], str]] = {
    ".txt": exports.format_text,
    ".csv": exports.format_csv,
    ".json": exports.format_json,
}
_AUDIO_BUDGET: Seconds = 480  # About 3 MB of the page.
_LONGEST_CLIP: Seconds = 30


@one_job()
def report_confusions(
    reference: PathLike,
    hypothesis: PathLike,
    dictionary: PathLike | None,
    outputs: Iterable[PathLike] = (),
    *,
    baseline: PathLike | None = None,
    pairs: PathLike | None = None,
    max_pairs: int = DEFAULT_PAIRS,
    audio: PathLike | None = None,
    raw_rate: int | None = None,
    speakers: PathLike | None = None,
    rules: Rules = DEFAULT_RULES,
    skip_missing: bool = False,
) -> Findings:
    """Analyse the errors, write each output in the format of its ending, and return the findings.

    Without a dictionary, the labels are phones. An output with no ending is a folder, which gets
    every format. `audio` adds clips to the HTML page.
    """
    files = [file for output in outputs for file in _report_files(output)]
    sources = {"Reference": reference, "Hypothesis": hypothesis, "Baseline": baseline}
    claim_outputs([pairs, *(path for path, _ in files)])
    source = None if dictionary is None else open_dictionary(dictionary)
    comparison = score_files(
        reference,
        hypothesis,
        baseline,
        rules=rules,
        level="phone" if dictionary is None else "word",
        dictionary=source,
        skip_missing=skip_missing,
    )
    found = {} if audio is None else AudioSource(audio, None, raw_rate).find(aliases=True)
    utterances = [found.get(name) or name for name in comparison.system.names]
    try:
        findings = _analyse(comparison, source, utterances, speakers)
    except RescoreError as error:
        raise error.within(dictionary or hypothesis) from None
    cutter = _ClipCutter(found, Path(audio or ""))
    for path, ending in files:
        if ending == _PAGE:
            names = {role: os.fspath(source) for role, source in sources.items() if source}
            write_file(path, format_page(findings, names, cutter.cut if found else None))
        else:
            write_file(path, _EXPORTS[ending](findings))
    if pairs is not None:
        write_pairs(pairs, findings.system.confusions.pairs(max_pairs))
    return replace(findings, remarks=(*findings.remarks, *cutter.remarks()))


def _report_files(output: PathLike) -> list[tuple[PathLike, str]]:
    if output_name(output) == STANDARD_STREAM:
        return [(output, ".txt")]
    path, endings = Path(output), (_PAGE, *_EXPORTS)
    if not path.suffix or path.is_dir():
        return [(path / f"confusions{ending}", ending) for ending in endings]
    ending = _PAGE if path.suffix.lower() == ".htm" else path.suffix.lower()
    if ending not in endings:
        raise RescoreError(f"the ending names no format; use {', '.join(endings)}", output)
    return [(path, ending)]


def _analyse(
    comparison: Comparison,
    dictionary: DictionarySource | None,
    utterances: Sequence[Utterance | str],
    speakers: PathLike | None,
) -> Findings:
    scores = [score for score in (comparison.system, comparison.baseline) if score]
    words = {label for score in scores for label in score.alignment.labels}
    known = None if dictionary is None else dictionary(words)
    if words and known is not None and not known:
        problem = (
            "has none of the transcripts' words; give their dictionary, or --phones for phones"
        )
        raise RescoreError(problem)
    if (count := len(words if known is None else known.phones)) > MAX_PHONES:
        problem = f"has {count:,} phones, and the limit is {MAX_PHONES}; are they words?"
        raise RescoreError(problem)
    system, *baseline = (Analysis(score, align_phones(score.alignment, known)) for score in scores)
    remarks = summary.remarks(comparison)
    if unknown := sorted({word for each in (system, *baseline) for word in each.phones.unknown}):
        remarks.append(
            "Words that the dictionary lacks are left out of the phone counts, with the errors"
            f" next to them: {summary.some(unknown)}."
        )
    found = find_speakers(utterances, speakers)
    by_name = None if found.origin == "utterances" else found.by_name
    return Findings(comparison, system, next(iter(baseline), None), by_name, tuple(remarks))


class _ClipCutter:
    """Cuts clips from the audio. A report is still worth having where some cannot be cut."""

    def __init__(self, utterances: Mapping[str, Utterance], source: Path) -> None:
        self._utterances, self._source = utterances, source
        self._failures: dict[str, RescoreError] = {}

    def cut(self, clips: Sequence[Clip]) -> dict[Clip, bytes]:
        sounds, left = {}, _AUDIO_BUDGET
        for clip in clips:
            if left <= 0:
                break
            try:
                audio, rate = self._locate(clip)
                samples = read_audio(audio, rate)
            except RescoreError as error:
                self._failures.setdefault(clip.name, error)
                continue
            if len(samples):
                stream = io.BytesIO()
                loudest = max(float(np.abs(samples).max()), 0.01)
                soundfile.write(stream, samples * (0.7 / loudest), rate, format="MP3")
                sounds[clip] = stream.getvalue()
                left -= len(samples) / rate
        return sounds

    def remarks(self) -> list[str]:
        if not self._failures:
            return []
        first = next(iter(self._failures.values()))
        return [f"Utterances without clips: {summary.some(list(self._failures))}. {first}"]

    def _locate(self, clip: Clip) -> tuple[Audio, int]:
        if clip.name not in self._utterances:
            raise RescoreError(f"has no audio named {clip.name}", self._source)
        audio = self._utterances[clip.name].audio
        info = audio_info(audio)
        if clip.start > info.duration:
            raise RescoreError(f"ends before the word at {clip.start:.2f} s", audio.path)
        end = min(clip.end or info.duration, info.duration, clip.start + _LONGEST_CLIP)
        span = replace(audio, start=audio.start + clip.start, end=audio.start + end)
        return span, 16_000 if info.rate >= 16_000 else 8_000
