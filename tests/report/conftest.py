import numpy as np
import pytest
import soundfile

from rescorer.formats.files import write_file

HOSTILE = "</script><img/src=x/onerror=document.title='hacked'>"
FILES = {
    "ref.trn": f"F M (ann-1)\nF B (ann-2)\nM E (bob-1)\n=A1 {HOSTILE} (bob-2)\n",
    "before.trn": f"S N (ann-1)\nS P (ann-2)\nM E (bob-1)\n=A1 {HOSTILE} (bob-2)\n",
    "after.ctm": "ann-1 1 0.5 0.5 S\nann-1 1 1.0 0.5 M\nann-2 1 0.5 0.5 F\nann-2 1 1.0 0.5 B\n"
    "bob-1 1 1.5 0.5 M\nbob-2 1 0.5 0.5 @X\nbob-2 1 1.0 0.5 <b>\n",
    "words.dic": "F EH F\nS EH S\nM EH M\nN EH N\nB B IY\nP P IY\nE IY\n"
    f"=A1 =A\n@X <S>\n<b> B\n{HOSTILE} B\n",
}


@pytest.fixture
def confusions(cli, tmp_path, monkeypatch):
    """Run the command on a small task. Each recording sounds from 0.5 to 1 s, of 3 s."""
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        write_file(name, text)
    (tmp_path / "wav").mkdir()
    time = np.arange(48_000) / 16_000
    tone = 0.1 * np.sin(2 * np.pi * 440 * time) * (abs(time - 0.75) < 0.25)
    for name in ("ann-1", "ann-2", "bob-1", "bob-2"):
        soundfile.write(f"wav/{name}.wav", tone, 16_000)
    files = "--ref=ref.trn", "--hyp=after.ctm", "--dict=words.dic"
    return lambda *options: cli("confusions", *files, *options)
