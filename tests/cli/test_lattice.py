import gzip
import os
import resource
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from rescorer.formats.lattices import read_lattices
from rescorer.formats.slf.reader import read_lattice
from rescorer.formats.slf.writer import write_lattice
from rescorer.lattice.columns import with_new_scores
from tests.lattice.builders import SMALL, arpa_text, best_words, parse

OTHER = SMALL.replace("for ", "fore ").replace("VERSION=1.0", "UTTERANCE=stale")
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Run a lattice command beside `in/a.lat` and `in/deep/b.slf.gz`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in/deep").mkdir(parents=True)
    (tmp_path / "in/a.lat").write_text(SMALL)
    (tmp_path / "in/deep/b.slf.gz").write_bytes(gzip.compress(OTHER.encode()))

    def run(line, status=0, **options):
        result = cli("lattice", *line.split(), "--jobs", 1, **options)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.mark.parametrize("command", ["best", "mbr"])
def test_words_are_printed_as_trn(run, command):
    assert run(f"{command} --lattice in").stdout == "for café (a)\nfore café (b)\n"


def test_scripts_and_standard_input(run, tmp_path):
    (tmp_path / "list.scp").write_text("renamed=in/a.lat\n")
    assert run("best -S list.scp").stdout == "for café (renamed)\n"
    piped = run("prune --lattice in --beam 0").stdout
    assert run("best --lattice -", input=piped).stdout == "for café (a)\nfore café (b)\n"


def test_overrides(run, tmp_path):
    assert run("best --lattice in/a.lat -s 0.5").stdout == "four café (a)\n"
    assert run("best --lattice in/a.lat --acoustic-scale 3").stdout == "four café (a)\n"
    words = {"<s>": -99, "</s>": -1, "FOUR": -0.1, "FOR": -3}
    (tmp_path / "lm").write_text(arpa_text({(word,): (p, 0) for word, p in words.items()}))
    result = run("best --lattice in/a.lat --lm lm")
    assert result.stdout == "four café (a)\n"
    assert "unknown to the LM" in result.stderr


def test_one_best_has_times_and_confidences(run, tmp_path):
    run("best --lattice in/a.lat --one-best out.ctm")
    rows = [line.split()[2:] for line in (tmp_path / "out.ctm").read_text().splitlines()]
    assert [row.pop(2) for row in rows] == ["for", "café"]
    np.testing.assert_allclose(np.array(rows, float), [[0, 0.3, 0.622459], [0.3, 0.4, 1]])
    run("mbr --lattice in/a.lat --out also.ctm")
    assert (tmp_path / "also.ctm").read_text() == (tmp_path / "out.ctm").read_text()


def test_tables_and_meshes(run, tmp_path):
    assert run("nbest --lattice in/a.lat").stdout == (
        "utterance\trank\tscore\tacoustic\tlm\twords\n"
        "a\t1\t-45.0000\t-36.0000\t-3.0000\tfor café\n"
        "a\t2\t-46.0000\t-35.0000\t-4.0000\tfour café\n"
    )
    assert run("info --lattice in").stdout == (
        "utterance\tnodes\tlinks\twords\tseconds\tlinks/s\tlmscale\twdpenalty\tfields\n"
        "a\t5\t5\t3\t0.80\t6.2\t2\t-1\tacoustic,lm\n"
        "b\t5\t5\t3\t0.80\t6.2\t2\t-1\tacoustic,lm\n"
    )
    assert run("mbr --lattice in/a.lat --out -").stdout == (
        "name a\nnumaligns 2\nposterior 1\nalign 0 for 0.622459 four 0.377541\nalign 1 café 1\n"
    )
    (tmp_path / "ref.trn").write_text("4 CAFÉ (a)\nfore tea too (b)\n")
    result = run("oracle --lattice in --ref ref.trn -e 4 FOUR")
    assert result.stdout.splitlines()[1:] == ["a\t0\t2\tfour café", "b\t2\t3\tfore café"]
    assert "oracle word error 40.00% (2/5)" in result.stderr


def test_a_folder_gets_a_file_for_each_lattice_and_a_file_gets_them_all(run, tmp_path):
    run("posteriors --lattice in --out all.lat.gz")
    assert [lattice.name for lattice in read_lattices("all.lat.gz")] == ["a", "b"]
    for line in (
        "prune --lattice in --posterior 0.5 --out x",
        "best --lattice all.lat.gz --out y/",
    ):
        run(line)
        found = {path.name: read_lattice(path) for path in (tmp_path / line.split()[-1]).iterdir()}
        assert {name: (best_words(each), each.n_arcs) for name, each in found.items()} == {
            "a.lat": ("for café", 3),
            "b.lat": ("fore café", 3),
        }


def test_a_name_in_a_file_stays_inside_the_folder(run, tmp_path):
    run(
        "posteriors --lattice - --out x/y/", input="UTTERANCE=../../up\n" + SMALL + "U=..\n" + SMALL
    )
    assert {path.parent for path in (tmp_path / "x").rglob("*.lat")} == {tmp_path / "x/y"}
    assert not list(tmp_path.glob("*.lat"))


def test_a_failure_is_named_and_the_rest_go_on(run, tmp_path):
    (tmp_path / "in/ab.lat").write_text(SMALL.replace("a=-5.0", "a=nan"))
    result = run("posteriors --lattice in --out x --one-best out.trn", status=1)
    assert "ab.lat:13: 'a=nan'" in result.stderr
    assert sorted(path.name for path in (tmp_path / "x").glob("*.lat")) == ["a.lat", "b.lat"]
    assert (tmp_path / "out.trn").read_text() == "for café (a)\nfore café (b)\n"


def test_a_failure_within_a_file_does_not_stop_its_other_lattices(run):
    untimed = "UTTERANCE=x\n" + SMALL.replace(" t=", " y=")
    result = run("prune --density 1 --lattice -", status=1, input=untimed + OTHER)
    assert "x: -: the lattice has no times" in result.stderr
    assert best_words(parse(result.stdout)) == "fore café"


@pytest.mark.parametrize(
    "line",
    ["--lattice in/a.lat --out in/a.lat", "--lattice in --out in", "--lattice in --out in/a.lat"],
)
def test_inputs_are_not_overwritten(run, tmp_path, line):
    assert "overwritten" in run(f"prune --beam 0 {line}", status=1).stderr
    assert (tmp_path / "in/a.lat").read_text() == SMALL


def test_kaldis_graph_scores_are_not_dropped_unasked(run, tmp_path):
    """The two words are equally likely under both models, but "for" has a costly pronunciation."""
    (tmp_path / "k.lat").write_text(
        "N=2 L=2\nI=0 t=0\nI=1 t=1\n"
        "J=0 S=0 E=1 W=four v=0.000000 a=-11 l=-2.5\nJ=1 S=0 E=1 W=for v=0.000000 a=-10 l=-4\n"
    )
    (tmp_path / "lm").write_text(arpa_text({("four",): (-1, 0), ("for",): (-1, 0)}))
    run("posteriors --lattice k.lat --out copy/k.lat")
    for lattice in ("k.lat", "copy/k.lat"):
        line = f"best --lattice {lattice} --lm lm"
        assert "pronunciation and silence costs" in run(line, status=1).stderr
        assert run(f"{line} --old-lm lm").stdout == "four (k)\n"
        assert run(f"{line} --old-lm none").stdout == "for (k)\n"


def test_the_drawing_shows_both_paths_and_labels_stay_text(run):
    lattice = parse(SMALL.replace("café", "<b>&\\001"))
    rescored = with_new_scores(
        lattice, lattice.with_scores(acoustic=[0, -9, 0, 0, 0]).arc_scores(), {}
    )
    for times in (lattice.times, 0 * lattice.times):
        write_lattice("out.lat", replace(rescored, times=times))
        picture = ElementTree.fromstring(run("draw --lattice out.lat").stdout)
        bars = {g.find(f"{SVG}text").text: g.get("class") for g in picture.iter(f"{SVG}g")}
        assert (bars["four"], bars["for"]) == ("word new", "word old")
        assert bars["<b>&\ufffd"] == "word both"
    assert "give a folder" in run("draw --lattice in", status=1).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on memory")
def test_what_passes_a_limit_is_refused_within_little_memory_and_time(tmp_path):
    body = SMALL[SMALL.index("I=0") :]
    files = {
        "counts": ("N=5 L=99999999999\n" + body, "limits"),
        "claims": ("N=49000000 L=49000000\n" + body, "too short"),
        "header": ("#" * (2 << 20) + "\n" + SMALL, "no node or link within"),
        "quotes": ("a=' " * 250_000 + "\n" + 'b="\\' * 9, "lacks the counts"),
        "blanks": (" " * 1_000_000 + "x\n" * 2000, "expected name=value"),
    }
    for name, (text, _) in files.items():
        (tmp_path / f"{name}.lat").write_text(text)

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    command = sys.executable, "-m", "rescorer", "lattice", "best", "-j1", "--lattice", tmp_path
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, env=environment)
    assert done.returncode == 1
    for name, (_, problem) in files.items():
        assert any(f"{name}.lat" in line and problem in line for line in done.stderr.splitlines())
