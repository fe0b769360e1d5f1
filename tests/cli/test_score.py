import json
import subprocess
import sys

import pytest


@pytest.fixture
def score(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def score(*options, **files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return cli("score", *(f"--{name}={name}" for name in files), *options)

    return score


def test_the_whole_text(score):
    result = score("-t", ref="GO TO TEN (a)\nSTOP (b)\n", hyp="b stop\na go two ten now\n")
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout == (
        "Aligned transcription: a\n"
        " LAB: GO TO  TEN\n"
        " REC: GO two TEN now\n"
        "------------------------ Overall Results --------------------------\n"
        "SENT: %Correct=50.00 [H=1, S=1, N=2]\n"
        "WORD: %Corr=75.00, Acc=50.00 [H=3, D=0, S=1, I=1, N=4]\n"
        "===================================================================\n"
        "Error rate  50.00% (2 in 4)\n"
    )


def test_missing_and_empty_hypotheses_are_errors_and_it_says_so(score):
    files = {"ref": "A (a)\nB B (b)\nC (c)\n(d)\n", "hyp": "A (a)\n(c)\n(d)\nX (x)\n"}
    result = score(**files)
    assert "[H=1, D=3, S=0, I=0, N=4]" in result.stdout
    missing, empty, unscored = result.stderr.splitlines()
    assert missing.startswith("Missing hypotheses count as errors: 1 (b).")
    assert empty == "Empty hypotheses count as errors: 1 (c)."
    assert unscored == "Hypotheses without a reference are not scored: 1 (x)."
    assert "[H=1, D=1, S=0, I=0, N=2]" in score("--skip-missing", **files).stdout


def test_skipping_hides_nothing_that_the_baseline_has(score):
    files = {"ref": "A (a)\nB (b)\nC (c)\n", "hyp": "A (a)\n", "baseline": "A (a)\nB (b)\n"}
    data = json.loads(score("--skip-missing", "--json", **files).stdout)
    assert (data["utterances"], data["missing"], data["difference"]["points"]) == (2, ["b"], 50)


def test_a_baseline(score):
    def lines(*words):
        return "".join(f"{word} (u{k})\n" for k, word in enumerate(words * 20))

    files = {"ref": lines("A", "B"), "hyp": lines("A", "B"), "baseline": lines("X", "X")}
    assert score(**files).stdout.splitlines()[-3:] == [
        "Baseline    100.00% (40 in 40)",
        "Difference  -100.00 points, 95% interval -100.00 to -100.00: better",
        "Utterances  40 better, 0 worse",
    ]


def test_json_with_confidences(score):
    hyp = "a 1 0.0 0.1 GO 0.5\na 1 0.1 0.1 <sil> 0.9\na 1 0.2 0.1 OH 0.5\n"
    assert json.loads(score("--json", ref="GO ON NOW (a)", hyp=hyp).stdout) == {
        "hits": 1,
        "substitutions": 1,
        "deletions": 1,
        "insertions": 0,
        "length": 3,
        "errors": 2,
        "error_rate": 200 / 3,
        "correct": 100 / 3,
        "accuracy": 100 / 3,
        "confidence_nce": 0,
        "utterances": 1,
        "correct_utterances": 0,
        "missing": [],
        "empty": [],
        "unscored": [],
    }


def test_weights_and_equivalences(score):
    files = {"ref": "a a b (u)", "hyp": "b c c (u)"}
    assert "[H=1, D=2, S=0, I=2" in score(**files).stdout
    assert "[H=0, D=0, S=3, I=0" in score("--weights", "sclite", **files).stdout
    assert "[H=1, D=0, S=0, I=0" in score("-e", "???", "A", "-e", "A", "C", **files).stdout


def test_phones(score):
    ref = '#!MLF!#\n"*/u.lab"\n0 1 sil\n1 2 g+ow GO\n2 3 g-ow\n.\n'
    assert "[H=1, D=0, S=1, I=0" in score("--phones", ref=ref, hyp="K OW1 pau (u)").stdout


def test_names_that_do_not_meet_are_refused(score):
    result = score(ref="A (a)", hyp="A (b)")
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: hyp: has no utterance in common with ref")


def test_hresults_own_lines(cli, shared):
    folder = shared / "benchmarks/an4-htk"
    files = "--ref", folder / "words.mlf", "--hyp", folder / "test.first-pass.mlf"
    expected = (shared / "scoring/an4-htk-test.hresults.txt").read_text().splitlines()
    assert cli("score", *files, "--skip-missing").stdout.splitlines()[:3] == expected[4:7]


def test_scoring_loads_no_heavy_library(tmp_path):
    (tmp_path / "a.trn").write_text("A (u)\n")
    command = [sys.executable, "-Ximporttime", "-m", "rescorer", "score", "--ref=a.trn", "--hyp=-"]
    done = subprocess.run(command, cwd=tmp_path, input="A (u)", capture_output=True, text=True)
    assert "H=1" in done.stdout
    assert not {"numba", "scipy", "soundfile", "jinja2"} & set(done.stderr.split())


def test_one_utterance_is_too_little_evidence(score):
    result = score(ref="go home (u)", hyp="go home (u)", baseline="go Rome (u)")
    assert "-50.00 to -50.00: too little evidence to tell\n" in result.stdout


def test_literal_and_dict(score):
    files = {"ref": "Go sil (u)", "hyp": "go (u)"}
    assert "[H=1, D=0, S=0" in score(**files).stdout
    assert "[H=0, D=1, S=1" in score("--literal", **files).stdout
    assert "[H=1, D=1, S=0" in score(**files, dict="sil s i l").stdout


def test_the_references_names_tell_kaldi_text_from_plain_sentences(score):
    assert "[H=2, D=0, S=0" in score(ref="go home (alice)", hyp="alice go home").stdout
    assert "plain sentences" in score(ref="open the door", hyp="open the door").stderr
