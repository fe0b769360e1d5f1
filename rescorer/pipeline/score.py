"""Scoring files of transcripts."""

from rescorer.core.errors import RescoreError
from rescorer.core.phones import base_phone, is_silence
from rescorer.core.words import Word, is_marker
from rescorer.evaluation.alignment import DEFAULT_RULES, Rules
from rescorer.evaluation.scoring import Comparison, score
from rescorer.formats.files import PathLike
from rescorer.formats.labels import Level
from rescorer.formats.transcripts import Transcripts, read_transcripts


def score_files(
    reference: PathLike,
    hypothesis: PathLike,
    baseline: PathLike | None = None,
    *,
    rules: Rules = DEFAULT_RULES,
    level: Level = "word",
    skip_missing: bool = False,
) -> Comparison:
    """Score hypotheses, and a baseline's, against references of the same names.

    A reference without a hypothesis counts as deleted, unless `skip_missing` is set and neither
    system has one. Phones are compared without context, stress and silence.
    """
    systems = [(hypothesis, read_transcripts(hypothesis, level=level, recognised=True))]
    names = systems[0][1].keys()
    if baseline is not None:
        systems.append((baseline, read_transcripts(baseline, names, level=level, recognised=True)))
    hypothesised = dict.fromkeys(name for _, system in systems for name in system)
    references = read_transcripts(reference, hypothesised, level=level)
    for path, system in systems:
        if system.keys().isdisjoint(references):
            raise RescoreError(
                f"has no utterance in common with {reference}: names such as"
                f" {next(iter(system), '')!r} here, {next(iter(references), '')!r} there;"
                " rename one",
                path,
            )
    if skip_missing:
        references = {name: words for name, words in references.items() if name in hypothesised}
    sets = [references, *(system for _, system in systems)]
    references, *recognised = map(_speech_phones, sets) if level == "phone" else sets
    return Comparison(*(score(references, system, rules) for system in recognised))


def _speech_phones(transcripts: Transcripts) -> Transcripts:
    return {
        name: [
            Word(base_phone(label.text), label.start, label.end, label.confidence)
            for label in labels
            if not is_silence(label.text) and not is_marker(label.text)
        ]
        for name, labels in transcripts.items()
    }
