"""What a confusion report has found, and the tables of its text, CSV and JSON."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from rescorer.core.phones import is_vowel, phonetic_order
from rescorer.evaluation.analysis import CONTEXTS, Analysis, Confusion
from rescorer.evaluation.scoring import Comparison, Counts
lazy from rescorer.evaluation.causes import Diagnosis

type Row = dict[str, Any]

TITLES = {
    "phone_pairs": "Confused phones",
    "word_pairs": "Confused words",
    "deleted_words": "Deleted words",
    "inserted_words": "Inserted words",
    "contexts": "Phone errors by context",
    "speakers": "Word errors by speaker",
    "fixed": "Utterances fixed",
    "broken": "Utterances broken",
    "causes": "Errors by what the lattice holds",
    "diagnoses": "Each error in its lattice",
}
_HEADINGS = {
    "first": "A",
    "second": "B",
    "first_as_second": "A→B",
    "second_as_first": "B→A",
    "reference": "said",
    "hypothesis": "heard",
    "substitutions": "sub",
    "deletions": "del",
    "insertions": "ins",
    "error_rate": "error %",
    "baseline": "before",
    "baseline_error_rate": "before %",
    "decided_by": "decided by",
}


@dataclass(frozen=True, eq=False)
class Findings:
    """All that a report shows. `speakers` maps utterances to them, where any are known.

    `diagnoses` are those of the system's errors, by the place of each utterance with a lattice.
    `unit` is what the transcripts' labels are.
    """

    comparison: Comparison
    system: Analysis
    baseline: Analysis | None
    speakers: Mapping[str, str] | None
    remarks: tuple[str, ...]
    diagnoses: Mapping[int, Sequence[Diagnosis]] = frozendict()
    unit: Literal["word", "phone"] = "word"

    @property
    def analyses(self) -> list[Analysis]:
        return [self.system, self.baseline] if self.baseline else [self.system]

    @cached_property
    def phones(self) -> list[str]:
        """Both systems' phones, by phonetic class."""
        phones = {phone for each in self.analyses for phone in each.confusions.phones}
        return sorted(phones, key=phonetic_order)

    @cached_property
    def word_errors(self) -> list[Row]:
        """Every kind of word error, the commonest first."""
        counters = [each.word_errors for each in self.analyses]
        return [
            {"reference": ref, "hypothesis": hyp, **_counts(counts)}
            for (ref, hyp), *counts in _ranked(counters)
        ]

    @cached_property
    def phone_cells(self) -> list[Row]:
        """Every cell of the phone matrix that is not empty, row by row."""
        labels = [*self.phones, None]
        return [
            {"reference": ref, "hypothesis": hyp, **_counts(counts)}
            for ref in labels
            for hyp in labels
            if any(counts := [each.confusions.count(ref, hyp) for each in self.analyses])
        ]

    @cached_property
    def tables(self) -> dict[str, list[Row]]:
        """The rows of each table of `TITLES`, ranked. Those that do not apply are empty."""
        errors, diagnoses = self.word_errors, list(self._diagnoses())
        causes = Counter(row["cause"] for row in diagnoses)
        return {
            "phone_pairs": self._phone_pairs(),
            "word_pairs": [row for row in errors if row["reference"] and row["hypothesis"]],
            "deleted_words": _lacking("hypothesis", errors),
            "inserted_words": _lacking("reference", errors),
            "contexts": self._contexts(),
            "speakers": self._speakers(),
            "fixed": self._changed(-1),
            "broken": self._changed(+1),
            "causes": [{"cause": cause, "count": count} for cause, count in causes.most_common()],
            "diagnoses": diagnoses,
        }

    @cached_property
    def has_vowels(self) -> bool:
        return any(map(is_vowel, self.phones))

    def _phone_pairs(self) -> list[Row]:
        counters: list[Counter[Confusion]] = [
            Counter({(a, b): count for a, b, count in each.confusions.pairs(None)})
            for each in self.analyses
        ]
        count, in_context = self.system.confusions.count, self.system.errors_in_context
        contexts = CONTEXTS if self.has_vowels else ()
        return [
            {"first": a, "second": b, **_counts(counts)}
            | {"first_as_second": count(a, b), "second_as_first": count(b, a)}
            | {name: in_context[(a, b), name] + in_context[(b, a), name] for name in contexts}
            for (a, b), *counts in _ranked(counters)
        ]

    def _contexts(self) -> list[Row]:
        groups = [each.by_context() for each in self.analyses]
        rows = _rates("context", "phones", groups) if self.has_vowels else []
        return [_without("insertions", row) for row in rows]

    def _speakers(self) -> list[Row]:
        if self.speakers is None:
            return []
        rows = _rates(
            "speaker", "words", [each.by_speaker(self.speakers) for each in self.analyses]
        )
        return sorted(rows, key=lambda row: -row["error_rate"])

    def _diagnoses(self) -> Iterator[Row]:
        score = self.system.score
        for place, found in sorted(self.diagnoses.items()):
            columns = score.alignment.columns(place)
            for each in found:
                yield {
                    "utterance": score.names[place],
                    "reference": columns[each.column][0] or "",
                    "hypothesis": columns[each.column][1] or "",
                    "cause": str(each.cause),
                    "decided_by": each.decided_by,
                }

    def _changed(self, sign: int) -> list[Row]:
        changes, score = self.comparison.changes, self.system.score
        order = np.argsort(-sign * changes, kind="stable")[: np.sum(sign * changes > 0)]
        rows = zip(order.tolist(), score.alignment.errors[order].tolist(), strict=True)
        return [
            {"utterance": score.names[k], "errors": errors, "baseline": errors - int(changes[k])}
            for k, errors in rows
        ]


def heading(key: str) -> str:
    """Return a column's heading for people."""
    return _HEADINGS.get(key, key)


def _counts(counts: Iterable[int]) -> Row:
    return dict(zip(("count", "baseline"), counts, strict=False))


def _ranked(counters: list[Counter[Confusion]]) -> list[Any]:
    """Return (key, count in each counter), by the first count, then the second."""
    keys = dict.fromkeys(key for counter in counters for key in counter)
    rows = [(key, *(counter[key] for counter in counters)) for key in keys]
    return sorted(rows, key=lambda row: row[1:], reverse=True)


def _without(key: str, row: Row) -> Row:
    return {name: value for name, value in row.items() if name != key}


def _lacking(side: str, errors: list[Row]) -> list[Row]:
    return [_without(side, row) for row in errors if row[side] is None]


def _rates(group: str, unit: str, systems: list[dict[str, Counts]]) -> list[Row]:
    system, *baseline = systems
    return [
        {
            group: name,
            unit: counts.length,
            "substitutions": counts.substitutions,
            "deletions": counts.deletions,
            "insertions": counts.insertions,
            "error_rate": counts.error_rate,
            **({"baseline_error_rate": baseline[0][name].error_rate} if baseline else {}),
        }
        for name, counts in system.items()
    ]
