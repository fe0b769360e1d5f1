import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from rescorer import save_model, train
from rescorer.cli import main
from rescorer.formats.hub import Unreachable
from rescorer.pipeline.encoders import DEFAULT, open_encoder
from tests import toy
from tests.checkpoints import write_checkpoint

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of corpora and frozen lattices beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the corpora in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def peer():
    """Find another toolkit's program on PATH."""
    return lambda name: shutil.which(name) or pytest.skip(f"needs {name} on PATH")


@pytest.fixture(scope="session")
def cli():
    """Run `rescore` in this process, and return click's result."""
    return lambda *args, **options: CliRunner().invoke(
        main, [str(arg) for arg in args], catch_exceptions=False, **options
    )


@pytest.fixture(scope="session")
def speech(tmp_path_factory):
    return toy.write_corpus(tmp_path_factory.mktemp("train"), range(48))


@pytest.fixture(scope="session")
def development(tmp_path_factory):
    return toy.write_corpus(tmp_path_factory.mktemp("dev"), range(100, 124))


@pytest.fixture(scope="session")
def model(speech, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "toy.model"
    save_model(train(speech, speech / "ref.trn", speech / "toy.dic", encoder="none").model, path)
    return path


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("encoders") / "small-whisper")


@pytest.fixture(scope="session")
def encoder_model(speech, checkpoint, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "encoder.model"
    save_model(
        train(speech, speech / "ref.trn", speech / "toy.dic", encoder=checkpoint).model, path
    )
    return path


@pytest.fixture(scope="session")
def whisper():
    """The default encoder, which is downloaded if need be."""
    try:
        return open_encoder(DEFAULT)[0]
    except Unreachable as error:
        pytest.skip(str(error))


@pytest.fixture
def work(development, tmp_path, monkeypatch):
    """A working folder, with a copy of the development set in `in`."""
    shutil.copytree(development, tmp_path / "in")
    monkeypatch.chdir(tmp_path)
    return tmp_path
