import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from rescorer.core.errors import RescoreError
from rescorer.core.words import is_marker
from rescorer.formats.slf.reader import read_lattice
from rescorer.formats.slf.writer import format_lattice, write_lattice
from rescorer.formats.transcripts import read_transcripts
from rescorer.lattice.consensus import consensus
from rescorer.lattice.divisions import Divisions
from rescorer.lattice.paths import best_path, posteriors
from tests.lattice.builders import SEEDS, SMALL, best_words, distance, parse, random_lattice
from tools.benchmark.lattice_inputs import kaldi_archive


def arcs(lattice):
    words = np.array(lattice.vocabulary)[lattice.word]
    columns = lattice.source, lattice.target, lattice.ends, words, lattice.variant
    return [column.tolist() for column in (*columns, *lattice.scores.values())]


def link_field(text, name):
    return np.array(re.findall(rf"^J=.*\s{name}=(\S+)", text, re.MULTILINE), float)


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def outputs(shared, tmp_path):
    """Every writer's sample, and the file that we make of it."""
    files = [p for p in (shared / "dialects").iterdir() if {".lat", ".slf"} & set(p.suffixes)]
    lattices = [read_lattice(file) for file in sorted(files) if "before-hyp" not in file.name]
    for lattice in lattices:
        write_lattice(tmp_path / f"{lattice.name}.lat", lattice)
    assert len(lattices) >= 16
    return [(lattice, tmp_path / f"{lattice.name}.lat") for lattice in lattices]


def test_the_whole_text():
    text = "# kept\nvocab=my\\040dict a_b=1\n" + SMALL.replace("E=2 a", "E=1 W=fore a")
    lattice = parse(text.replace("S=2", "S=1 d=:k,0.4:"))
    assert format_lattice(lattice.with_scores(x1=np.arange(5) / 3)).decode() == (
        "# kept\n# a_b=1\n# The last 2 links only join different words that end together.\n"
        "VERSION=1.0\nUTTERANCE=in\nvocab=my\\040dict\n"
        "lmscale=2.0\nwdpenalty=-1.0\nacscale=1.0\nprscale=1.0\nN=6 L=7\n"
        "I=0 t=0.00 W=!NULL\nI=1 t=0.30 W=four v=1\nI=2 t=0.30 W=fore v=1\nI=3 t=0.30 W=!NULL\n"
        "I=4 t=0.70 W=café\nI=5 t=0.80 W=</s>\n"
        "J=0 S=0 E=1 a=-10.00 l=-2.00 x1=0.00 p=0.377541\n"
        "J=1 S=0 E=2 a=-11.00 l=-1.00 x1=0.3333 p=0.622459\n"
        "J=2 S=3 E=4 a=-20.00 l=-1.50 x1=0.6667 p=0.500000\n"
        "J=3 S=3 E=4 a=-20.00 l=-1.50 x1=1.00 p=0.500000 d=:k,0.4:\n"
        "J=4 S=4 E=5 a=-5.00 l=-0.50 x1=1.3333 p=1\n"
        "J=5 S=1 E=3 p=0.377541\nJ=6 S=2 E=3 p=0.622459\n"
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_reading_back_gives_the_same_arcs_and_then_the_same_bytes(seed):
    lattice = random_lattice(seed)
    phones = [[("k", 0.1)] * (arc % 3) for arc in range(lattice.n_arcs)]
    lattice = replace(lattice, divisions=Divisions.of(phones), comments=("mine",))
    lattice = lattice.with_scores(x2=lattice.scores["lm"] * 10.0 ** (seed % 12 - 3))
    text = format_lattice(lattice)
    again = parse(text)
    assert arcs(again) == arcs(lattice.rounded())
    assert again.comments == ("mine",)
    assert format_lattice(again) == text
    written = link_field(text.decode(), "p")[: lattice.n_arcs]
    np.testing.assert_allclose(written, posteriors(again), rtol=1e-4)


def test_edited_joining_links_are_kept():
    text = format_lattice(parse(SMALL.replace("E=2 a", "E=1 W=fore a"))).decode()
    assert best_words(parse(text)) == "fore café"
    assert best_words(parse(text.replace("S=2 E=3 p", "S=2 E=3 a=-9 p"))) == "four café"


def test_a_score_that_cannot_be_written_leaves_no_file(tmp_path):
    for value in (np.nan, 1e12):
        with pytest.raises(RescoreError, match="beyond"):
            write_lattice(tmp_path / "out.lat", parse(SMALL).with_scores(x1=np.full(5, value)))
    assert not list(tmp_path.iterdir())


def test_every_sample_is_stable(outputs):
    for lattice, path in outputs:
        assert best_words(again := read_lattice(path)) == best_words(lattice)
        assert format_lattice(again) == path.read_bytes()


def test_hlrescore_finds_our_best_path(peer, outputs, tmp_path):
    config, dictionary, result = (tmp_path / name for name in ("config", "dict", "out.mlf"))
    config.write_text("HLRESCORE: STARTWORD = <s>\nHLRESCORE: ENDWORD = </s>\n")
    for lattice, path in outputs:
        words = {*re.findall(r"W=(\S+)", path.read_text()), "<s>", "</s>"} - {"!NULL"}
        dictionary.write_text("".join(f"{word} sil\n" for word in sorted(words)))
        scales = lattice.scales
        flags = "-s", scales.lm, "-p", scales.word_penalty, "-r", scales.pronunciation
        run(peer("HLRescore"), "-C", config, *flags, "-f", "-i", result, dictionary, path)
        (found,) = read_transcripts(result).values()
        assert " ".join(word.text for word in found) == best_words(lattice)
        total = sum(map(float, re.findall(r" (\S+)$", result.read_text(), re.MULTILINE)))
        if "!NULL" not in np.array(lattice.vocabulary)[lattice.word]:  # It prints no nulls.
            assert total == pytest.approx(lattice.arc_scores()[best_path(lattice)].sum(), abs=0.05)


def test_srilm_finds_our_best_path_and_posteriors(peer, outputs, tmp_path):
    for lattice, path in outputs:
        tool = peer("lattice-tool"), "-read-htk", "-in-lattice", path
        found = [word for word in run(*tool, "-viterbi-decode").split()[1:] if not is_marker(word)]
        assert " ".join(found) == best_words(lattice)
        scale = "-posterior-scale", lattice.scales.posterior_scale
        theirs = run(*tool, "-compute-posteriors", *scale, "-write-htk", "-out-lattice", "-")
        ours = link_field(path.read_text(), "p")
        np.testing.assert_allclose(np.sort(link_field(theirs, "p")), np.sort(ours), atol=1e-3)


def test_kaldi_finds_our_consensus(peer, shared, tmp_path):
    files = sorted((shared / "benchmarks/libri-sphinx/dev").iterdir())[::8]
    lattices = [read_lattice(file) for file in files]
    words = kaldi_archive(tmp_path / "ark", lattices)
    lines = run(peer("lattice-mbr-decode"), f"ark,t:{tmp_path}/ark", "ark,t:-").splitlines()
    theirs = [[words[int(index)] for index in line.split()[1:]] for line in lines]
    ours = [[word.text for word in consensus(lattice)] for lattice in lattices]
    assert sum(map(distance, ours, theirs, strict=False)) <= 0.01 * sum(map(len, theirs))
    assert sum(
        map(distance, (best_words(x).split() for x in lattices), theirs, strict=False)
    ) > 0.02 * sum(map(len, theirs))
