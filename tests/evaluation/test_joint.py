from hypothesis import given
from hypothesis import strategies as st

from rescorer.evaluation.alignment import align
from rescorer.evaluation.joint import joint_columns

WORDS = st.lists(st.sampled_from("ABC"), max_size=6)


def laid_out(alignments):
    """For each utterance, each joint column's (reference, hypothesis) in each system."""
    joint = joint_columns(alignments)
    sides = [
        [
            [each.label(code) for code in joint.spread(system, side, -1)]
            for side in (each.reference, each.hypothesis)
        ]
        for system, each in enumerate(alignments)
    ]
    columns = list(zip(*(zip(*system, strict=True) for system in sides), strict=True))
    return [columns[a:b] for a, b in zip(joint.bounds, joint.bounds[1:], strict=False)]


@given(st.lists(st.tuples(WORDS, WORDS, WORDS), min_size=1, max_size=4))
def test_both_alignments_are_kept_and_share_their_reference_words(utterances):
    references, *systems = zip(*utterances, strict=True)
    alignments = [align(references, system) for system in systems]
    for place, columns in enumerate(laid_out(alignments)):
        for system, alignment in enumerate(alignments):
            assert [c[system] for c in columns if any(c[system])] == alignment.columns(place)
        assert all(ours[0] == theirs[0] and any(ours + theirs) for ours, theirs in columns)


def test_systems_may_take_different_alternatives():
    reference = ["<ALT_BEGIN>", "GONNA", "<ALT>", "GOING", "TO", "<ALT_END>", "GO"]
    alignments = [align([reference], [words.split()]) for words in ("GONNA NO", "GOING TO GO")]
    (columns,) = laid_out(alignments)
    assert len(columns) == 3
    assert columns[-1] == (("GO", "NO"), ("GO", "GO"))
