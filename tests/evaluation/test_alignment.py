import random

import numpy as np
import pytest

from rescorer.core.errors import RescoreError
from rescorer.evaluation import edits
from rescorer.evaluation.alignment import Rules, align
from rescorer.evaluation.edits import HRESULTS, SCLITE


def textbook(ref, hyp, weights):
    """The whole table, cell by cell. `min` takes the first of equal costs."""
    table = {}
    for i in range(len(ref) + 1):
        for j in range(len(hyp) + 1):
            a, b = ref[i - 1] if i else None, hyp[j - 1] if j else None
            gaps = [((i - 1, j), weights.gap, (a, None)), ((i, j - 1), weights.gap, (None, b))]
            steps = [((i - 1, j - 1), weights.substitution * (a != b), (a, b))]
            steps += gaps if weights.deletion_first else gaps[::-1]
            options = [
                (table[cell][0] + cost, [*table[cell][1], column])
                for cell, cost, column in steps
                if cell in table
            ]
            table[i, j] = min(options, key=lambda option: option[0], default=(0, []))
    return table[len(ref), len(hyp)][1]


@pytest.mark.parametrize("weights", [HRESULTS, SCLITE])
@pytest.mark.parametrize("front", [40, 1 << 16])
def test_columns_equal_the_textbook_table(monkeypatch, weights, front):
    monkeypatch.setattr(edits, "_BATCH_FRONT", front)
    draw = random.Random(0)
    ref, hyp = ([draw.choices("abc", k=draw.randint(0, 12)) for _ in range(300)] for _ in "12")
    alignment = align(ref, hyp, Rules(weights=weights))
    for place, pair in enumerate(zip(ref, hyp, strict=True)):
        assert alignment.columns(place) == textbook(*pair, weights)


@pytest.mark.parametrize(("weights", "column"), [(HRESULTS, 2), (SCLITE, 3)])
def test_counts_equal_both_tools(shared, weights, column):
    lines = (shared / "scoring/pairs.tsv").read_text().splitlines()[1:]
    fields = list(
        zip(*([part.split() for part in line.split("\t")] for line in lines), strict=True)
    )
    counts = align(fields[0], fields[1], Rules(weights=weights)).counts
    np.testing.assert_array_equal(counts, np.array(fields[column], int))


@pytest.mark.parametrize("length", [563, 564, 565, 2000])
def test_long_utterances_do_not_overflow(length):
    ref = [f"w{number}" for number in range(length)]
    hyp = ["new", *ref[:100], "other", *ref[101:-1]]
    assert align([ref, ref], [hyp, ref]).counts.tolist() == [
        [length - 2, 1, 1, 1],
        [length, 0, 0, 0],
    ]


def test_past_the_limit_it_refuses_at_once():
    with pytest.raises(RescoreError, match="split the utterance"):
        align([["a"] * 50_000], [["b"] * 50_000])


def test_empty_sides():
    assert align([], []).counts.shape == (0, 4)
    assert align([[]], [[]]).counts.tolist() == [[0, 0, 0, 0]]
    assert align([[], ["a"]], [["a", "b"], ["<s>"]]).counts.tolist() == [[0, 0, 0, 2], [0, 0, 1, 0]]


@pytest.mark.parametrize(
    ("equivalences", "errors"),
    [
        ([], 3),
        ([("O", "OH")], 2),
        ([("o", "oh"), ("OH", "ZERO")], 1),
        ([("O", "OH"), ("OH", "O"), ("ZERO", "OH")], 1),
        ([("???", "UH")], 2),
        ([("???", "UH"), ("UM", "UH")], 2),
    ],
)
def test_equivalences(equivalences, errors):
    alignment = align([["O", "O", "GO"]], [["oh", "zero", "go(2)", "uh"]], Rules(equivalences))
    assert alignment.errors.tolist() == [errors]
