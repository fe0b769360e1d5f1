"""HTK's master label files, and the label files that they stand in for."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from rescorer.core.errors import RescoreError
from rescorer.core.words import Word, bare_word
from rescorer.formats.files import PathLike, read_text
from rescorer.formats.htk_strings import quote, unescape
from rescorer.formats.labels import HTK_TICKS, TIMIT_TICKS, Level, format_label, parse_labels
from rescorer.formats.names import utterance_name

HEADER = "#!MLF!#"
LABEL_ENDINGS = (".lab", ".rec")
TIMIT_ENDINGS = (".wrd", ".phn")

_PATTERN = re.compile(
    r"""(?P<pattern> "(?:\\.|[^"\\])+" | '[^']+' | \S+)
        (?: \s* (?P<arrow>[-=]>) \s* (?P<folder>\S.*) )?""",
    re.VERBOSE,
)
_ENDING = re.compile(r"\.(\*|[A-Za-z]\w{0,3})$")
_NEXT_PATTERN = re.compile(r"""^(["']).*\.(lab|rec)\1$""", re.MULTILINE)
_TIME_OR_SCORE = re.compile(r"^\d\S* [\d.]|^0 | -?\d+\.\d+( |$)")
_FOLDER_SIGN = re.compile(r"\\(?![0-3][0-7]{2}|[\\\"' ])")


class TranscriptEntry(NamedTuple):
    """An utterance's words, and where they were read. In an MLF, the name may hold wildcards."""

    name: str
    words: list[Word]
    path: PathLike
    line: int | None = None


def parse_mlf(text: str, level: Level, path: PathLike) -> Iterator[TranscriptEntry]:
    """Yield the entries of a master label file, and the label files of those that redirect."""
    lines = [line.strip() for line in text.splitlines()]
    number = 0
    while number < len(lines):
        line, number = lines[number], number + 1
        if not line or line.lstrip("\ufeff").startswith(("#", ";;")):
            continue
        head = _PATTERN.fullmatch(line)
        if not head or not re.search(r"""["'*/]|.\.""", head["pattern"]):
            problem = f'expected a pattern such as "*/name.lab", not {line[:60]!r}; correct it'
            raise RescoreError(problem, path, number)
        pattern = _unquote(head["pattern"])
        if head["arrow"]:
            folder = _unquote(head["folder"])
            yield from _redirected(pattern, head["arrow"], folder, level, path, number)
            continue
        body = lines[number : _entry_end(lines, number, path)]
        words = parse_labels(body, level, path, number + 1)
        yield TranscriptEntry(utterance_name(_ENDING.sub("", pattern)), words, path, number)
        number += len(body) + 1


def read_label_file(path: Path, level: Level) -> TranscriptEntry:
    """Read a file that holds one utterance. TIMIT's count samples, and HTK's count 100 ns."""
    ticks = TIMIT_TICKS if path.suffix.lower() in TIMIT_ENDINGS else HTK_TICKS
    lines = [line for line in read_text(path).splitlines() if line != "."]
    is_text = path.suffix.lower() == ".lab" and _is_running_text(lines)
    words = (
        list(map(bare_word, " ".join(lines).split()))
        if is_text
        else parse_labels(lines, level, path, ticks=ticks)
    )
    return TranscriptEntry(utterance_name(path.absolute().with_suffix("")), words, path)


def format_entry(name: str, words: Iterable[Word]) -> str:
    """Return an entry as a recognizer writes it."""
    return f"{quote(f'*/{name}.rec')}\n{''.join(map(format_label, words))}.\n"


def wildcard(pattern: str) -> re.Pattern[str]:
    """Compile a pattern in which `*` stands for any text, and `?` for one character."""
    first, *parts = (".".join(map(re.escape, part.split("?"))) for part in pattern.split("*"))
    middle = "".join(f"(?>.*?{part})" for part in parts[:-1])  # Atomic: no backtracking.
    return re.compile(f"{first}{middle}.*{parts[-1]}" if parts else first)


def _is_running_text(lines: list[str]) -> bool:
    """Labels without times have at most three levels, and most lines have the lowest alone."""
    rows = [line.split() for line in lines if line.strip() and not line.startswith(("# ", ";;"))]
    if len(rows) < 2 or _TIME_OR_SCORE.search(" ".join(rows[0])):
        return False
    return min(map(len, rows)) > 1 or max(map(len, rows)) > 3


def _unquote(field: str) -> str:
    """A backslash that escapes nothing separates the folders of a Windows path."""
    if len(field) > 1 and field[0] == field[-1] in "\"'":
        field = field[1:-1]
    return unescape(_FOLDER_SIGN.sub("/", field)) if "\\" in field else field


def _entry_end(lines: list[str], first: int, path: PathLike) -> int:
    try:
        end = lines.index(".", first)
    except ValueError:
        end = None
    if end is None or _NEXT_PATTERN.search("\n".join(lines[first:end])):
        problem = (
            "this entry does not end with a line that holds '.'; add it, or copy the file again"
        )
        raise RescoreError(problem, path, first)
    return end


def _redirected(
    pattern: str, arrow: str, folder: str, level: Level, path: PathLike, number: int
) -> Iterator[TranscriptEntry]:
    """`->` looks in a folder, and `=>` below it too. It counts from here, else from the MLF."""
    wanted = wildcard(pattern.rpartition("/")[2])
    try:
        root = next(root for root in (Path(folder), Path(path).parent / folder) if root.is_dir())
        files = sorted(root.rglob("*") if arrow == "=>" else root.iterdir())
    except StopIteration, OSError:
        raise RescoreError(f"there is no folder {folder}; correct it", path, number) from None
    for file in files:
        is_labels = file.suffix.lower() in LABEL_ENDINGS or not pattern.endswith("*")
        if is_labels and wanted.fullmatch(file.name):
            yield read_label_file(file, level)
