"""The scripts in tools/, on a small part of AN4."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile

from rescorer.formats.slf.reader import read_lattice
from rescorer.formats.transcripts import read_transcripts
from rescorer.lattice.paths import best_path
from tools.benchmark.decoding import export_to_htk

ROOT = Path(__file__).parents[2]


def run(*command, cwd, programs=()):
    """Run with `rescore`, the system's own tools and just the given other programs on PATH."""
    (folder := cwd / "bin").mkdir(exist_ok=True)
    for program in programs:
        shutil.copy(program, folder)
    path = os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.defpath])
    environment = {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def upstream_copy(an4, folder, speakers):
    """The first few speakers of each set, in WAV as a clone of the corpus has them."""
    shutil.copytree(an4 / "etc", folder / "etc", copy_function=shutil.copyfile)
    for part, count in speakers.items():
        ids = (an4 / f"etc/an4_{part}.fileids").read_text().split()
        voices = sorted({Path(each).parent for each in ids})[:count]
        lines = (an4 / f"etc/an4_{part}.transcription").read_text().splitlines(keepends=True)
        kept = [(i, line) for i, line in zip(ids, lines, strict=True) if Path(i).parent in voices]
        (folder / f"etc/an4_{part}.transcription").write_text("".join(line for _, line in kept))
        for name, _ in kept:
            (folder / "wav" / name).parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(folder / f"wav/{name}.wav", *soundfile.read(an4 / f"wav/{name}.flac"))
    return folder


@pytest.mark.parametrize("with_htk", [False, True], ids=["alone", "with HTK"])
def test_the_htk_style_script(shared, an4, monophones, peer, tmp_path, with_htk):
    programs = [peer("HVite"), peer("HResults")] if with_htk else []
    audio, htk = an4 / "wav/an4test_clstk/fcaw", shared / "benchmarks/an4-htk"
    export_to_htk(monophones, files := sorted(audio.iterdir()), tmp_path)
    done = run(
        *(ROOT / "tools/htk_decode.sh", "-S", "features.scp", "-w", htk / "loop.net", "-d", "dict"),
        *("-I", htk / "words.mlf", "-a", audio, "-m", monophones, "-o", "out put", "-e", "O=OH"),
        *("-H", "hmmdefs", "-L", "hmmlist"),
        cwd=tmp_path,
        programs=programs,
    )
    assert ("with HVite" in done.stderr) == ("HTK Results" in done.stdout) == with_htk
    assert len(list(tmp_path.glob("out put/rescored/*.lat"))) == len(files)
    correct = [float(figure) for figure in re.findall(r"WORD: %Corr=([\d.]+)", done.stdout)]
    assert len(correct) == 2
    assert min(correct) > 60


def test_hvite_finds_no_other_likelihood(cli, shared, an4, monophones, peer, tmp_path):
    """Words would not do for a comparison: EIGHT N and A TEN tie exactly."""
    audio = an4 / "wav/an4test_clstk/fcaw"
    export_to_htk(monophones, files := sorted(audio.iterdir()), tmp_path)
    search = "-w", str(shared / "benchmarks/an4-htk/loop.net"), "-p", "-30"
    inputs = "-H", "hmmdefs", "-S", "features.scp", "dict", "hmmlist"
    trace = run(peer("HVite"), "-T", "1", *search, *inputs, cwd=tmp_path).stdout
    (tmp_path / "markers").write_text("!SENT_START [] sil\n!SENT_END [] sil\n")
    models = "--model", monophones, "--dict", tmp_path / "markers"
    cli("decode", "--audio", audio, *models, *search, "--out", tmp_path, "-j", 1)
    for file, theirs in zip(files, re.findall(r"Ac=(\S+)", trace), strict=True):
        lattice = read_lattice(tmp_path / f"{file.stem}.lat")
        ours = lattice.scores["acoustic"][best_path(lattice)].sum()
        assert ours == pytest.approx(float(theirs), abs=0.2)


def test_the_an4_recipe_and_the_phone_experiment(an4, tmp_path):
    corpus = upstream_copy(an4, tmp_path / "a clone", {"train": 5, "test": 1})
    table = run(ROOT / "tools/an4.sh", corpus, "work", cwd=tmp_path).stdout
    assert len(re.findall(r"^\| .* \| [\d.]+% \|", table, re.MULTILINE)) == 4
    assert table.count("interval") == 3
    assert "Against the baseline" in (tmp_path / "work/report.html").read_text()
    assert set(read_transcripts(tmp_path / "work/dev.trn")) < set(read_transcripts(an4 / "dev.trn"))

    parts = [f"--{part}=work/{part}.trn" for part in ("train", "dev", "test")]
    files = f"--audio={corpus}", f"--dict={corpus}/etc/an4.dic", "--work=phones"
    table = run(sys.executable, "-m", "tools.phone_rescoring", *parts, *files, cwd=tmp_path).stdout
    rates = [float(rate) for rate in re.findall(r"^\|[^|]*\| ([\d.]+)%", table, re.MULTILINE)]
    assert len(rates) == 5
    assert max(rates) < 70
