"""Bringing the labels of references and hypotheses into the form in which they compare."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from rescorer.core.alternatives import NULL_WORD, TAGS
from rescorer.core.dictionary import Dictionary, DictionarySource
from rescorer.core.phone_sets import PhoneSet, phone_names
from rescorer.core.phones import is_silence
from rescorer.core.prose import is_prose, possible_words, without_punctuation
from rescorer.core.spelling import LITERAL, Spelling
from rescorer.core.words import Transcripts, Word, fold, is_marker, vocabulary_of
from rescorer.evaluation.alignment import Rules


def speech_phones(
    files: Sequence[Mapping[str, Sequence[Word]]], rules: Rules
) -> tuple[list[Transcripts], Rules]:
    """Name the phones of files in one phone set, less silence; and those of the equivalences."""
    strings = [[[p.text for p in ps if _is_unit(p.text)] for ps in f.values()] for f in files]
    names = {label: name for label, name in phone_names(*strings).items() if not is_silence(name)}
    find = PhoneSet(names.values()).find
    same = [
        (names.get(a) or find(a) or a, names.get(b) or find(b) or b) for a, b in rules.equivalences
    ]
    names |= {tag: tag for tag in TAGS}

    def renamed(labels: Sequence[Word]) -> list[Word]:
        return [
            Word(names[p.text], p.start, p.end, p.confidence) for p in labels if p.text in names
        ]

    phones = [{name: renamed(labels) for name, labels in file.items()} for file in files]
    return phones, replace(rules, equivalences=same, spelling=LITERAL)


def spoken_words(
    references: Transcripts, systems: Sequence[Transcripts], source: DictionarySource | None
) -> tuple[list[Transcripts], Spelling]:
    """Return references and hypotheses without punctuation, and the spelling that compares them.

    The labels of a system that writes no prose are its recognizer's words, and stay as they are.
    """
    said, *heard = map(vocabulary_of, (references, *systems))
    dictionary = source(possible_words(said.union(*heard))) if source else Dictionary()
    files, recognised = list(systems), set()
    for place, (system, labels) in enumerate(zip(systems, heard, strict=True)):
        if is_prose(system, labels):
            files[place], heard[place] = _cleaned(system, labels, (), dictionary)
        else:
            nulls = labels & {NULL_WORD}
            files[place] = without_punctuation(system, nulls, dictionary.__contains__, prose=False)
            recognised |= labels - nulls
    references, said = _cleaned(references, said, recognised, dictionary)
    return [references, *files], spelling_of([said, *heard], dictionary)


def spoken_references(
    references: Transcripts, recognised: Collection[str], source: DictionarySource
) -> tuple[Transcripts, Spelling]:
    """As `spoken_words`, where all that is known of the hypotheses is their distinct labels."""
    said = vocabulary_of(references)
    dictionary = source(possible_words(said).union(recognised))
    references, said = _cleaned(references, said, recognised, dictionary)
    return references, spelling_of([said, recognised], dictionary)


def spelling_of(vocabularies: Sequence[Collection[str]], dictionary: Dictionary) -> Spelling:
    """Return the conventions of some files' words, with what their dictionary says of them."""
    words = set[str]().union(*vocabularies) if dictionary else set()
    spelling = Spelling.of(*vocabularies, distinct=dictionary.contrasts(words))
    return replace(spelling, markers={word: dictionary.is_marker(word) for word in words})


def _cleaned(
    transcripts: Transcripts, labels: set[str], recognised: Collection[str], dictionary: Dictionary
) -> tuple[Transcripts, set[str]]:
    known = set(map(fold, recognised))
    cleaned = without_punctuation(
        transcripts,
        labels,
        lambda word: fold(word) in known or word in dictionary,
        is_prose(transcripts, labels),
    )
    return cleaned, labels if cleaned is transcripts else vocabulary_of(cleaned)


def _is_unit(label: str) -> bool:
    return label not in TAGS and not is_marker(label)
