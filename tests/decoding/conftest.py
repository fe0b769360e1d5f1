import pytest

from rescorer.formats.utterances import AudioSource
from rescorer.pipeline.model import save_model
from rescorer.pipeline.train import train


@pytest.fixture(scope="session")
def an4(shared):
    return shared / "corpora/an4"


@pytest.fixture(scope="session")
def an4_audio(an4):
    return {name: utterance.audio.path for name, utterance in AudioSource(an4).find().items()}


@pytest.fixture(scope="session")
def monophones(an4, tmp_path_factory):
    """A model of AN4's training speakers, with phone HMMs and no classifiers."""
    path = tmp_path_factory.mktemp("monophones") / "an4.model"
    save_model(train(an4, an4 / "train.trn", an4 / "etc/an4.dic", scorers=[]).model, path)
    return path
