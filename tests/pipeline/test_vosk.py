"""Vosk's N-best lists: as lattices, through the main job, and back."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from rescorer import RescoreError, Rescorer, read_lattices
from rescorer.alignment import untimed
from rescorer.formats.lattices import VOSK, Conventions, as_lattice
from rescorer.formats.transcripts import read_transcripts
from rescorer.lattice.paths import path_words
from tests import toy
from tests.lattice.builders import all_paths


def result_of(spoken, start=0.0, timed=True):
    """The best has two wrong words. Each other mends one of them, and none is right."""
    alternatives = []
    for loss, wrong in enumerate([(0, 2), (0,), (2,), (0, 1, 2)]):
        others = [next(w for w in ("ME", "SAW") if w != word) for word in spoken.words]
        words = [others[k] if k in wrong else word for k, word in enumerate(spoken.words)]
        alternatives.append({"confidence": 300 - loss / 2, "text": " ".join(words)})
        times = (start + np.array(spoken.edges[1:]) / 100).round(2).tolist()
        if timed:
            spans = zip(words, times, times[1:], strict=False)
            alternatives[-1]["result"] = [{"end": b, "start": a, "word": w} for w, a, b in spans]
    return {"alternatives": alternatives}


def long_recording(seeds, timed):
    spoken = [toy.speak(seed) for seed in seeds]
    starts = np.cumsum([0, *(each.edges[-1] / 100 for each in spoken)])
    results = [result_of(each, start, timed) for each, start in zip(spoken, starts, strict=False)]
    return spoken, results, np.concatenate([each.samples for each in spoken])


def totals(lattice):
    scores = lattice.arc_scores() / lattice.scales.posterior_scale
    return {
        " ".join(w.text for w in path_words(lattice, np.array(path))): scores[path].sum()
        for path in all_paths(lattice)
    }


@pytest.mark.parametrize("timed", [True, False])
def test_alternatives_keep_their_scores_and_recombine(timed):
    result = result_of(spoken := toy.speak(1), timed=timed)
    found = totals(as_lattice(result, Conventions()))
    for each in result["alternatives"]:
        assert found[each["text"]] == pytest.approx(each["confidence"])
    assert found[" ".join(spoken.words)] == pytest.approx(298.5)
    assert len(found) == 8


@given(
    st.lists(
        st.tuples(st.lists(st.sampled_from("abc"), max_size=4), st.floats(2, 9)),
        min_size=1,
        max_size=5,
    )
)
def test_every_alternative_is_a_path_and_none_beats_the_best(listed):
    alternatives = [{"text": " ".join(words), "confidence": score} for words, score in listed]
    lattice = as_lattice({"alternatives": alternatives}, Conventions())
    assert totals(lattice).keys() >= {each["text"] for each in alternatives}
    written = json.loads(VOSK.format(lattice, Conventions()))["alternatives"]
    assert sorted(each["text"] for each in written) == sorted(each["text"] for each in alternatives)
    best = max(score for _, score in listed)
    assert written[0]["text"] in {" ".join(words) for words, score in listed if score > best - 1e-6}


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("layout", ["list", "lines", "printed"])
def test_a_long_recordings_results_come_back_reordered(
    cli, model, work, layout, timed, monkeypatch
):
    monkeypatch.setattr(untimed, "_WINDOW", 240)
    spoken, results, samples = long_recording(range(5), timed)
    others = [{"partial": "SEE"}, {"alternatives": [{"confidence": 1.0, "text": ""}]}]
    results = [results[0] | {"spk": [1]}, *others, *results[1:]]
    printed = (json.dumps(each, indent=2 if layout == "printed" else None) for each in results)
    Path("a.json").write_text(json.dumps(results) if layout == "list" else "\n".join(printed))
    soundfile.write("a.wav", samples, toy.RATE)
    assert (
        cli("--model", model, "--lattice", "a.json", "--out", "b.json", "-i", "b.ctm").exit_code
        == 0
    )
    lines = list(map(json.loads, Path("b.json").read_text().splitlines()))
    first, partial, empty, *rest = lines[0] if layout == "list" else lines
    assert ([partial, empty], first["spk"]) == (others, [1])
    for old, new, truth in zip([results[0], *results[3:]], [first, *rest], spoken, strict=True):
        best, *listed = new["alternatives"]
        assert best["text"].split() == [word["word"] for word in best["result"]] == truth.words
        assert {each["text"] for each in listed} == {each["text"] for each in old["alternatives"]}
        shares = [each["confidence"] for each in new["alternatives"]]
        assert shares == sorted(shares, reverse=True) and sum(shares) == pytest.approx(1)
        assert all(0.5 < word["conf"] <= 1 for word in best["result"])
        assert min(word["conf"] for word in listed[-1]["result"]) < 0.1
    times = [word.start for word in read_transcripts("b.ctm")["a"]]
    expected = long_recording(range(5), True)[1]
    starts = [word["start"] for each in expected for word in each["alternatives"][0]["result"]]
    assert times == pytest.approx(starts, abs=0.001 if timed else 0.06)


def test_a_folder_of_lists_is_tuned_on_and_gets_a_folder_of_lists(cli, model, work):
    Path("lists").mkdir()
    for seed in range(100, 124):
        Path(f"lists/spk{seed % 6}-{seed}.json").write_text(json.dumps(result_of(toy.speak(seed))))
    inputs = "--lattice", "lists", "--audio", "in", "--model", model
    assert (
        "50.00% word error" in cli("tune", *inputs, "--ref", "in/ref.trn", "--out", "tuned").stdout
    )
    cli(*inputs, "--model", "tuned", "--out", "new")
    cli("lattice", "best", "--lattice", "new", "-i", "new.trn")
    assert read_transcripts("new.trn") == read_transcripts("in/ref.trn")
    assert "give a folder" in cli(*inputs, "--out", "all.json").stderr


@pytest.mark.parametrize("whole", [True, False])
def test_one_result_of_a_stream_is_rescored_as_it_comes(model, whole):
    spoken, results, samples = long_recording(range(3), timed=True)
    first = 0 if whole else len(spoken[0].samples)
    chunk = samples if whole else spoken[1].samples
    rescorer, data = Rescorer(model), (chunk * 32767).astype("<i2").tobytes()
    rescored = rescorer.rescore(json.dumps(results[1]), data, rate=toy.RATE, start=first / toy.RATE)
    (result,) = rescorer.results(rescored.lattice)
    best, old = result["alternatives"][0], results[1]["alternatives"][0]
    assert best["text"].split() == spoken[1].words
    assert [word["start"] for word in best["result"]] == [word["start"] for word in old["result"]]


def test_audio_that_ends_before_the_words_is_refused(model):
    with pytest.raises(RescoreError, match="give the very audio"):
        Rescorer(model).rescore(result_of(toy.speak(1), start=5), toy.speak(1).samples)


def test_any_lattice_can_be_written_as_its_ten_best(cli, work):
    cli("lattice", "posteriors", "--lattice", "in/spk4-100.lat", "--out", "a.json")
    table = cli("lattice", "nbest", "--lattice", "in/spk4-100.lat").stdout.splitlines()[1:]
    written = json.loads(Path("a.json").read_text())["alternatives"]
    assert [each["text"] for each in written] == [row.split("\t")[-1] for row in table]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('{"alternatives": [{"text": "a"', "a.json:2: is not JSON"),
        ('{"text": "a", "result": []}', "a.json:2: has no alternatives; call SetMaxAlternatives"),
        ('{"alternatives": [{"text": "a"}]}', 'a.json:2: expected "alternatives"'),
        ('{"alternatives": [{"text": "a", "confidence": NaN}]}', "a.json:2: a confidence is not"),
        ("[" * 100_000, "a.json:2: is not JSON"),
        (json.dumps(result_of(toy.speak(2))), "a.json: its times start again"),
    ],
)
def test_what_is_no_result_is_refused_with_its_line(tmp_path, second, message):
    (tmp_path / "a.json").write_text(f"{json.dumps(result_of(toy.speak(1)))}\n{second}\n")
    with pytest.raises(RescoreError, match=message):
        list(read_lattices(tmp_path / "a.json"))


scalars = (
    st.none()
    | st.floats()
    | st.integers(-1, 3)
    | st.sampled_from(["", "a", "a b", "!NULL", "\ud800"])
)
words = st.dictionaries(st.sampled_from(["word", "start", "end"]), scalars, min_size=2)
alternatives = st.fixed_dictionaries(
    {"confidence": st.floats(-9, 9) | scalars},
    optional={"text": scalars, "result": st.lists(words, max_size=3) | scalars},
)


@given(
    st.lists(
        st.fixed_dictionaries({"alternatives": st.lists(alternatives, max_size=3) | scalars}),
        max_size=3,
    )
)
def test_any_json_is_read_and_written_or_refused(results):
    with suppress(RescoreError):
        lattice = as_lattice(json.dumps(results).encode(), Conventions())
        assert len(json.loads(VOSK.format(lattice, Conventions()))) == len(results)
