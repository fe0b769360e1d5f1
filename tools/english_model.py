"""Rebuild the packaged English model. It stays in git's history, so commit it rarely.

CORPUS holds Mini LibriSpeech's audio, and `train.trn`, the transcripts of the speakers to train on.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from rescorer import save_model, train
from rescorer.pipeline.model import PACKAGED
from rescorer.rescoring.first_pass_scores import BASELINE
from rescorer.rescoring.weights import ColumnWeights
from rescorer.scorers.arcs import PHONES

# This model meets recognizers and speech that it was never tuned for, so its scorers get less
# weight than a task's own would. The weights are a compromise among the development sets of
# `libri-sphinx`, `an4-sphinx` and `an4-htk`; the confidence map is that of the first.
WEIGHTS = ColumnWeights(
    BASELINE
    | {"acoustic": 0.85, "words": -0.6, "pauses": -0.4, PHONES: 0.1}
    | {"state": 0.065, "segment": 0.2, "context": 0.1},
    confidence=(0.46, -0.67),
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.english_model", description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="CORPUS")
    corpus = parser.parse_args().corpus
    model = train(corpus, corpus / "train.trn", "en-us", announce=print).model
    save_model(replace(model, weights=WEIGHTS), PACKAGED)


if __name__ == "__main__":
    main()
