"""A task's own n-gram model: learning it from text, writing it, and its perplexity."""

import math
from typing import NamedTuple

import numpy as np

from rescorer.formats.files import PathLike
from rescorer.formats.lm import arpa
from rescorer.formats.transcripts import read_sentences
from rescorer.lattice.kneser_ney import estimate

ORDER = 3


class Perplexity(NamedTuple):
    """Of the words and the sentences' ends, less the `unknown` words, as SRILM counts it."""

    value: float
    sentences: int
    words: int
    unknown: int


def learn_ngram(text: PathLike, order: int = ORDER) -> str:
    """Return the ARPA text of a model of plain sentences or transcripts."""
    return arpa.format_arpa(*estimate(read_sentences(text), order))


def perplexity(model: str, text: PathLike) -> Perplexity:
    """That of an ARPA text on other sentences."""
    sentences, ngram = read_sentences(text), arpa.parse(model.encode())
    logp = np.array([each for words in sentences for each in ngram.log_probabilities(words)])
    words, unknown = len(logp) - len(sentences), int(np.isnan(logp).sum())
    return Perplexity(math.exp(-np.nanmean(logp)), len(sentences), words, unknown)
