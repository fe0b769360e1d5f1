import re
import subprocess

import pytest

from rescorer.core.errors import RescoreError
from rescorer.core.words import Word
from rescorer.evaluation.scoring import score
from rescorer.formats.transcripts import read_transcripts, write_transcripts

WORDS = {
    "s-2": [Word("<s>", 0, 0.1), Word("READ(2)", 0.1, 0.35, 0.5), Word("10", 0.35, 1, 1.0)],
    "s-1": [Word("'EM", 0.07, 0.29, 0.125)],
    "s-3": [],
}
FILES = {
    "trn": "READ 10 (s-2)\n'EM (s-1)\n(s-3)\n",
    "ctm": "s-1 1 0.070 0.220 'EM 0.125000\n"
    "s-2 1 0.100 0.250 READ 0.500000\n"
    "s-2 1 0.350 0.650 10 1.000000\n",
    "mlf": '#!MLF!#\n"*/s-2.rec"\n1000000 3500000 READ 0.500000\n'
    '3500000 10000000 "10" 1.000000\n.\n'
    '"*/s-1.rec"\n700000 2900000 "\'EM" 0.125000\n.\n"*/s-3.rec"\n.\n',
}
AWKWARD = [
    "'EM",
    "10",
    "-5",
    "1E5",
    ".",
    "///",
    "café",
    'SAY"',
    '"Q"',
    "A\\B",
    "#",
    "=A1",
    "X.lab'",
]


@pytest.mark.parametrize("ending", FILES)
def test_the_ending_picks_the_format(tmp_path, ending):
    path = tmp_path / f"out.{ending.upper()}"
    write_transcripts(path, WORDS)
    assert path.read_text() == FILES[ending]


def test_what_cannot_be_written_leaves_no_file(tmp_path):
    with pytest.raises(RescoreError, match=r"use .mlf, .trn, .ctm, or"):
        write_transcripts(tmp_path / "out.doc", WORDS)
    with pytest.raises(RescoreError, match="u has no word times"):
        write_transcripts(tmp_path / "out.ctm", {"u": [Word("A")]})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("file", ["x.mlf", "x.ctm", "x.mlf.gz"])
def test_awkward_words_come_back(tmp_path, file):
    words = {"é.1": [Word(text, k, k + 0.5, 0.25) for k, text in enumerate(AWKWARD)]}
    write_transcripts(tmp_path / file, words)
    assert read_transcripts(tmp_path / file) == words


def test_hresults_reads_our_mlf(tmp_path, peer):
    words = [Word(text, k, k + 1, 0.5) for k, text in enumerate(AWKWARD)]
    write_transcripts(tmp_path / "rec.mlf", {"my u": words})
    octal = ("".join(f"\\{byte:03o}" for byte in text.encode()) for text in AWKWARD)
    labels = "".join(f'0 1 "{text}"\n' for text in octal)
    (tmp_path / "ref.mlf").write_text(f'#!MLF!#\n"*/my u.lab"\n{labels}.\n')
    command = [peer("HResults"), "-I", "ref.mlf", "/dev/null", "rec.mlf"]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert f"[H={len(AWKWARD)}, D=0, S=0, I=0, N={len(AWKWARD)}]" in output


@pytest.mark.parametrize("ending", ["trn", "ctm"])
def test_sclite_reads_our_files_and_finds_the_same_nce(tmp_path, peer, ending):
    write_transcripts(tmp_path / f"hyp.{ending}", WORDS)
    references = {"s-1": "'EM", "s-2": "RED 10", "s-3": "GO"}
    kind, line = ("trn", "{1} ({0})\n") if ending == "trn" else ("stm", "{0} 1 s 0 2 {1}\n")
    (tmp_path / "ref").write_text("".join(line.format(*each) for each in references.items()))
    sides = ["-r", "ref", kind, "-h", f"hyp.{ending}", ending]
    command = [peer("sclite"), *sides, "-i", "rm", "-o", "rsum", "stdout"]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    figures = re.findall(r"-?[\d.]+", re.search(r"\| Sum .*", output)[0])
    assert figures[:6] == ["3", "4", "2", "1", "1", "0"]
    if ending == "ctm":
        ours = score(
            {name: list(map(Word, text.split())) for name, text in references.items()}, WORDS
        )
        assert ours.confidence_nce == pytest.approx(float(figures[-1]), abs=1e-3)
