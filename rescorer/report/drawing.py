"""A lattice as an SVG picture: time runs to the right, and each word is a bar over its span."""

import re
from dataclasses import dataclass
from xml.sax.saxutils import escape

import numpy as np

from rescorer.core.arrays import Ints
from rescorer.lattice.graph import NULL, Lattice
from rescorer.lattice.paths import best_path, posteriors

MOST_BARS = 120

_MERGED = 10  # Spans that are looked at for each bar.
_MARGIN, _TOP, _LANE, _BAR, _LETTER = 20, 84, 28, 22, 7.5
_PIXELS_A_SECOND, _NARROWEST, _WIDEST = 320, 720, 30_000
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_STYLE = (
    "text{font:12px sans-serif;fill:#1a1a1a}.title{font-size:15px;font-weight:bold}"
    ".word text{text-anchor:middle}.marker text,.tick{fill:#666}line{stroke:#e3e3e3}"
    "g rect{fill:#777;stroke:#999}.new rect{fill:#56b4e9;stroke:#0072b2;stroke-width:2}"
    ".old rect{fill:#e69f00;stroke:#d55e00;stroke-width:2;stroke-dasharray:5 3}"
    ".both rect{fill:#3cc7a0;stroke:#00795a;stroke-width:2}"
)


@dataclass
class _Bar:
    """The arcs of one word at about one time. `kind` says which best paths it is on."""

    word: str
    start: float
    end: float
    posterior: float
    kind: str
    spoken: bool


def draw_lattice(lattice: Lattice, old_path: Ints | None = None) -> str:
    """Draw the best path, `old_path` if given, and the likeliest other words, up to `MOST_BARS`.

    A bar is darker the higher its posterior. A lattice with no times is laid out by word count.
    """
    times = lattice.times if lattice.is_timed else _depths(lattice) * 0.3
    bars = _bars(lattice, times, old_path)
    origin, span = float(times.min()), max(float(np.ptp(times)), 1e-3)
    scale = min(max(span * _PIXELS_A_SECOND, _NARROWEST), _WIDEST) / span
    shapes, lanes = [], list[list[tuple[float, float]]]()
    for bar in bars:
        left, right = (_MARGIN + (time - origin) * scale for time in sorted((bar.start, bar.end)))
        label = bar.word if bar.spoken or right - left > len(bar.word) * _LETTER else ""
        reach = max(right - left, len(label) * _LETTER, 4) / 2 - 0.01
        lane = _free_lane(lanes, (left + right) / 2 - reach, (left + right) / 2 + reach)
        shapes.append(_shape(bar, label, left, right, _TOP + lane * _LANE))
    width, height = span * scale + 3 * _MARGIN, _TOP + len(lanes) * _LANE + _MARGIN
    step = max(0.5, float(np.ceil(60 / scale)) if scale < 120 else 0)
    ticks = np.arange(np.ceil(origin / step) * step, origin + span + 1e-9, step)
    axis = [
        f'<line x1="{x:.1f}" x2="{x:.1f}" y1="{_TOP - 8}" y2="{height - _MARGIN}"/>'
        f'<text class="tick" x="{x - 3:.1f}" y="{_TOP - 12}">{time:g} s</text>'
        for time, x in zip(ticks, _MARGIN + (ticks - origin) * scale, strict=True)
        if lattice.is_timed
    ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" '
            f'viewBox="0 0 {width:.0f} {height}"><style>{_STYLE}</style>',
            '<rect width="100%" height="100%" fill="#fff"/>',
            f'<text class="title" x="{_MARGIN}" y="24">{_text(lattice.name)}</text>',
            *_legend(old_path is not None),
            *axis,
            *shapes,
            "</svg>\n",
        ]
    )


def _depths(lattice: Lattice) -> np.ndarray:
    depths = [0] * lattice.n_nodes
    for source, target in zip(lattice.source.tolist(), lattice.target.tolist(), strict=True):
        depths[target] = max(depths[target], depths[source] + 1)
    return np.array(depths)


def _bars(lattice: Lattice, times: np.ndarray, old_path: Ints | None) -> list[_Bar]:
    """Return the bars of the new path, then of the old, then the others by falling posterior."""
    instants, instant = np.unique(times, return_inverse=True)
    span = instant[lattice.source] * len(instants) + instant[lattice.target]
    key = np.unique(span, return_inverse=True)[1] * len(lattice.vocabulary) + lattice.word
    _, example, bar = np.unique(key, return_index=True, return_inverse=True)
    mass = np.bincount(bar, posteriors(lattice))
    new, old = np.zeros((2, len(mass)), np.bool_)
    new[bar[best_path(lattice)]] = True
    if old_path is not None:
        old[bar[old_path]] = True
    order = np.lexsort((-mass, ~old, ~new))
    order = order[(new | old | (lattice.is_word[example] & (mass >= 1e-4)))[order]]
    bars: list[_Bar] = []
    for index in order[: (new | old).sum() + _MERGED * MOST_BARS]:
        arc, kind = example[index], ("", "new", "old", "both")[new[index] + 2 * old[index]]
        word = lattice.vocabulary[lattice.word[arc]]
        start, end = times[lattice.source[arc]], times[lattice.target[arc]]
        twins = (b for b in bars if b.word == word and b.start <= (start + end) / 2 <= b.end)
        if not kind and (twin := next(twins, None)):
            twin.posterior = min(twin.posterior + mass[index], 1)
        elif (kind or len(bars) < MOST_BARS) and (lattice.is_word[arc] or end > start):
            label = "" if word == NULL else word
            bars.append(_Bar(label, start, end, min(mass[index], 1), kind, lattice.is_word[arc]))
    return bars


def _free_lane(lanes: list[list[tuple[float, float]]], left: float, right: float) -> int:
    """Take the top lane that is free from `left` to `right`."""
    for index, lane in enumerate(lanes):
        if all(right <= other_left or other_right <= left for other_left, other_right in lane):
            lane.append((left, right))
            return index
    lanes.append([(left, right)])
    return len(lanes) - 1


def _shape(bar: _Bar, label: str, left: float, right: float, top: int) -> str:
    return (
        f'<g class="word {bar.kind}{"" if bar.spoken else " marker"}"><title>{_text(bar.word)} '
        f"{bar.start:.2f}–{bar.end:.2f}, p={bar.posterior:.3g}</title>"
        f'<rect x="{left + 1:.1f}" y="{top}" width="{max(right - left - 2, 1):.1f}" '
        f'height="{_BAR}" rx="4" fill-opacity="{0.06 + 0.6 * bar.posterior:.2f}"/>'
        f'<text x="{(left + right) / 2:.1f}" y="{top + 15}">{_text(label)}</text></g>'
    )


def _legend(has_old: bool) -> list[str]:
    rescored = {"both": "both best paths", "new": "new best path", "old": "old best path"}
    kinds = (rescored if has_old else {"new": "best path"}) | {
        "": "other words; darker is likelier"
    }
    return [
        f'<g class="{kind}" transform="translate({_MARGIN + 140 * index} 36)">'
        f'<rect width="22" height="12" rx="3" fill-opacity="0.5"/>'
        f'<text x="28" y="11">{text}</text></g>'
        for index, (kind, text) in enumerate(kinds.items())
    ]


def _text(label: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", label))
