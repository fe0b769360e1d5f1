"""A scorer that another package declares as an entry point."""

from pathlib import Path

import pytest

from rescorer import RescoreError, load_model, read_lattice
from rescorer.lattice.columns import columns_of

PLUGIN = """
import numpy as np
from rescorer.scorers.base import Scorer

class Count(Scorer):
    weight = 0.5

    def __init__(self, utterances):
        self.utterances = utterances

    @classmethod
    def train(cls, data):
        return cls(len(data.examples))

    def score(self, recording, segments):
        return -1.0 * self.utterances * (segments.phone != 0)

    def to_arrays(self):
        return {"utterances": np.array(self.utterances)}

    @classmethod
    def from_arrays(cls, arrays, n_phones):
        return cls(int(arrays["utterances"]))
"""


def test_a_plugin_is_trained_saved_loaded_and_run_by_its_name(cli, speech, work, monkeypatch):
    """Its name is also that of an SLF score, with which it must not be confused."""
    Path("counting.py").write_text(PLUGIN)
    (info := Path("counting-1.dist-info")).mkdir()
    (info / "METADATA").write_text("Name: counting\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[rescorer.scorers]\nduration = counting:Count\n")
    data = "--audio", speech, "--ref", speech / "ref.trn", "--dict", speech / "toy.dic"
    with monkeypatch.context() as installed:
        installed.syspath_prepend(work)
        cli("train", *data, "--scorers", "duration", "--out", "own.model")
        cli("--model", "own.model", "--lattice", "in/spk4-100.lat", "--out", "out.lat")
    lattice = read_lattice("out.lat")
    phones = [{"MOSS": 3, "<s>": 0, "</s>": 0}.get(lattice.vocabulary[w], 2) for w in lattice.word]
    assert columns_of(lattice)["duration"].tolist() == [-48 * count for count in phones]
    assert "duration" not in lattice.scores
    with pytest.raises(RescoreError, match=r"own\.model: there is no scorer 'duration'; install"):
        load_model("own.model")
