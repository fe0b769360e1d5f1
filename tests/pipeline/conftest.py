import shutil

import pytest

from rescorer import save_model, train
from tests import toy


@pytest.fixture(scope="session")
def speech(tmp_path_factory):
    return toy.write_corpus(tmp_path_factory.mktemp("train"), range(48))


@pytest.fixture(scope="session")
def development(tmp_path_factory):
    return toy.write_corpus(tmp_path_factory.mktemp("dev"), range(100, 124))


@pytest.fixture(scope="session")
def model(speech, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "toy.model"
    save_model(train(speech, speech / "ref.trn", speech / "toy.dic").model, path)
    return path


@pytest.fixture
def work(development, tmp_path, monkeypatch):
    """A working folder, with a copy of the development set in `in`."""
    shutil.copytree(development, tmp_path / "in")
    monkeypatch.chdir(tmp_path)
    return tmp_path
