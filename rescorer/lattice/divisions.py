"""The recognizer's alignments within arcs. They stay text until somebody asks for the phones."""

import re
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from rescorer.core.arrays import Floats, Ints, Seconds

_STATE_OF_PHONE = re.compile(r"(.+)\[(\d+)\]")
_BARE_STATE = re.compile(r"s\d+")
_LIKELIHOOD = re.compile(rb"(,[^,:\n]*),[^:\n]*")


@dataclass(frozen=True, eq=False)
class ArcPhones:
    """Arc a has the phones `offsets[a]:offsets[a + 1]`, in order; it may have none.

    `label` indexes `labels`, which are as the recognizer wrote them, such as `b-iy+t`.
    `durations` are in seconds, and zero for a model that was skipped.
    """

    offsets: Ints
    label: Ints
    durations: Floats
    labels: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Spans:
    """Arc a has `values[start[a]:stop[a]]`."""

    values: np.ndarray
    start: Ints
    stop: Ints

    def take(self, arcs: Ints) -> Self:
        return replace(self, start=self.start[arcs], stop=self.stop[arcs])

    def padded(self, count: int) -> Self:
        """Add `count` arcs that have no values."""
        return replace(
            self, start=np.pad(self.start, (0, count)), stop=np.pad(self.stop, (0, count))
        )


class Divisions(Spans):
    """An arc's values are the bytes of its alignment, as `:label,seconds,score:...:`."""

    @classmethod
    def of(cls, arcs: Iterable[Iterable[tuple[str, Seconds]]]) -> Divisions:
        """Take each arc's phones as pairs of label and duration."""
        text, edges = bytearray(), array("q", [0])
        for arc in arcs:
            if phones := "".join(f":{label},{round(time, 4)}" for label, time in arc):
                text += f"{phones}:".encode()
            edges.append(len(text))
        return cls(
            np.frombuffer(bytes(text), np.uint8),
            np.array(edges[:-1], int),
            np.array(edges[1:], int),
        )

    def phones(self) -> ArcPhones | None:
        """Parse the text, joining states into phones. None if no arc has durations."""
        view = self.values.data
        spans = zip(self.start.tolist(), self.stop.tolist(), strict=True)
        lines = _LIKELIHOOD.sub(rb"\1", b"\n".join([view[start:stop] for start, stop in spans]))
        arcs = [_parse(line) for line in lines.split(b"\n")]
        if not any(arcs):
            return None
        labels: dict[str, int] = {}
        return ArcPhones(
            offsets=np.cumsum([0, *map(len, arcs)]),
            label=np.array([labels.setdefault(name, len(labels)) for a in arcs for name, _ in a]),
            durations=np.array([duration for arc in arcs for _, duration in arc]),
            labels=tuple(labels),
        )


@lru_cache(maxsize=1 << 14)
def _parse(text: bytes) -> tuple[tuple[str, Seconds], ...]:
    """Return one arc's phones, or none unless every one has a usable duration."""
    try:
        pairs = [part.split(",") for part in text.decode().split(":") if part]
        segments = [(label, float(duration)) for label, duration in pairs]
    except ValueError:
        return ()
    if not all(0 <= duration < np.inf for _, duration in segments):
        return ()
    phones: list[tuple[str, Seconds]] = []
    last_state = 0
    for label, duration in segments:
        if state := _STATE_OF_PHONE.fullmatch(label):  # HVite -f writes states alone: b[2].
            label, number = state[1], int(state[2])
            if phones and phones[-1][0] == label and number > last_state:
                duration += phones.pop()[1]
            last_state = number
        elif phones and _BARE_STATE.fullmatch(label):  # HVite -f -m puts s2... after each phone.
            continue
        phones.append((label, duration))
    return tuple(phones)
