"""A causal language model from the Hugging Face hub or a folder, as a scorer of spoken words.

Such a model was trained on prose, and a recognizer writes neither case nor punctuation. So words
are given in the case in which prose has them, and punctuation is left out of the probabilities.
"""

import os
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.core.words import is_unspaced
from rescorer.formats.files import PathLike
from rescorer.formats.hub import REPOSITORY
from rescorer.lattice.prefixes import PrefixTree
lazy from rescorer.formats.lm.transformer import Transformer, device, load_pretrained

_ANCHOR = "a"  # A word is tokenised after this one, as it would be within a sentence.
_MOST_PUNCTUATION = 0.999


class NeuralModel:
    """Threads may share one."""

    def __init__(self, tokenizer: Any, network: Any) -> None:
        self._tokenizer = tokenizer
        texts = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
        marks = [n for n, text in enumerate(texts) if _is_punctuation(text)]
        self._transformer = Transformer(network, sorted({*marks, *tokenizer.all_special_ids}))
        self._spellings = lru_cache(1 << 16)(self._spelled)

    def score(self, tree: PrefixTree, endings: Collection[int]) -> tuple[Floats, Floats]:
        """As `CausalModel.score`. A sentence ends wherever punctuation or a line break follows."""
        tokens, lasts = PrefixTree[int](), [0]
        for token in self._opening():
            lasts[0] = tokens.extended(lasts[0], token)
        questions: list[tuple[int, int]] = []
        spans = [(0, 0, 0)]
        for parent, word in zip(tree.parents[1:], tree.items[1:], strict=True):
            own, others = self._spellings(word, parent == 0)
            first, node = len(questions), lasts[parent]
            questions += [(node, token) for token in others]
            for token in own:
                questions.append((node, token))
                node = tokens.extended(node, token)
            lasts.append(node)
            spans.append((first, first + len(others) + 1, len(questions)))
        questions += [(lasts[prefix], 0) for prefix in endings]
        logp, of_marks = self._transformer.answer(tokens, questions)
        of_others = np.log1p(-_MOST_PUNCTUATION * np.exp(of_marks))
        words, ends = np.zeros((2, len(tree)))
        for prefix, (first, second, stop) in enumerate(spans[1:], 1):
            opening = np.logaddexp.reduce(logp[first:second]) - of_others[first]
            words[prefix] = opening + logp[second:stop].sum()
        ends[list(endings)] = of_marks[spans[-1][2] :]
        return words, ends

    def _opening(self) -> list[int]:
        start = self._tokenizer.bos_token_id
        return [start] * (start is not None) + self._tokens("\n")

    def _spelled(self, word: str, is_first: bool) -> tuple[list[int], list[int]]:
        """The tokens of a word's usual form, and the token of any other form that has but one.

        A tokenizer has the fewest tokens for the form that is common in its training text.
        """
        word = word.replace("_", " ")
        plain = word.lower() if word.isupper() or word.islower() else word
        forms = [plain, plain[:1].upper() + plain[1:]]
        if is_first or plain.partition("'")[0] == "i":
            forms.reverse()
        anchor = "" if is_first or is_unspaced(word[0]) else _ANCHOR
        skipped = len(self._tokens(anchor))
        found = [self._tokens(f"{anchor} {form}" if anchor else form)[skipped:] for form in forms]
        found = [tokens for tokens in found if tokens] or [self._tokens(_ANCHOR)]
        own = found[0] if is_first else min(found, key=len)
        return own, [each[0] for each in found if each != own and len(each) == len(own) == 1]

    def _tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False)


def open_neural_model(name: PathLike) -> NeuralModel:
    """Load a folder or a hub repository. None of its own code is run."""
    _require_extra()
    if not (Path(name).is_dir() or REPOSITORY.fullmatch(os.fspath(name))):
        problem = "there is no such model; give a folder, or its owner/name on the Hugging Face hub"
        raise RescoreError(problem, name)
    return NeuralModel(*load_pretrained(name))


def has_gpu() -> bool:
    _require_extra()
    return device() != "cpu"


def _require_extra() -> None:
    if not all(map(find_spec, ("torch", "transformers"))):
        raise RescoreError('--neural-lm needs an extra; in the clone, run: pip install ".[neural]"')


def _is_punctuation(text: str) -> bool:
    """An apostrophe may go on with the word."""
    marks = text.strip(" ")
    return (
        bool(marks)
        and not marks.startswith(("'", "’"))
        and all(sign.isspace() or unicodedata.category(sign)[0] == "P" for sign in marks)
    )
