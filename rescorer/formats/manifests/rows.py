"""What any manifest says of one utterance."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from rescorer.core.arrays import Seconds
from rescorer.core.errors import RescoreError
lazy from rescorer.formats.audio import Audio

type Locate = Callable[[Callable[[Any], Audio]], Audio]
"""Finds an utterance's audio, given an `AudioAt`. Reading the words alone never needs it."""


class Row(NamedTuple):
    """`stands_for` names other rows of the same speech, which this one can replace."""

    line: int
    name: str
    locate: Locate
    text: str | None = None
    speaker: str | None = None
    stands_for: tuple[str, ...] = ()


def seconds(value: Any, field: str) -> Seconds:
    """A time from JSON or from a table's cell, where it may have a decimal comma."""
    try:
        time = float(value.replace(",", ".") if isinstance(value, str) else value)
    except OverflowError, TypeError, ValueError:
        time = math.nan
    if not math.isfinite(time):
        raise RescoreError(f"{field} is {str(value)[:40]!r}; give it in seconds")
    return time


def optional_text(value: Any) -> str | None:
    return None if value is None or isinstance(value, dict | list) else str(value)
