"""Small language models: one in plain Python, and checkpoints of `transformers`."""

import zlib

import numpy as np
import pytest

from tests import toy


def history_score(words):
    """A log probability of the last word that depends on all before it."""
    return -(zlib.crc32(" ".join(words).encode()) % 1000) / 300


class PlainModel:
    """`score` gives the last word's log probability, where the end is the word `</s>`."""

    def __init__(self, score=history_score):
        self._score, self.sizes = score, []

    def score(self, tree, endings):
        strings = [()]
        for parent, word in zip(tree.parents[1:], tree.items[1:], strict=True):
            strings.append((*strings[parent], word))
        self.sizes.append(len(tree))
        ends = [
            self._score((*s, "</s>")) if n in endings else np.nan for n, s in enumerate(strings)
        ]
        return np.array([0, *map(self._score, strings[1:])]), np.array(ends)


def write_model(folder, kind="llama"):
    """Random weights, with a tokenizer that has learned the toy words."""
    transformers = pytest.importorskip("transformers", reason="needs the extra `neural`")
    torch, tokenizers = pytest.importorskip("torch"), pytest.importorskip("tokenizers")
    pieces = tokenizers.ByteLevelBPETokenizer()
    text = " ".join(word.lower() for word in toy.WORDS if word != "MOSS")
    pieces.train_from_iterator([f" {text} Paris Paris."] * 5, 300, special_tokens=["<|end|>"])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer, bos_token="<|end|>"
    )
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), intermediate_size=32, initializer_range=0.3, **sizes
    )
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
