"""Files of JSON values: one, a list of them, or one after another."""

import json
import re
from collections.abc import Iterator
from typing import Any

from rescorer.core.errors import RescoreError
from rescorer.formats.files import PathLike

_DECODER = json.JSONDecoder()
_VALUE = re.compile(r"[^\s,]")


def json_values(text: str, path: PathLike) -> Iterator[tuple[int, Any]]:
    """Yield each value with its first line. A line that starts none gives a `RescoreError`."""
    at, line = 0, 1
    while start := _VALUE.search(text, at):
        line += text.count("\n", at, start.start())
        try:
            value, at = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too deep, or too long a number")
            value = RescoreError(
                f"is not JSON ({cause}); correct it, or copy the file again", path, line
            )
            at = text.find("\n{", start.start()) % (len(text) + 1)
        yield line, value
        line += text.count("\n", start.start(), at)


def json_records(text: str, path: PathLike) -> Iterator[tuple[int, dict[str, Any] | RescoreError]]:
    """As `json_values`, for objects, which may also stand in lists."""
    for line, value in json_values(text, path):
        for each in value if isinstance(value, list) else [value]:
            is_usable = isinstance(each, dict | RescoreError)
            yield (
                line,
                each if is_usable else RescoreError("is no JSON object; remove it", path, line),
            )
