"""Alternatives in references and hypotheses, against every wording and against sclite."""

import itertools
import random
import re
import subprocess

import numpy as np
import pytest

from rescorer import score_files
from rescorer.evaluation.alignment import Rules, align
from rescorer.evaluation.edits import HRESULTS, SCLITE
from rescorer.formats.transcripts import read_labels
from rescorer.lattice.oracle import oracle
from tests.lattice.builders import all_paths, distance, random_lattice, spoken


def draw_text(draw, depth, most=5):
    """A random text in sclite's notation, and all its wordings."""
    parts = []
    for _ in range(draw.randint(1, most)):
        if depth and draw.random() < 0.3:
            branches = [draw_text(draw, depth - 1, 2) for _ in range(draw.randint(1, 2))]
            branches.append(("@", [()]) if draw.random() < 0.5 else draw_text(draw, 0, 2))
            draw.shuffle(branches)
            space = draw.choice(["", " "])
            text = "{" + space + f"{space}/{space}".join(text for text, _ in branches) + space + "}"
            parts.append((text, [each for _, wordings in branches for each in wordings]))
        elif most > 2 and draw.random() < 0.05:
            parts.append(("@", [()]))
        else:
            parts.append((word := draw.choice("abcd"), [(word,)]))
    combinations = itertools.product(*(wordings for _, wordings in parts))
    return " ".join(text for text, _ in parts), [sum(each, ()) for each in combinations]


def write_texts(path, seed, depth, count):
    draw = random.Random(seed)
    texts, wordings = zip(*(draw_text(draw, depth) for _ in range(count)), strict=True)
    path.write_text("".join(f"{text} (s-{k:04})\n" for k, text in enumerate(texts)))
    return wordings


@pytest.mark.parametrize("weights", [HRESULTS, SCLITE])
def test_the_cost_is_the_least_of_any_two_wordings(tmp_path, weights):
    said = write_texts(tmp_path / "ref", 0, 2, 100)
    heard = write_texts(tmp_path / "hyp", 1, 1, 100)
    rules, prices = Rules(weights=weights), [0, weights.substitution, weights.gap, weights.gap]
    counts = score_files(tmp_path / "ref", tmp_path / "hyp", rules=rules).system.alignment.counts
    for ours, refs, hyps in zip(counts, said, heard, strict=True):
        every = align(*zip(*itertools.product(refs, hyps), strict=True), rules)
        assert ours @ prices == (every.counts @ prices).min()


@pytest.mark.parametrize(("ref_depth", "hyp_depth"), [(1, 0), (2, 0), (1, 1)])
def test_counts_equal_sclites(tmp_path, peer, ref_depth, hyp_depth):
    write_texts(tmp_path / "ref", 2, ref_depth, 2000)
    write_texts(tmp_path / "hyp", 3, hyp_depth, 2000)
    files = "-r", "ref", "trn", "-h", "hyp", "trn"
    command = [peer("sclite"), *files, "-i", "rm", "-o", "pra", "stdout"]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    theirs = np.array(re.findall(r"#I\) (\d+) (\d+) (\d+) (\d+)", output), int)
    ours = score_files(tmp_path / "ref", tmp_path / "hyp", rules=Rules(weights=SCLITE))
    np.testing.assert_array_equal(ours.system.alignment.counts, theirs)


def test_the_oracle_takes_the_closest_wording(tmp_path):
    wordings = write_texts(tmp_path / "ref", 4, 2, 20)
    for seed, words in enumerate(read_labels(tmp_path / "ref").values()):
        lattice = random_lattice(seed)
        path, errors = oracle(lattice, [word.text for word in words if word.text != "@"])
        strings = {tuple(spoken(lattice, each)) for each in all_paths(lattice)}
        assert errors == min(distance(s, wording) for s in strings for wording in wordings[seed])
        assert errors == min(distance(spoken(lattice, path), each) for each in wordings[seed])


CTM = """\
u A 2.0 0.3 today
u A * * <ALT_BEGIN>
u A 1.0 0.6 gonna
u A * * <ALT>
u A 1.0 0.3 going
u A 1.3 0.3 to
u A * * <ALT_END>
u A * * <ALT_BEGIN>
u A 1.7 0.1 uh
u A * * <ALT>
u A * * <ALT_END>
"""


@pytest.mark.parametrize(
    ("text", "errors"), [("gonna uh today", 0), ("going to @ today", 0), ("going today", 1)]
)
def test_ctm_alternatives_on_either_side(tmp_path, text, errors):
    (tmp_path / "a").write_text(CTM)
    (tmp_path / "b").write_text(f"{text} (u)")
    assert score_files(tmp_path / "a", tmp_path / "b").system.counts.errors == errors
    assert score_files(tmp_path / "b", tmp_path / "a").system.counts.errors == errors
