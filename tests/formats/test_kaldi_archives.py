"""Reading and writing Kaldi's archives, against files written by hand and by Kaldi."""

import gzip
import subprocess
import tracemalloc
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from rescorer import RescoreError, read_lattices
from rescorer.formats.lattices import KALDI_BINARY, KALDI_TEXT, Conventions, entries
from rescorer.lattice.nbest import nbest
from rescorer.lattice.paths import best_path, path_words
from tests import kaldi
from tests.lattice.builders import all_paths

WRITERS = {
    "binary": kaldi.as_binary,
    "double": partial(kaldi.as_binary, cost="d"),
    "text": kaldi.as_text,
    "spelled": partial(kaldi.as_text, spelled=True),
    "windows": lambda *entry: kaldi.as_text(*entry).replace(b"\n", b"\r\n"),
}


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def arcs(lattice):
    """As `kaldi.arcs_of` gives them."""
    ids, number = lattice.transition_ids, {"!NULL": 0} | {w: n for n, w in enumerate(kaldi.SYMBOLS)}
    return [
        (
            *(lattice.source[arc], lattice.target[arc]),
            number[lattice.vocabulary[lattice.word[arc]]],
            *(-lattice.scores[name][arc] for name in ("lm", "acoustic")),
            ids.values[ids.start[arc] : ids.stop[arc]].tolist(),
        )
        for arc in range(lattice.n_arcs)
    ]


def outcomes(path, words=None):
    found = [entry.lattice for entry in entries("a", path, Conventions(words))]
    return [str(each) if isinstance(each, RescoreError) else each.name for each in found]


def read(text):
    Path("a.txt").write_text(text)
    return next(read_lattices("a.txt"))


@pytest.mark.parametrize("name", ["a.ark", "a.gz"])
@pytest.mark.parametrize("form", WRITERS)
def test_every_form_gives_the_arcs_that_were_written(form, name):
    first, second = read_lattices(kaldi.write_archive(Path(name), [1, 2], WRITERS[form]))
    assert (first.name, second.name, first.scales.lm) == ("spk1-1", "spk2-2", 10)
    assert (arcs(first), arcs(second)) == (kaldi.arcs_of(1), kaldi.arcs_of(2))
    assert (100 * first.times).round().tolist() == kaldi.toy.speak(1).edges


def test_a_binary_archive_is_written_as_it_was_read():
    (lattice,) = read_lattices(path := kaldi.write_archive(Path("a.ark"), [1]))
    assert KALDI_BINARY.format(lattice, Conventions()) == path.read_bytes()


@pytest.mark.parametrize("form", ["text", "spelled"])
def test_text_keeps_numbers_or_spellings(form):
    (lattice,) = read_lattices(kaldi.write_archive(Path("a.txt"), [1], WRITERS[form]))
    Path("b.txt").write_bytes(text := KALDI_TEXT.format(lattice, Conventions()))
    assert arcs(next(read_lattices("b.txt"))) == kaldi.arcs_of(1)
    assert (b"SEE" in text) == (form == "spelled")


def test_final_weights_count_and_any_state_may_start():
    lattice = read("u\n2 0 NO 1,2,5_5\n2 1 YES 3,1,5\n0 0.5,4,7\n1 3 ,COMMA\n3 0,0,8_8\n\n")
    totals = {
        " ".join(w.text for w in path_words(lattice, np.array(path))): lattice.arc_scores()[
            path
        ].sum()
        for path in all_paths(lattice)
    }
    assert totals == {"NO": -21, "YES ,COMMA": -31}
    assert lattice.times[-1] == 0.03


def test_a_lattice_of_frames_is_joined_into_words():
    lattice = read("u\n0 1 4 YES 1,2\n1 2 5 <eps> 0.5,3\n2 3 0 NO 1,1\n3 4 6 <eps> 0,2\n4\n\n")
    words = path_words(lattice, best_path(lattice))
    assert [(w.text, w.start, w.end) for w in words] == [("YES", 0, 0.02), ("NO", 0.02, 0.03)]
    assert lattice.scores["acoustic"].tolist() == [-5, -3]


def test_a_script_points_into_archives():
    kaldi.write_archive(Path("a.ark"), [1, 2])
    second = len(kaldi.as_binary("spk1-1", kaldi.arcs_of(1))) + len("spk2-2 ")
    Path("lat.scp").write_text(f"x a.ark:{second}\ny gunzip -c a.gz |\nz a.ark:9\nw a.ark:7\n")
    first, command, misplaced, last = outcomes("lat.scp")
    assert (first, last) == ("x", "w")
    assert command.startswith("lat.scp:2: ") and "never run" in command
    assert misplaced.startswith("lat.scp:3: a.ark: z, at byte 9: ")
    assert arcs(next(read_lattices("scp:lat.scp"))) == kaldi.arcs_of(2)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (b"bad \n0 1 2 1,x,3\n1\n\n", "expected an arc or a final state, not '0 1 2 1,x,3'"),
        (b"bad \n0 1 2 1,1e99,3\n1\n\n", "expected an arc"),
        (b"bad \n0 900000000 2\n900000000\n\n", "expected an arc"),
        (b"bad \n\n", "has no path"),
        (b"bad \n0 1 2\n1 0 2\n1\n\n", "cycle"),
        (b"bad \n0 1 99\n1\n\n", "word 99 is not in words.txt"),
        (kaldi.as_binary("bad", [(0, 1, 1, float("nan"), 0, [])]), "not finite"),
    ],
)
def test_a_bad_lattice_is_named_and_the_archive_goes_on(entry, message):
    good = kaldi.write_archive(Path("a.ark"), [1]).read_bytes()
    Path("a.ark").write_bytes(good + entry + kaldi.as_binary("last", kaldi.arcs_of(2)))
    first, fault, last = outcomes("a.ark")
    assert (first, last) == ("spk1-1", "last")
    assert fault.startswith(f"a.ark: bad, at byte {len(good) + 4:,}: ") and message in fault


@pytest.mark.parametrize("form", ["binary", "text"])
def test_an_archive_cut_anywhere_within_a_lattice_is_called_truncated(form):
    data = kaldi.write_archive(Path("a.ark"), [1, 2], WRITERS[form]).read_bytes()
    for size in range(data.index(b"spk2-2") + 1, len(data) - 3, 37):
        Path("a.ark").write_bytes(data[:size])
        first, fault = outcomes("a.ark")
        assert (first, "the archive again" in fault) == ("spk1-1", True), size


def test_numbers_need_a_table_and_say_so_once():
    kaldi.write_archive(Path("a.ark"), [1, 2]).with_name("words.txt").rename("table")
    assert outcomes("a.ark") == [
        "a.ark: has numbers for words; give the graph's words.txt as --words"
    ]
    assert outcomes("a.ark", "table") == ["spk1-1", "spk2-2"]


@pytest.mark.parametrize("form", ["binary", "text"])
def test_any_damage_gives_lattices_or_one_line(form):
    data, rng = (
        kaldi.write_archive(Path("a.ark"), [1, 2], WRITERS[form]).read_bytes(),
        np.random.default_rng(0),
    )
    signs = np.frombuffer(b"\0\1\xff\x7f\n ,_-09e", np.uint8)
    for _ in range(300):
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[rng.integers(rng.choice([120, len(data)]), size=2)] = rng.choice(signs, 2)
        Path("a.ark").write_bytes(damaged.tobytes())
        for lattice, _, _ in entries("a", "a.ark", Conventions()):
            if isinstance(lattice, RescoreError):
                assert str(lattice).startswith("a.ark") and "\n" not in str(lattice)
                continue
            with suppress(RescoreError):
                assert lattice.target[best_path(lattice)[-1]] == lattice.n_nodes - 1
                assert KALDI_BINARY.format(lattice, Conventions("words.txt"))


def test_memory_does_not_grow_with_the_archive():
    def peak(copies):
        Path("long.gz").write_bytes(gzip.compress(entry * 100, 1) * copies)
        tracemalloc.start()
        assert sum(1 for _ in read_lattices("long.gz")) == 100 * copies
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    kaldi.write_archive(Path("a.ark"), [])
    entry = kaldi.as_binary(
        "u", [(0, 1, 1, 0, 0, np.random.default_rng(0).integers(99, size=9000))]
    )
    peak(1)
    assert peak(20) < peak(2) + 1e6


@pytest.mark.parametrize(
    ("files", "shift", "scales"),
    [
        ({"frame_subsampling_factor": "3\n"}, 0.03, (10, 0)),
        ({"decode/frame_shift": "0.02\n", "frame_subsampling_factor": "3"}, 0.02, (10, 0)),
        (
            {"decode/log/decode.1.log": "# x --frame-subsampling-factor=3 --acoustic-scale=1.0\n"},
            0.03,
            (1, 0),
        ),
        (
            {"decode/log/decode.1.log": "--acoustic-scale=1 |lattice-scale --acoustic-scale=8"},
            0.01,
            (8, 0),
        ),
        (
            {"decode/log/decode.1.log": "# gmm-latgen-faster --acoustic-scale=0.083333"},
            0.01,
            (12, 0),
        ),
        (
            {
                f"decode/scoring_kaldi/wer_details/{k}": v
                for k, v in (("lmwt", "13"), ("wip", "0.5"))
            },
            0.01,
            (13, -6.5),
        ),
    ],
)
def test_a_decode_folder_tells_the_frame_shift_and_the_scales(files, shift, scales):
    for job in (10, 2):
        kaldi.write_archive(Path(f"decode/lat.{job}.gz"), [job])
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    first, second = read_lattices("decode")
    assert (first.name, second.name) == ("spk2-2", "spk4-10")
    assert first.times[-1] == pytest.approx(shift * kaldi.toy.speak(2).edges[-1])
    assert (first.scales.lm, first.scales.word_penalty) == scales


@pytest.fixture
def archives(shared):
    return shared / "benchmarks/an4-kaldi/archives"


def strings(lattice):
    """The five best word strings, by their scores. Homophones tie."""
    scores = lattice.arc_scores()
    return sorted(scores[path].sum() for path in nbest(lattice, 5))


@pytest.mark.parametrize("name", ["dev.aligned.lat.gz", "dev.aligned.txt.gz", "dev.lat.gz"])
def test_kaldis_own_archives_equal_their_slf(archives, name):
    converted = {each.name: each for each in read_lattices(archives.parent / "dev")}
    found = list(read_lattices(archives / name))
    assert {each.name for each in found} == converted.keys()
    for lattice in found:
        assert strings(lattice) == pytest.approx(strings(converted[lattice.name]), abs=0.2)
        assert lattice.times[-1] == pytest.approx(converted[lattice.name].times[-1], abs=0.011)


@pytest.mark.parametrize("specifier", ["ark", "ark,t"])
def test_what_kaldi_writes_with_an_arc_for_each_frame_is_the_same_lattice(
    archives, peer, specifier
):
    source = archives / "test.aligned.lat.gz"
    command = peer("lattice-copy"), "--write-compact=false", "ark:-", f"{specifier}:frames"
    subprocess.run(command, input=gzip.decompress(source.read_bytes()), check=True)
    for old, new in zip(
        read_lattices(source), read_lattices("frames", archives / "words.txt"), strict=True
    ):
        assert strings(new) == pytest.approx(strings(old), abs=0.2)
        assert set(new.starts[new.is_word]) == set(old.starts[old.is_word])
