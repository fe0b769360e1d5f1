"""A score as HResults prints it, as data for JSON, and as remarks on what was not there."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from rescorer.evaluation.scoring import Comparison, Counts, Score
from rescorer.evaluation.significance import Difference
from rescorer.report.printer import padded, width

_WIDTH = 67
_NAMED = 3


def result_lines(score: Score) -> list[str]:
    """Return HResults' SENT and WORD lines. It rounds from single precision, and so do these."""
    counts, right, total = score.counts, score.correct_utterances, len(score.names)
    share = float(np.float32(right / max(total, 1)))
    return [
        f"SENT: %Correct={np.float32(100 * share):.2f} [H={right}, S={total - right}, N={total}]",
        f"WORD: %Corr={np.float32(counts.correct):.2f}, Acc={np.float32(counts.accuracy):.2f}"
        f" [H={counts.hits}, D={counts.deletions}, S={counts.substitutions},"
        f" I={counts.insertions}, N={counts.length}]",
    ]


def format_score(comparison: Comparison) -> str:
    """Return the overall results. Only the system's own lines hold `SENT` and `WORD`."""
    lines = [
        " Overall Results ".center(_WIDTH - 1, "-") + "-",
        *result_lines(comparison.system),
        "=" * _WIDTH,
        f"Error rate  {_rate(comparison.system)}",
    ]
    if comparison.baseline and (difference := comparison.difference):
        changes = comparison.changes
        lines += [
            f"Baseline    {_rate(comparison.baseline)}",
            f"Difference  {difference.points:+.2f} points, {interval(difference)}: "
            + verdict(difference),
            f"Utterances  {np.sum(changes < 0):,} better, {np.sum(changes > 0):,} worse",
        ]
    return "".join(f"{line}\n" for line in lines)


def format_alignments(score: Score) -> Iterator[str]:
    """Yield each utterance that has errors, its words one above the other, as `HResults -t`."""
    for place in np.flatnonzero(score.alignment.errors).tolist():
        columns = [(ref or "", hyp or "") for ref, hyp in score.alignment.columns(place)]
        ref, hyp = (
            " ".join(padded(column[side], max(map(width, column))) for column in columns).rstrip()
            for side in (0, 1)
        )
        yield f"Aligned transcription: {score.names[place]}\n LAB: {ref}\n REC: {hyp}\n"


def interval(difference: Difference) -> str:
    """Put a difference's interval into words."""
    return f"{difference.level:.0%} interval {difference.low:+.2f} to {difference.high:+.2f}"


def verdict(difference: Difference) -> str:
    """State whether a difference is more than chance."""
    if difference.lacks_evidence:
        return "too little evidence to tell"
    if not difference.is_significant:
        return "within chance"
    return "better" if difference.points < 0 else "worse"


def score_data(comparison: Comparison) -> dict[str, Any]:
    """Return the figures as plain data. Rates are percentages."""
    data = _system_data(comparison.system)
    if comparison.baseline and (difference := comparison.difference):
        data["baseline"] = _system_data(comparison.baseline)
        data["difference"] = asdict(difference) | {
            "significant": difference.is_significant,
            "lacks_evidence": difference.lacks_evidence,
        }
    return data


def counts_data(counts: Counts) -> dict[str, Any]:
    """Return counts together with what follows from them."""
    derived = ("length", "errors", "error_rate", "correct", "accuracy")
    return asdict(counts) | {name: getattr(counts, name) for name in derived}


def remarks(comparison: Comparison) -> list[str]:
    """Return a sentence for each kind of utterance that lacks one side."""
    lines = []
    for score, kind in ((comparison.system, ""), (comparison.baseline, "baseline ")):
        if score and score.missing:
            lines.append(
                f"Missing {kind}hypotheses count as errors: {some(score.missing)}."
                " HResults leaves them out, and so does --skip-missing."
            )
        if score and score.empty:
            lines.append(f"Empty {kind}hypotheses count as errors: {some(score.empty)}.")
    if unscored := comparison.system.unscored:
        lines.append(f"Hypotheses without a reference are not scored: {some(unscored)}.")
    if not comparison.system.counts.length:
        lines.append("The references have no words, so the rates are per one word.")
    return lines


def some(names: Sequence[str], most: int = _NAMED) -> str:
    """Count names, and give the first few."""
    return f"{len(names):,} ({', '.join(names[:most])}{', ...' * (len(names) > most)})"


def _rate(score: Score) -> str:
    counts, nce = score.counts, score.confidence_nce
    rate = f"{counts.error_rate:.2f}% ({counts.errors:,} in {counts.length:,})"
    return rate if nce is None else f"{rate}, confidence NCE {nce:.3f}"


def _system_data(score: Score) -> dict[str, Any]:
    return counts_data(score.counts) | {
        "utterances": len(score.names),
        "correct_utterances": score.correct_utterances,
        "confidence_nce": score.confidence_nce,
        "missing": score.missing,
        "empty": score.empty,
        "unscored": score.unscored,
    }
