"""Character errors: the words of a score, taken apart and aligned again."""

import re
from dataclasses import replace
from itertools import pairwise

from rescorer.core.spelling import LITERAL, Spelling
from rescorer.core.words import UNSPACED, Word, bare_word
from rescorer.evaluation.edits import GAP, EditCosts
from rescorer.evaluation.scoring import Score, score

SPACE = "␣"
LEVENSHTEIN = EditCosts(substitution=1, gap=1, deletion_first=True)

_SEGMENTATION = re.compile(f"(?<={UNSPACED}) | (?={UNSPACED})")


def by_characters(words: Score) -> Score:
    """Count the least edits of characters, as jiwer does.

    A space is a character, but not beside a script that is written without any: there it only
    shows where a recognizer's words end.
    """
    alignment, spelling = words.alignment, words.rules.spelling or Spelling()
    keys = [spelling.key(label) for label in alignment.labels]

    def characters(codes: list[int]) -> list[Word]:
        text = " ".join(keys[code] for code in codes if code != GAP)
        text = text if spelling.literal else _SEGMENTATION.sub("", text)
        return list(map(bare_word, text.replace(" ", SPACE)))

    spans = dict(zip(words.names, pairwise(alignment.bounds.tolist()), strict=True))
    references, hypotheses = (
        {name: characters(side[first:stop].tolist()) for name, (first, stop) in spans.items()}
        for side in (alignment.reference, alignment.hypothesis)
    )
    found = score(
        references, hypotheses, replace(words.rules, weights=LEVENSHTEIN, spelling=LITERAL)
    )
    return replace(found, missing=words.missing, unscored=words.unscored)
