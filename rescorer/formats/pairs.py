"""The pairs file: a line `PHONE PHONE [COUNT]` for each pair of phones that gets a classifier."""

import re
from collections.abc import Collection, Iterable

from rescorer.core.errors import RescoreError
from rescorer.core.phones import base_phone
from rescorer.evaluation.confusions import Pair
from rescorer.formats.files import PathLike, read_text, write_file

_LINE = re.compile(r"([^\s,]+)[\s,]+([^\s,]+)(?:[\s,]+(\d{1,15}))?")
_COMMENT = re.compile(r"(^|\s)#.*")


def read_pairs(path: PathLike, phones: Collection[str] | None = None) -> list[Pair]:
    """Return the pairs in the file's order, each once. If given, `phones` are all that exist."""
    pairs: dict[frozenset[str], Pair] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (line := _COMMENT.sub("", line).strip()):
            continue
        fields = _LINE.fullmatch(line)
        if not fields or (first := base_phone(fields[1])) == (second := base_phone(fields[2])):
            problem = f"expected two different phones, as in 'f s', not {line[:60]!r}; correct it"
            raise RescoreError(problem, path, number)
        if phones is not None and (unknown := [p for p in (first, second) if p not in phones]):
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
