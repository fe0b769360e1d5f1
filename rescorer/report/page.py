"""A confusion report as one HTML page that needs no other file and no network."""

import base64
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import jinja2
import numpy as np

from rescorer.evaluation.analysis import Confusion
from rescorer.evaluation.scoring import total
from rescorer.report import summary
from rescorer.report.examples import Clip, Examples, Excerpt
from rescorer.report.heat_map import class_runs, describe, heat_maps
from rescorer.report.printer import cell_text
from rescorer.report.tables import TITLES, Findings, Row, heading

#: Given clips, the most wanted first, returns as many as it can as MP3.
type Recorder = Callable[[Sequence[Clip]], Mapping[Clip, bytes]]

_ROWS = 100
_UTTERANCES = 30
_CELLS = 600  # The commonest phone errors get examples. The page opens on a substitution.


class Card(NamedTuple):
    """One error's count and examples in each system: the baseline's come second."""

    key: str
    title: str
    counts: list[int]
    examples: list[list[Excerpt]]


def format_page(
    findings: Findings, sources: Mapping[str, str], record: Recorder | None = None
) -> str:
    """Return the page. `sources` names the files that it was made from."""
    finders = [Examples(analysis) for analysis in findings.analyses]
    tables = {key: rows[:_ROWS] for key, rows in findings.tables.items()}
    phone_errors = [row for row in findings.phone_cells if row["reference"] != row["hypothesis"]]
    phone_errors.sort(key=_counts, reverse=True)
    phone_errors = sorted(phone_errors[:_CELLS], key=lambda row: None in row.values())
    word_errors = [*tables["word_pairs"], *tables["deleted_words"], *tables["inserted_words"]]
    phone_cards = _cards("p", phone_errors, [each.of_phones for each in finders])
    word_cards = _cards("w", word_errors, [each.of_words for each in finders])
    utterances = {
        title: [[each.of_utterance(place) for each in finders] for place in places[:_UTTERANCES]]
        for title, places in _listed_utterances(findings).items()
    }
    cards = [*phone_cards.values(), *word_cards.values()]
    whole = [each[0].clip for listed in utterances.values() for each in listed]
    sounds = record(list(dict.fromkeys([*_by_interest(cards), *whole]))) if record else {}

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rescorer.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(heading=heading, cell=cell_text)
    return environment.get_template("confusions.html").render(
        findings=findings,
        sources=sources,
        summary=summary,
        phone_counts=[total(analysis.phones.alignment) for analysis in findings.analyses],
        titles=TITLES,
        tables=tables,
        classes=class_runs(findings.phones),
        maps=heat_maps(findings.phones, *(analysis.confusions for analysis in findings.analyses)),
        phone_cards=phone_cards,
        word_cards=word_cards,
        utterances=utterances,
        clips={clip: number for number, clip in enumerate(sounds)},
        sounds=[base64.b64encode(sound).decode() for sound in sounds.values()],
    )


def _counts(row: Row) -> list[int]:
    return [row[key] for key in ("count", "baseline") if key in row]


def _cards(
    prefix: str, rows: Sequence[Row], finders: Sequence[Callable[[Confusion], list[Excerpt]]]
) -> dict[Confusion, Card]:
    cards = {}
    for number, row in enumerate(rows):
        error = row.get("reference"), row.get("hypothesis")
        examples = [find(error) for find in finders]
        cards[error] = Card(f"{prefix}{number}", describe(*error), _counts(row), examples)
    return cards


def _listed_utterances(findings: Findings) -> dict[str, list[int]]:
    score = findings.system.score
    if findings.baseline is None:
        errors = score.alignment.errors
        worst = np.argsort(-errors, kind="stable")[: np.count_nonzero(errors)]
        return {"Utterances with the most errors": worst.tolist()}
    places = {name: place for place, name in enumerate(score.names)}
    return {
        TITLES[key]: [places[row["utterance"]] for row in findings.tables[key]]
        for key in ("fixed", "broken")
    }


def _by_interest(cards: Sequence[Card]) -> list[Clip]:
    """A common error's second example comes before a rare one's first, and the baseline's late."""
    interest = [
        (count / ((1 + number) * (1 + 2 * system)), example.clip)
        for card in cards
        for system, (count, examples) in enumerate(zip(card.counts, card.examples, strict=True))
        for number, example in enumerate(examples)
    ]
    return [clip for _, clip in sorted(interest, key=lambda pair: -pair[0])]
