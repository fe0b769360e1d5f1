"""Transcripts in and out: telling the formats apart, and naming their utterances."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rescorer.core.alternatives import BEGIN, first_wording
from rescorer.core.collector import collector_paused
from rescorer.core.errors import RescoreError
from rescorer.core.words import (
    Transcripts,
    Word,
    bare_word,
    is_marker,
    vocabulary_of,
    without_variant,
)
from rescorer.formats import ctm, mlf, trn
from rescorer.formats.files import STANDARD_STREAM, PathLike, ending_of, read_text, write_file
from rescorer.formats.labels import Level
from rescorer.formats.mlf import TranscriptEntry
from rescorer.formats.names import utterance_name
lazy from rescorer.core.dictionary import Dictionary, DictionarySource
lazy from rescorer.evaluation.labels import spoken_references
lazy from rescorer.formats import textgrid
lazy from rescorer.formats.folders import walk
lazy from rescorer.formats.foreign import foreign_document, foreign_table
lazy from rescorer.formats.manifests.reader import manifest_entries, parse_manifest

_WRITERS = {".mlf": mlf.format_entry, ".trn": trn.format_trn, ".txt": trn.format_keyed}
_LIBRISPEECH = ".trans.txt"
_GATHERING_FILES = ("text", "metadata.csv", "metadata.jsonl")
_ABOUT = re.compile(r"(readme|licen[cs]e|copying|notice)(\.|$)", re.IGNORECASE)
_SAMPLE_LINES = 200  # Enough to tell a format by.


class UnnamedError(RescoreError):
    """A file's lines seem to be plain sentences. Their names may yet be known from elsewhere."""


def read_transcripts(
    path: PathLike,
    names: Collection[str] | None = None,
    *,
    level: Level = "word",
    recognised: bool = False,
) -> Transcripts:
    """Return each utterance's words, as `read_labels` finds them.

    Markers are left out of words; the "phone" level keeps them. Of alternatives, the first counts.
    """
    labels = read_labels(path, names, level=level, recognised=recognised)
    return _plain_words(labels, lambda label: level == "word" and is_marker(label))


def read_references(
    path: PathLike, names: Collection[str] | None, dictionary: DictionarySource
) -> Transcripts:
    """As `read_transcripts`, with words as the dictionary has them: without prose's punctuation."""
    references, spelling = spoken_references(read_labels(path, names), (), dictionary)
    return _plain_words(references, spelling.is_marker)


def read_labels(
    path: PathLike,
    names: Collection[str] | None = None,
    *,
    level: Level = "word",
    recognised: bool = False,
) -> Transcripts:
    """Return each utterance's labels as they are written, from a file or a folder's tree.

    A file is MLF, trn, a Sphinx transcription, Kaldi text, CTM, a manifest, a TextGrid or a label
    file. A folder holds a file for each utterance, LibriSpeech's files, Kaldi's `text` or a
    `metadata.csv`; where there are both `.lab` and `.rec` files, `recognised` takes the latter.
    Alternatives have the tags of `core.alternatives`.

    `names` are those of the utterances at hand. An MLF's wildcards are matched against them, and
    a name that differs from one only in case, or in `_` for a space, takes its spelling. Other
    utterances are still returned.
    """
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        entries: Iterable[TranscriptEntry] = _folder_entries(
            Path(path), level, recognised, names or ()
        )
    else:
        entries = _entries(path, level, names or ())
    with collector_paused():
        found = _distinct(entries)
    if not found:
        raise RescoreError("holds no transcripts; give MLF, trn, Kaldi text or CTM", path)
    return _named(found, names)


def read_sentences(path: PathLike) -> list[list[str]]:
    """Return the words of plain sentences, one a line, or of any transcripts, without punctuation.

    Each word has its commonest spelling, so `The` at a sentence's start is `the`.
    """
    is_folder = os.path.isdir(path)  # noqa: PTH112
    entries = (
        _folder_entries(Path(path), "word", False, ())
        if is_folder
        else _entries(path, "word", plain=True)
    )
    labels = {str(number): entry.words for number, entry in enumerate(entries)}
    references, spelling = spoken_references(labels, (), lambda _: Dictionary())
    texts = [[w.text for w in ws] for ws in _plain_words(references, spelling.is_marker).values()]
    counts, usual = Counter(word for text in texts for word in text), dict[str, str]()
    spelled = {
        word: usual.setdefault(spelling.key(word), "_".join(without_variant(word).split()))
        for word, _ in counts.most_common()
    }
    if not spelled:
        raise RescoreError("holds no words; give sentences, one a line, or transcripts", path)
    return [[spelled[word] for word in text] for text in texts if text]


def transcript_ending(path: PathLike) -> str:
    """Return the format that `path` asks for. Call it before long work, as it may refuse."""
    ending = ".trn" if os.fspath(path) == STANDARD_STREAM else ending_of(path)
    ending = ".txt" if _is_kaldi_name(path) else ending
    if ending not in (*_WRITERS, ".ctm"):
        problem = (
            "the ending does not name a format; use .mlf, .trn, .ctm, or for Kaldi's text .txt"
        )
        raise RescoreError(problem, path)
    return ending


def has_times(path: PathLike) -> bool:
    """Whether the format that `path` asks for holds times and confidences."""
    return transcript_ending(path) in (".mlf", ".ctm")


def format_transcript(
    name: str, words: Iterable[Word], ending: str = ".trn", segment: ctm.Segment | None = None
) -> str:
    """Return one utterance's text in a format. A CTM places it by its `segment`."""
    return (
        ctm.format_ctm(name, words, segment) if ending == ".ctm" else _WRITERS[ending](name, words)
    )


def write_transcripts(path: PathLike, transcripts: Mapping[str, Sequence[Word]]) -> None:
    """Write MLF, trn, CTM or Kaldi's text by the file's ending, without markers and variants.

    `-` is trn on standard output.
    """
    ending = transcript_ending(path)
    texts = [format_transcript(name, _spoken(words), ending) for name, words in transcripts.items()]
    write_formatted(path, texts)


def write_formatted(path: PathLike, texts: Sequence[str]) -> None:
    """Write a file of utterances from `format_transcript`. sclite and Kaldi need theirs sorted."""
    ending = transcript_ending(path)
    header = f"{mlf.HEADER}\n" if ending == ".mlf" else ""
    if ending in (".ctm", ".txt"):
        texts = ctm.in_sclites_order("".join(texts)) if ending == ".ctm" else sorted(texts)
    write_file(path, header + "".join(texts))


def _spoken(words: Iterable[Word]) -> list[Word]:
    return [
        replace(word, text=without_variant(word.text)) if word.text.endswith(")") else word
        for word in words
        if not is_marker(word.text)
    ]


def _is_kaldi_name(path: PathLike) -> bool:
    return Path(path).name.lower().removesuffix(".gz").rpartition(".")[2] == "text"


def _entries(
    path: PathLike, level: Level, names: Collection[str] = (), plain: bool = False
) -> Iterable[TranscriptEntry]:
    """With `plain`, lines may be sentences without names."""
    text, ending = read_text(path), ending_of(path)
    if "\0" in text:
        raise RescoreError("is binary data; give the transcripts as text", path)
    if ending == ".mlf" or mlf.HEADER in text[:4096]:
        return mlf.parse_mlf(text, level, path)
    if ending in mlf.LABEL_ENDINGS + mlf.TIMIT_ENDINGS:
        return [mlf.read_label_file(Path(path), level)]
    if textgrid.is_textgrid(text):
        return [textgrid.parse_textgrid(text, level, path)]
    if ending not in (".trn", ".ctm") and (rows := parse_manifest(text, path)) is not None:
        return manifest_entries(rows, path, names)
    numbered = enumerate(text.splitlines(), 1)
    lines = [(n, line) for n, raw in numbered if (line := raw.strip()) and not trn.is_comment(raw)]
    sample = [line for _, line in lines[:_SAMPLE_LINES] if not line.startswith("#")]
    if foreign := foreign_document(sample, ending):
        raise _not_read(foreign, path)
    if ending == ".ctm" or ctm.is_ctm(sample):
        return ctm.parse_ctm(lines, path)
    if ending in (".trn", ".transcription") or trn.is_trn(sample):
        return trn.parse_trn(lines, path)
    if plain and not trn.has_distinct_names(sample) and not foreign_table(sample):
        return trn.parse_sentences(lines, path)
    if foreign := foreign_table(sample):
        raise _not_read(foreign, path)
    name = Path(path).name.lower().removesuffix(".gz")
    if not (_is_kaldi_name(path) or name.endswith(_LIBRISPEECH) or trn.has_names(sample, names)):
        if ending == ".txt" and (entry := _text_file(Path(path))).name in names:
            return [entry]
        raise UnnamedError(
            f"seems to be plain sentences: {sample[0].split()[0][:30]!r} is no utterance's name;"
            " end each line with (name), or call the file `text` if it is Kaldi's",
            path,
        )
    return trn.parse_keyed(lines, path)


def _not_read(name: str, path: PathLike) -> RescoreError:
    problem = f"{name} is not read"
    if name.startswith(("JSON", "CSV", "TSV")):
        problem += ", unless it has a field such as audio_filepath or file_name"
    return RescoreError(f"{problem}; convert it to trn, a line of `WORDS (name)` each", path)


def _text_file(path: Path) -> TranscriptEntry:
    """A file that holds one utterance's words and nothing else."""
    words = list(map(bare_word, read_text(path).split()))
    return TranscriptEntry(utterance_name(path.absolute().with_suffix("")), words, path)


def _folder_entries(
    folder: Path, level: Level, recognised: bool, names: Collection[str]
) -> Iterator[TranscriptEntry]:
    for name in _GATHERING_FILES:
        if (folder / name).is_file():
            yield from _entries(folder / name, level, names)
            return
    files = [file for file in walk(folder) if not _ABOUT.match(file.name)]
    timit = ".wrd" if level == "word" else ".phn"
    labels = (*([".rec"] if recognised else []), *mlf.LABEL_ENDINGS)
    aligned = (textgrid.ENDING, *labels) if level == "phone" else (*labels, textgrid.ENDING)
    for ending in (timit, *aligned, _LIBRISPEECH, ".txt"):
        if chosen := [file for file in files if file.name.lower().endswith(ending)]:
            for file in chosen:
                yield from [_text_file(file)] if ending == ".txt" else _entries(file, level)
            return
    raise RescoreError(
        f"holds no {timit.upper()}, .lab, .rec, .TextGrid or .txt files, and no Kaldi text;"
        " name the file of transcripts itself",
        folder,
    )


def _distinct(entries: Iterable[TranscriptEntry]) -> dict[str, TranscriptEntry]:
    found: dict[str, TranscriptEntry] = {}
    for entry in entries:
        first = found.setdefault(entry.name, entry)
        if first is not entry and first.words != entry.words:
            place = f"line {first.line}" if first.line and first.path == entry.path else first.path
            raise RescoreError(
                f"the utterance {entry.name} has another transcript at {place};"
                " give each utterance a name of its own",
                entry.path,
                entry.line,
            )
    return found


def _named(entries: dict[str, TranscriptEntry], names: Collection[str] | None) -> Transcripts:
    """Key the words by utterance. As in HTK, the first entry that matches a name wins."""
    wanted = dict.fromkeys(() if names is None else names)
    unmatched = {_loosely(name): name for name in wanted if name not in entries}
    transcripts: Transcripts = {}
    for name, entry in entries.items():
        plain = name.removeprefix("*") or name  # "*name.lab" is a common way to write a name.
        is_pattern = "*" in plain or "?" in plain
        if is_pattern and names is None:
            problem = f"the pattern {name} names no one utterance; write an entry for each"
            raise RescoreError(problem, entry.path, entry.line)
        matches = []
        if is_pattern or (plain != name and plain not in wanted):
            matches = list(filter(mlf.wildcard(name).fullmatch, wanted))
        if not matches and not is_pattern:
            matches = [plain if plain in wanted else unmatched.pop(_loosely(plain), plain)]
        for match in matches:
            transcripts.setdefault(match, entry.words)
    return transcripts


def _loosely(name: str) -> str:
    return name.casefold().replace(" ", "_")


def _plain_words(transcripts: Transcripts, is_left_out: Callable[[str], bool]) -> Transcripts:
    """Take the first of all alternatives, and leave out some labels."""
    vocabulary = vocabulary_of(transcripts)
    if BEGIN in vocabulary:
        transcripts = {
            name: [words[place] for place in first_wording([word.text for word in words])]
            for name, words in transcripts.items()
        }
    if not (unwanted := set(filter(is_left_out, vocabulary))):
        return transcripts
    return {name: [w for w in ws if w.text not in unwanted] for name, ws in transcripts.items()}
