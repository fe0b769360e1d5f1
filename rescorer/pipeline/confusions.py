"""From files of transcripts to a confusion report."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from rescorer.batch.outputs import claim_outputs
from rescorer.core.dictionary import DictionarySource
from rescorer.core.errors import RescoreError
from rescorer.evaluation.alignment import DEFAULT_RULES, Rules
from rescorer.evaluation.analysis import Analysis
from rescorer.evaluation.confusions import DEFAULT_PAIRS
from rescorer.evaluation.edits import SCLITE
from rescorer.evaluation.phone_alignment import align_phones
from rescorer.evaluation.scoring import Comparison
from rescorer.formats.dictionary import open_dictionary
from rescorer.formats.files import STANDARD_STREAM, PathLike, output_name, write_file
from rescorer.formats.lattice_files import LatticeFiles, given_paths
from rescorer.formats.ledger import one_job
from rescorer.formats.pairs import write_pairs
from rescorer.formats.speakers import find_speakers
from rescorer.formats.utterances import AudioSource
from rescorer.pipeline.score import score_files
from rescorer.report import exports, summary
from rescorer.report.tables import Findings
lazy from rescorer.pipeline.clips import ClipCutter
lazy from rescorer.pipeline.diagnoses import diagnose_errors
lazy from rescorer.report.page.document import format_page

MAX_PHONES = 500
_PAGE = ".html"
_EXPORTS: dict[str, Callable[[Findings], str]] = {
    ".txt": exports.format_text,
    ".csv": exports.format_csv,
    ".json": exports.format_json,
}
AUDIO_MINUTES = 8.0  # About 3 MB of the page.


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
    audio_minutes: float = AUDIO_MINUTES,
    lattice: LatticeFiles | None = None,
    words: PathLike | None = None,
    speakers: PathLike | None = None,
    rules: Rules = DEFAULT_RULES,
    skip_missing: bool = False,
) -> Findings:
    """Analyse the errors, write each output in the format of its ending, and return the findings.

    Without a dictionary, the labels are phones. An output with no ending is a folder, which gets
    every format. `audio` adds clips to the HTML page. With the hypotheses' `lattice`, each error is
    looked up there.
    """
    files = [file for output in outputs for file in _report_files(output)]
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
    known = find_speakers(utterances, speakers)
    by_name = None if known.origin == "utterances" else known.by_name
    try:
        findings = _analyse(comparison, source, by_name)
    except RescoreError as error:
        raise error.within(dictionary or hypothesis) from None
    if lattice:
        diagnoses, remarks = diagnose_errors(comparison.system, lattice, words, source)
        findings = replace(findings, diagnoses=diagnoses, remarks=(*findings.remarks, *remarks))
    given = {"--ref": reference, "--hyp": hypothesis, "--baseline": baseline, "--dict": dictionary}
    given |= {"--lattice": " ".join(map(str, given_paths(lattice))), "--words": words}
    given |= {"--audio": audio, "--speakers": speakers}
    options = [(name, os.fspath(value)) for name, value in given.items() if value]
    if audio is not None:
        options += [("--audio-minutes", f"{audio_minutes:g}")] * (audio_minutes != AUDIO_MINUTES)
        options += [("--raw-rate", str(raw_rate))] * (raw_rate is not None)
    options += _scoring_options(rules, dictionary is None, skip_missing)
    names, cutter = comparison.system.names, None
    if audio is not None:
        cutter = ClipCutter(names, found, Path(audio), 60 * audio_minutes)
    for path, ending in files:
        if ending == _PAGE:
            write_file(path, format_page(findings, options, cutter.cut if cutter else None))
        else:
            write_file(path, _EXPORTS[ending](findings))
    if pairs is not None:
        write_pairs(pairs, findings.system.confusions.pairs(max_pairs))
    return replace(findings, remarks=(*findings.remarks, *(cutter.remarks() if cutter else ())))


def _scoring_options(rules: Rules, phones: bool, skip_missing: bool) -> list[tuple[str, str]]:
    flags = {"--phones": phones, "--skip-missing": skip_missing}
    return [
        ("--weights", "sclite" if rules.weights == SCLITE else "hresults"),
        *(("-e", " ".join(pair)) for pair in rules.equivalences),
        *((name, "") for name, is_given in flags.items() if is_given),
    ]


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
    comparison: Comparison, dictionary: DictionarySource | None, speakers: Mapping[str, str] | None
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
    findings = Findings(comparison, system, next(iter(baseline), None), speakers, tuple(remarks))
    return replace(findings, unit="phone") if dictionary is None else findings
