"""The pairs file: a line `PHONE PHONE [COUNT]` for each pair of phones that gets a classifier."""

import re
from collections.abc import Collection, Iterable

from rescorer.core.errors import RescoreError
from rescorer.core.phone_sets import PhoneSet, phone_names
from rescorer.evaluation.confusions import Pair
from rescorer.formats.files import PathLike, read_text, write_file

_LINE = re.compile(r"([^\s,]+)[\s,]+([^\s,]+)(?:[\s,]+(\d{1,15}))?")
_COMMENT = re.compile(r"(^|\s)#.*")


def read_pairs(
    path: PathLike, phones: Collection[str] | None = None, *, strict: bool = True
) -> list[Pair]:
    """Return the pairs in the file's order, each once.

    If given, `phones` are the set that the file is read in, and if `strict`, all that exist.
    """
    lines = [_COMMENT.sub("", line).strip() for line in read_text(path).splitlines()]
    rows = {number: _LINE.fullmatch(line) for number, line in enumerate(lines, 1) if line}
    names = phone_names([[label] for row in rows.values() if row for label in row.group(1, 2)])
    if phones is not None:
        names = PhoneSet(phones).adopt(names)
    pairs: dict[frozenset[str], Pair] = {}
    for number, fields in rows.items():
        if not fields or (first := names[fields[1]]) == (second := names[fields[2]]):
            line = lines[number - 1][:60]
            problem = f"expected two different phones, as in 'f s', not {line!r}; correct it"
            raise RescoreError(problem, path, number)
        unknown = [p for p in (first, second) if phones is not None and p not in phones]
        if strict and unknown:
            problem = f"the dictionary has no phone {unknown[0]}; correct or remove the line"
            raise RescoreError(problem, path, number)
        pairs.setdefault(frozenset((first, second)), Pair(first, second, int(fields[3] or 0)))
    if not pairs:
        raise RescoreError("holds no pairs; write lines such as 'f s'", path)
    return list(pairs.values())


def write_pairs(path: PathLike, pairs: Iterable[Pair]) -> None:
    """Write a file that `read_pairs` reads, and that is easy to edit."""
    lines = (f"{first} {second} {count}\n" for first, second, count in pairs)
    write_file(path, "".join(["# phone phone confusions\n", *lines]))
