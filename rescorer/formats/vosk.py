"""Vosk's results with alternatives, as `SetMaxAlternatives` makes them: N-best lists in JSON."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.core.words import Word
from rescorer.formats.files import PathLike
from rescorer.formats.json_values import json_values
from rescorer.lattice.graph import NULL, Lattice
from rescorer.lattice.paths import best_path, posteriors
lazy from rescorer.formats.nbest_lists import Hypothesis, merged, part_of, path_of
lazy from rescorer.lattice.consensus import confidences
lazy from rescorer.lattice.nbest import nbest

type Result = Mapping[str, Any]
type Calibrate = Callable[[Floats], Floats]
"""Turns words' posteriors into their chances of being right."""

MAX_ALTERNATIVES, MAX_WORDS = 1000, 5000
_LISTED = 10  # For a lattice that came in another format.
_LATEST, _LARGEST = 1e7, 1e12
_JSON = re.compile(rb"\s*+[\[{]|\xff\xfe[\[{]\0")
_LAYOUT = (
    'expected "alternatives", each with a "confidence" and a "text" or timed words; give Vosk\'s'
)


@dataclass(frozen=True, eq=False)
class Results:
    """One recording's results, and how their file held them."""

    results: Sequence[Result] = (frozendict(),)
    layout: Literal["list", "lines"] = "lines"


def is_json(head: bytes) -> bool:
    return _JSON.match(head) is not None


def parse(text: str, name: str, path: PathLike) -> Lattice:
    """Read one result, a list of them, or one after another."""
    values = list(json_values(text, path))
    is_list = len(values) == 1 and isinstance(values[0][1], list)
    values = [(values[0][0], result) for result in values[0][1]] if is_list else values
    lists = []
    for line, result in values:
        try:
            lists.append(_hypotheses(result))
        except RescoreError as error:
            raise RescoreError(error.problem, path, error.line or line) from None
    try:
        lattice = merged(name, lists)
    except RescoreError as error:
        raise error.within(path) from None
    results = Results([result for _, result in values], "list" if is_list else "lines")
    return replace(lattice, origin=results)


def results_of(lattice: Lattice, calibrate: Calibrate) -> list[Result]:
    """The results that a lattice was read from, with their alternatives in its order.

    The best path comes first, also if it is a recombination that no alternative had. A lattice of
    another format gives one result, of its best word strings.
    """
    own = lattice.origin if isinstance(lattice.origin, Results) else None
    results = []
    for number, result in enumerate((own or Results()).results):
        if (part := part_of(lattice, number)) is not None:
            listed = _listed(part, result) if own else [({}, p) for p in nbest(part, _LISTED)]
            result = {**result, "alternatives": _ranked(part, listed, calibrate, own is not None)}
        elif alternatives := result.get("alternatives"):
            share = {"confidence": 1 / len(alternatives)}
            result = {**result, "alternatives": [each | share for each in alternatives]}
        results.append(result)
    return results


def format_results(lattice: Lattice, calibrate: Calibrate) -> bytes:
    """Return `results_of` as a list if they came so, and else one a line."""
    results = results_of(lattice, calibrate)
    is_list = isinstance(lattice.origin, Results) and lattice.origin.layout == "list"
    values: Sequence[object] = [results] if is_list else results
    lines = (json.dumps(value, ensure_ascii=False) + "\n" for value in values)
    return "".join(lines).encode(errors="backslashreplace")


def _hypotheses(result: Any) -> list[Hypothesis]:
    """A partial or an empty result has none. Confidences that add up to 1 are probabilities."""
    if isinstance(result, RescoreError):
        raise result
    try:
        if "alternatives" not in result and ("partial" in result or not result["text"].strip()):
            return []
        if "alternatives" not in result:
            raise RescoreError("has no alternatives; call SetMaxAlternatives(10) on the recognizer")
        found = [Hypothesis(_words(a), float(a["confidence"])) for a in result["alternatives"]]
    except AttributeError, KeyError, OverflowError, TypeError, ValueError:
        raise RescoreError(f"{_LAYOUT} JSON") from None
    scores = [each.score for each in found]
    if not all(abs(score) < _LARGEST for score in scores):
        raise RescoreError("a confidence is not a finite number; correct it")
    if len(found) > MAX_ALTERNATIVES or any(len(each.words) > MAX_WORDS for each in found):
        problem = f"passes the limits of {MAX_ALTERNATIVES:,} alternatives of {MAX_WORDS:,} words"
        raise RescoreError(f"{problem}; ask for fewer")
    if abs(sum(scores) - 1) < 1e-3 and min(scores) >= 0:
        return [each._replace(score=math.log(max(each.score, 1e-30))) for each in found]
    return found


def _words(alternative: Result) -> list[Word]:
    if not alternative.get("result"):
        return [Word(_label(text)) for text in alternative["text"].split()]
    words = []
    for each in alternative["result"]:
        start, end = (float(each[key]) if "start" in each else None for key in ("start", "end"))
        if not 0 <= (start or 0) <= (end or 0) < _LATEST:
            raise RescoreError(f"{start} to {end} s is no span; correct the times")
        words.append(Word(_label(each["word"]), start, end))
    return words


def _label(text: str) -> str:
    if not text.encode().strip():
        raise ValueError
    return text


def _listed(part: Lattice, result: Result) -> list[tuple[Result, Ints]]:
    """The alternatives that the lattice still holds, each with its path. The best is first."""
    scores, best = part.arc_scores(), best_path(part)
    labels = [label for word in part.word[best] if (label := part.vocabulary[word]) != NULL]
    first: Result = {}
    others = []
    for alternative in result["alternatives"]:
        own = [word.text for word in _words(alternative) if word.text != NULL]
        if own == labels and not first:
            first = alternative
        elif (path := path_of(part, own, scores)) is not None:
            others.append((alternative, path))
    return [(first, best), *sorted(others, key=lambda pair: -scores[pair[1]].sum())]


def _ranked(
    part: Lattice, listed: Sequence[tuple[Result, Ints]], calibrate: Calibrate, with_markers: bool
) -> list[Result]:
    """An alternative's confidence is its share of the probability of all that are listed."""
    scores, posterior = part.arc_scores(), posteriors(part)
    totals = np.array([scores[path].sum() for _, path in listed]) / part.scales.posterior_scale
    shares = np.exp(totals - np.logaddexp.reduce(totals))
    ranked: list[Result] = []
    for (alternative, path), share in zip(listed, shares.tolist(), strict=True):
        chances = posterior[path]
        chances[part.is_word[path]] = confidences(part, path)
        labels = part.vocabulary if with_markers else part.printed
        words = [
            _word(part, arc, label) | {"conf": round(min(chance, 1), 6)}
            for arc, chance in zip(path.tolist(), calibrate(chances).tolist(), strict=True)
            if (label := labels[part.word[arc]]) not in ("", NULL)
        ]
        if len(own := alternative.get("result") or ()) == len(words):
            words = [old | {"conf": new["conf"]} for old, new in zip(own, words, strict=True)]
        new = {"confidence": float(f"{share:.6g}")} | ({"result": words} if words else {})
        text = alternative.get("text", " ".join(word["word"] for word in words))
        ranked.append({**alternative, **new, "text": text})
    return ranked


def _word(part: Lattice, arc: int, label: str) -> dict[str, Any]:
    start, end = part.times[[part.source[arc], part.target[arc]]].round(3).tolist()
    return ({"end": end, "start": start} if part.is_timed else {}) | {"word": label}
