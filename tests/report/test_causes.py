import json
from pathlib import Path

import numpy as np
import pytest

from rescorer import Rescorer, read_lattice, report_confusions, write_lattice
from rescorer.lattice.columns import columns_of, score_terms
from tests import toy


def write_slf(name, *arcs):
    """Arcs are "source target word acoustic lm". Nodes are half a second apart."""
    arcs = [arc.split() for arc in arcs]
    count = 1 + max(int(arc[1]) for arc in arcs)
    lines = ["lmscale=10", f"N={count} L={len(arcs)}", *(f"I={k} t={k / 2}" for k in range(count))]
    lines += ["J={} S={} E={} W={} a={} l={}".format(k, *arc) for k, arc in enumerate(arcs)]
    Path("lat").mkdir(exist_ok=True)
    Path(f"lat/{name}.lat").write_text("\n".join(lines) + "\n")


def diagnosed(reference, hypothesis, dictionary="words.dic"):
    Path("ref.trn").write_text(f"{reference} (u)\n")
    Path("hyp.trn").write_text(f"{hypothesis} (u)\n")
    findings = report_confusions("ref.trn", "hyp.trn", dictionary, lattice="lat")
    return [(each.cause, each.decided_by, dict(each.margins)) for each in findings.diagnoses[0]]


@pytest.mark.usefixtures("confusions")
class TestOneLattice:
    def test_each_error_has_the_margins_of_its_own_stretch(self):
        rivals = "0 1 F -30 -1", "0 1 F -90 -1", "0 1 S -10 -2", "2 3 M -10 -4", "2 3 N -15 -1"
        write_slf("u", *rivals, "1 2 E 0 0", "3 4 P 0 0")
        assert diagnosed("F E M B", "S E N P") == [
            ("in the lattice", "acoustic", {"acoustic": 2, "lm": -1, "penalties": 0}),
            ("in the lattice", "lm", {"acoustic": -0.5, "lm": 3, "penalties": 0}),
            ("not in the lattice", "", {}),
        ]

    def test_a_word_counts_only_at_its_place(self):
        write_slf("u", "0 1 F 0 0", "1 2 E 0 0", "2 3 S 0 0")
        assert diagnosed("F E F", "F E S") == [("not in the lattice", "", {})]

    def test_a_word_that_costs_other_errors_is_off_the_oracle_path(self):
        write_slf("u", "0 2 S 0 0", "2 4 M 0 0", "4 5 E 0 0", "0 1 F -9 0", "1 5 B 0 0")
        assert diagnosed("F M E", "S M E") == [("in the lattice, off the oracle path", "", {})]

    def test_insertions_and_deletions(self):
        write_slf("u", "0 1 E 0 0", "0 1 sil -5 0", "1 2 F 0 0", "2 3 sil 0 0", "2 3 M 0 -1")
        assert [each[:2] for each in diagnosed("F M", "E F")] == [
            ("in the lattice", "acoustic"),
            ("in the lattice", "lm"),
        ]
        write_slf("u", "0 1 E 0 0", "1 2 F 0 0")
        assert [each[0] for each in diagnosed("F M", "E F")] == ["not in the lattice"] * 2

    def test_a_repeated_word_is_judged_where_the_paths_part(self):
        write_slf("u", "0 1 F 0 0", "1 2 F -50 0", "1 2 sil 0 0", "2 3 E 0 0")
        assert diagnosed("F F E", "F E") == [
            ("in the lattice", "acoustic", {"acoustic": 5, "lm": 0, "penalties": 0})
        ]

    def test_an_insertion_that_every_path_has(self):
        write_slf("u", "0 1 F 0 0", "0 1 M -5 0", "1 2 S 0 0", "2 3 E 0 0")
        assert [each[0] for each in diagnosed("M F E", "F S E")] == [
            "in the lattice",
            "not in the lattice",
        ]

    def test_an_error_that_no_score_favours(self):
        write_slf("u", "0 1 F 0 0", "0 1 S 0 0", "1 2 E 0 0", "2 3 M 0 0", "2 3 N -1 0")
        deciders = [each[1] for each in diagnosed("F E M", "S E N")]
        assert deciders == ["a tie", "no score: the right word leads"]

    def test_phones(self):
        write_slf("u", "0 1 sil 0 0", "1 2 F+AA 0 -1", "1 2 S+AA 0 0", "2 3 F-AA1 0 0")
        assert diagnosed("f aa", "s aa", None)[0][:2] == ("in the lattice", "lm")


def test_the_reports_name_what_could_not_be_looked_up(confusions):
    write_slf("ann-1", "0 1 F 0 0", "1 2 M 0 0")
    Path("lat/bob-1.lat").write_text("N=1 L=7")
    remarks = confusions("--lattice=lat", "--out=r.json").stderr.splitlines()
    assert remarks[0].startswith(
        "Utterances with errors but no lattice: 2 (bob-1, bob-2). lat/bob-1"
    )
    assert remarks[1] == "Hypotheses that are no path of their lattice have no scores: 1 (ann-1)."
    row = {"utterance": "ann-1", "reference": "F", "hypothesis": "S", "cause": "in the lattice"}
    assert json.loads(Path("r.json").read_text())["diagnoses"] == [row | {"decided_by": ""}]
    Path("lat/ann-1.lat").rename("other.lat")
    assert "has no lattice of the utterances" in confusions("--lattice=other.lat").stderr


def test_a_rescored_lattice_tells_each_scorers_term(model, tmp_path):
    spoken, rescorer = toy.speak(7), Rescorer(model)
    write_lattice(tmp_path / "u.lat", rescorer.rescore(toy.sausage(spoken), spoken.samples).lattice)
    lattice, weights = read_lattice(tmp_path / "u.lat"), rescorer.model.weights
    terms, nat = score_terms(lattice), lattice.scales.posterior_scale / weights.temperature
    assert list(terms) == ["acoustic", "lm", *weights.scorers, "penalties"]
    for name in weights.scorers:
        expected = weights.values[name] * columns_of(lattice)[name]
        assert terms[name] / nat == pytest.approx(expected, rel=1e-4)
    for word in set(lattice.word):  # What is left depends on the word alone.
        assert np.ptp(terms["penalties"][lattice.word == word]) < 0.01
