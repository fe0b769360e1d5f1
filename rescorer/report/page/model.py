"""The page's one model of the data: utterances, their aligned words, and their phone errors.

`script/model.js` reads it. Arrays have one value for each utterance, each joint column of words,
or each phone error. A label is an index into `words` or `phones`, and -1 is a gap or no value.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rescorer.core.arrays import Floats, Ints, Seconds, distinct, ragged_rows
from rescorer.core.phones import phone_class
from rescorer.evaluation.alignment import HIT, Alignment
from rescorer.evaluation.analysis import CONTEXTS, Analysis
from rescorer.evaluation.edits import GAP
from rescorer.evaluation.joint import joint_columns
from rescorer.formats.audio import Audio
from rescorer.report.page.clips import Clip, by_interest, error_spans
from rescorer.report.tables import Findings
lazy from rescorer.evaluation.causes import Cause

MAX_UTTERANCES, MAX_WORDS = 200_000, 3_000_000
"""Past either, the page holds an evenly spaced part of the utterances."""

_HUNDREDTHS, _CONFIDENCE_STEPS = 100, 10_000

type Data = dict[str, Any]


class Sounds(NamedTuple):
    """Clips as MP3; and by utterance, where its audio is, or why it has none."""

    clips: Mapping[Clip, bytes]
    audio: Mapping[int, Audio]
    failures: Mapping[int, str]
    budget: Seconds


#: Takes clips, the most wanted first, and cuts as many as there is room for.
type Cutter = Callable[[Iterable[Clip]], Sounds]


class PageModel:
    """`utterances` are the places of those that the page holds."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._alignments = [each.score.alignment for each in findings.analyses]
        self._joint = joint_columns(self._alignments)
        count, size = len(self._joint.bounds) - 1, self._joint.bounds[-1]
        kept = max(1, min(count, MAX_UTTERANCES, count * MAX_WORDS // max(size, 1)))
        self.utterances = np.arange(kept) * count // kept
        self._columns, self._bounds = ragged_rows(self._joint.bounds, self.utterances)
        self._words = sorted({label for each in self._alignments for label in each.labels})

    def data(self, cut: Cutter | None) -> Data:
        findings, places = self._findings, self.utterances.tolist()
        names = [findings.system.score.names[place] for place in places]
        systems = [self._system(number, each) for number, each in enumerate(findings.analyses)]
        data = {
            "unit": findings.unit,
            "names": names,
            "bounds": self._bounds,
            "speakers": findings.speakers and _coded([findings.speakers[name] for name in names]),
            "words": self._words,
            "phones": findings.phones,
            "phoneClasses": list(map(phone_class, findings.phones)),
            "contexts": CONTEXTS if findings.has_vowels else (),
            "systems": systems,
            "pairs": _pairs(systems),
            "confidence": self._confidence(),
            "lattice": self._diagnoses() if findings.diagnoses else None,
        }
        return data | {"sounds": cut and self._sounds(cut, systems)}

    def _laid_out(self, system: int, values: np.ndarray, fill: float = GAP) -> np.ndarray:
        return self._joint.spread(system, values, fill)[self._columns]

    def _system(self, system: int, analysis: Analysis) -> Data:
        reference, hypothesis = _recoded(analysis.score.alignment, self._words)
        return {
            "reference": self._laid_out(system, reference),
            "hypothesis": self._laid_out(system, hypothesis),
            "phoneErrors": self._phone_errors(system, analysis),
            "phoneCounts": _by_context(analysis)[self.utterances].ravel(),
        }

    def _phone_errors(self, system: int, analysis: Analysis) -> Data:
        """`first` and `second` are the columns of the words that an error's phones come from."""
        phones = analysis.phones
        on_page = np.full(self._joint.bounds[-1], GAP)
        on_page[self._columns] = np.arange(len(self._columns))
        wrong = np.flatnonzero(phones.alignment.edits != HIT)
        origins = np.stack([phones.ref_origins[wrong], phones.hyp_origins[wrong]])
        origins = np.where(origins == GAP, origins[::-1], origins)
        first, second = on_page[self._joint.places[system][origins]]
        reference, hypothesis = _recoded(phones.alignment, self._findings.phones)
        fields = {
            "reference": reference[wrong],
            "hypothesis": hypothesis[wrong],
            "context": analysis.contexts[wrong],
            "first": first,
            "second": second,
        }
        return {name: values[first != GAP] for name, values in fields.items()}

    def _confidence(self) -> Ints | None:
        """In ten-thousandths, rounded down, so that each stays on its side of a threshold."""
        values = self._laid_out(0, self._findings.system.score.of_words("confidence"), np.nan)
        if np.isnan(values).all():
            return None
        steps = np.clip(np.floor(values * _CONFIDENCE_STEPS + 1e-6), 0, _CONFIDENCE_STEPS - 1)
        return np.nan_to_num(steps, nan=GAP).astype(np.int64)

    def _diagnoses(self) -> Data:
        words, causes = self._alignments[0], list(Cause)
        found = [(p, each) for p, own in self._findings.diagnoses.items() for each in own]
        columns = [words.bounds[place] + each.column for place, each in found]

        def laid_out(values: Sequence[int] | Ints, fill: int) -> Ints:
            dense = np.full(len(words.reference), fill)
            dense[columns] = values
            return self._laid_out(0, dense, fill)

        deciders = _coded([each.decided_by for _, each in found])
        margins = {
            term: [round(_HUNDREDTHS * each.margins.get(term, 0)) for _, each in found]
            for term in dict.fromkeys(term for _, each in found for term in each.margins)
        }
        return {
            "causes": {
                "labels": causes,
                "codes": laid_out([causes.index(each.cause) for _, each in found], GAP),
            },
            "deciders": deciders | {"codes": laid_out(deciders["codes"], GAP)},
            "margins": [{"term": term, "values": laid_out(v, 0)} for term, v in margins.items()],
        }

    def _sounds(self, cut: Cutter, systems: Sequence[Data]) -> Data:
        """Also gives each system its errors' spans, in hundredths of a second; -1 is the end."""
        analyses = self._findings.analyses
        spans = error_spans(analyses, self._joint)
        for system, (span, words) in enumerate(zip(spans, self._alignments, strict=True)):
            start, end = (np.where(words.edits == HIT, GAP, _hundredths(edge)) for edge in span)
            systems[system]["clipStart"] = self._laid_out(system, start)
            systems[system]["clipEnd"] = self._laid_out(system, end)
        numbers = {place: number for number, place in enumerate(self.utterances.tolist())}
        sounds = cut(clip for clip in by_interest(analyses, spans) if clip.utterance in numbers)
        return {
            "minutes": sounds.budget / 60,
            "clips": [
                {"utterance": numbers[place], "span": _hundredths(np.array(span)), "mp3": mp3}
                for (place, *span), mp3 in sounds.clips.items()
            ],
            "files": [
                [os.fspath(audio.path), audio.start, audio.end, audio.channel] if audio else None
                for audio in map(sounds.audio.get, numbers)
            ],
            "failures": {numbers[place]: reason for place, reason in sounds.failures.items()},
        }


def _coded(values: Sequence[str]) -> Data:
    """An empty text is no value."""
    labels = sorted(set(values) - {""})
    codes = {"": GAP} | {label: code for code, label in enumerate(labels)}
    return {"labels": labels, "codes": np.array([codes[value] for value in values], np.int64)}


def _recoded(alignment: Alignment, labels: Sequence[str]) -> tuple[Ints, Ints]:
    places = {label: place for place, label in enumerate(labels)}
    codes = np.array([*(places[label] for label in alignment.labels), GAP], np.int32)
    return codes[alignment.reference], codes[alignment.hypothesis]


def _by_context(analysis: Analysis) -> Ints:
    """(utterances, contexts) the reference's phones."""
    phones, spoken = analysis.phones.alignment, analysis.contexts != GAP
    cells = len(CONTEXTS) * phones.owners[spoken] + analysis.contexts[spoken]
    size = len(CONTEXTS) * (len(phones.bounds) - 1)
    return np.bincount(cells, minlength=size).reshape(-1, len(CONTEXTS))


def _pairs(systems: Sequence[Data]) -> Data:
    """Number the distinct word errors. Each system gets the `pair` of each column."""
    wrong = [each["reference"] != each["hypothesis"] for each in systems]
    reference, hypothesis = (
        np.concatenate([each[side][own] for each, own in zip(systems, wrong, strict=True)])
        for side in ("reference", "hypothesis")
    )
    firsts, pairs = distinct(reference - GAP, hypothesis - GAP)
    for each, own in zip(systems, wrong, strict=True):
        each["pair"] = np.full(len(own), GAP)
        each["pair"][own], pairs = np.split(pairs, [own.sum()])
    return {"reference": reference[firsts], "hypothesis": hypothesis[firsts]}


def _hundredths(seconds: Floats) -> Ints:
    return np.where(np.isinf(seconds), GAP, np.rint(seconds * _HUNDREDTHS)).astype(np.int64)
