"""Scoring files of transcripts."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rescorer.core.dictionary import DictionarySource
from rescorer.core.errors import RescoreError
from rescorer.core.spelling import LITERAL
from rescorer.core.words import Transcripts
from rescorer.evaluation.alignment import DEFAULT_RULES, Rules
from rescorer.evaluation.characters import by_characters
from rescorer.evaluation.labels import speech_phones, spoken_words
from rescorer.evaluation.scoring import Comparison, score
from rescorer.formats.ctm import by_segment
from rescorer.formats.dictionary import open_dictionary
from rescorer.formats.files import STANDARD_STREAM, PathLike
from rescorer.formats.labels import Level
from rescorer.formats.transcripts import UnnamedError, read_labels
lazy from rescorer.formats.kaldi.data import read_segments


def score_files(
    reference: PathLike,
    hypothesis: PathLike,
    baseline: PathLike | None = None,
    *,
    rules: Rules = DEFAULT_RULES,
    level: Level = "word",
    dictionary: DictionarySource | PathLike | None = None,
    literal: bool = False,
    characters: bool = False,
    skip_missing: bool = False,
) -> Comparison:
    """Score hypotheses, and a baseline's, against references of the same names.

    A reference without a hypothesis counts as deleted, unless `skip_missing` is set and neither
    system has one. Words are compared without punctuation, by the conventions that the files and
    the `dictionary` show, and phones without context, stress and silence. With `literal`, every
    label counts as it is written. With `characters`, the errors are those of the words' characters.
    """
    paths = [hypothesis] if baseline is None else [hypothesis, baseline]
    references, systems = _read(reference, paths, level)
    if skip_missing:
        references = {n: words for n, words in references.items() if any(n in s for s in systems)}
    spelling = LITERAL
    if level == "word" and not literal:
        if isinstance(dictionary, str | os.PathLike):
            dictionary = open_dictionary(dictionary)
        (references, *systems), spelling = spoken_words(references, systems, dictionary)
    elif not literal:
        (references, *systems), rules = speech_phones([references, *systems], rules)
    rules = replace(rules, spelling=rules.spelling or spelling)
    scores = (score(references, system, rules) for system in systems)
    return Comparison(*(map(by_characters, scores) if characters else scores))


def _read(
    reference: PathLike, paths: Sequence[PathLike], level: Level
) -> tuple[Transcripts, list[Transcripts]]:
    """The first system's names are those at hand, unless it takes the references to tell them."""
    references = None
    try:
        systems = [read_labels(paths[0], level=level, recognised=True)]
    except UnnamedError:
        if os.fspath(paths[0]) == STANDARD_STREAM:
            raise
        references = read_labels(reference, level=level)
        systems = [read_labels(paths[0], references, level=level, recognised=True)]
    systems += [read_labels(path, systems[0], level=level, recognised=True) for path in paths[1:]]
    if (folder := _data_folder(reference)) is not None:
        segments = read_segments(folder)
        systems = [
            each if segments.keys() & each.keys() else by_segment(each, segments)
            for each in systems
        ]
    names = dict.fromkeys(name for system in systems for name in system)
    references = references or read_labels(reference, names, level=level)
    for path, system in zip(paths, systems, strict=True):
        if system.keys().isdisjoint(references):
            raise RescoreError(
                f"has no utterance in common with {reference}: names such as"
                f" {next(iter(system), '')!r} here, {next(iter(references), '')!r} there;"
                " rename one",
                path,
            )
    return references, systems


def _data_folder(reference: PathLike) -> Path | None:
    """The folder of Kaldi's references, if it has `segments`. A CTM may then be by recording."""
    folder = Path(reference) if Path(reference).is_dir() else Path(reference).parent
    return folder if (folder / "segments").is_file() else None
