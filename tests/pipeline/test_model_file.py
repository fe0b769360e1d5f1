"""Model files: old ones open, damaged ones are refused, and none runs code."""

import io
import json
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rescorer import RescoreError, Rescorer, load_model, save_model
from rescorer.features.noise import add_noise
from rescorer.formats.slf.extras import to_fields
from rescorer.pipeline import model as model_file
from rescorer.pipeline.model import PACKAGED, PACKAGED_CEPSTRAL
from tests import toy

VERSION_1 = Path(__file__).parent / "toy-version-1.model"


def rewritten(path, target, changes):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            if (content := changes.get(name, old.read(name))) is not None:
                new.writestr(name, content)
    return target


def npy(array):
    np.save(stream := io.BytesIO(), array, allow_pickle=True)
    return stream.getvalue()


def header(path, **changes):
    return json.dumps(json.loads(zipfile.Path(path, "model.json").read_text()) | changes)


@pytest.mark.parametrize("snr_db", [60, 5])
def test_a_model_of_format_version_1_opens_whole_and_scores_as_it_did(snr_db):
    """Never write this file again: it stands for the models that users have."""
    rescorer, spoken = Rescorer(VERSION_1), toy.speak(900)
    samples = add_noise(spoken.samples, "pink", snr_db, np.random.default_rng(0))
    lattice = rescorer.rescore(toy.sausage(spoken), samples).lattice
    expected = json.loads(VERSION_1.with_suffix(".json").read_text())[str(snr_db)]
    assert list(rescorer.model.scorers) == ["state", "segment", "context", "frame", "kernel", "gmm"]
    assert rescorer.model.dictionary["moss"] == (("m", "aa", "s"),)
    assert [word.text for word in rescorer.words(lattice)] == spoken.words
    for field, total in expected.items():
        assert to_fields(lattice).scores[field].sum() == pytest.approx(total, rel=0.02, abs=1e-3)


def test_saving_what_was_loaded_gives_the_same_file(model, tmp_path):
    save_model(load_model(model), tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == model.read_bytes()


def test_the_packaged_models_are_small():
    """A wheel compresses them, and is to stay under 25 MB."""
    paths = PACKAGED, PACKAGED_CEPSTRAL
    assert sum(len(zlib.compress(path.read_bytes())) for path in paths) <= 24_000_000
    assert [len(load_model(path).phone_models.phones) for path in paths] == [40, 40]


def test_a_newer_model_asks_for_an_upgrade(model, tmp_path):
    newer = rewritten(model, tmp_path / "new", {"model.json": header(model, version=3)})
    with pytest.raises(RescoreError, match=r"new: has format version 3.*upgrade"):
        load_model(newer)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_a_pickle_in_a_model_is_not_run(model, work):
    with pytest.raises(RescoreError, match="is damaged"):
        load_model(rewritten(model, "bad", {"filters.npy": npy(np.array([Trap()]))}))
    assert not Path("sprung").exists()


def test_a_model_that_unpacks_beyond_the_limit_is_refused(model, tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_MODEL_BYTES", 10_000_000)
    with zipfile.ZipFile(tmp_path / "bomb", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", bytes(11_000_000))
    with pytest.raises(RescoreError, match="more than the limit"):
        load_model(tmp_path / "bomb")


@pytest.mark.parametrize("version", [1, 2])
def test_every_array_is_checked_when_the_model_opens(version, encoder_model, tmp_path):
    path = VERSION_1 if version == 1 else encoder_model
    for name in zipfile.ZipFile(path).namelist()[1:]:
        array = np.load(io.BytesIO(zipfile.Path(path, name).read_bytes()))
        for content in [None, npy(np.float32("nan")), *([npy(array[:-1])] if array.ndim else [])]:
            with pytest.raises(RescoreError, match=r"bad: .*damaged"):
                load_model(rewritten(path, tmp_path / "bad", {name: content}))


@pytest.mark.parametrize(
    "changes",
    [
        {"rate": 7},
        {"weights": {}},
        {"scorers": []},
        {"dictionary": 3},
        {"encoder": {"name": "a/b"}},
    ],
)
def test_a_damaged_header_is_refused(model, tmp_path, changes):
    with pytest.raises(RescoreError, match="is damaged"):
        load_model(rewritten(model, tmp_path / "bad", {"model.json": header(model, **changes)}))


@pytest.mark.parametrize("scorer", ["state", "segment", "context"])
def test_a_scorer_of_another_phone_set_is_refused(model, scorer, tmp_path):
    own, english = load_model(model), load_model(PACKAGED_CEPSTRAL)
    mixed = replace(english, scorers={**english.scorers, scorer: own.scorers[scorer]})
    save_model(mixed, tmp_path / "mixed")
    with pytest.raises(RescoreError, match="is damaged"):
        load_model(tmp_path / "mixed")


@pytest.mark.parametrize("seed", range(10))
def test_cut_or_flipped_bytes_are_refused(model, tmp_path, seed):
    data, rng = bytearray(model.read_bytes()), np.random.default_rng(seed)
    place = rng.integers(len(data) * 9 // 10)
    data[place] ^= 0xFF
    (tmp_path / "bad").write_bytes(data if seed % 2 else data[:place])
    with pytest.raises(RescoreError, match="is damaged"):
        load_model(tmp_path / "bad")


@pytest.mark.parametrize("units", [[[2, 0, 0.1]], [[0, -1, 0.1]], [[0, 1]], [[0, 1, "nan"]], 3])
def test_constant_units_that_no_encoder_has_are_refused(encoder_model, tmp_path, units):
    with zipfile.ZipFile(encoder_model) as archive:
        encoder = json.loads(archive.read("model.json"))["encoder"] | {"constant_units": units}
    changed = {"model.json": header(encoder_model, encoder=encoder)}
    with pytest.raises(RescoreError, match="is damaged"):
        load_model(rewritten(encoder_model, tmp_path / "bad", changed))
