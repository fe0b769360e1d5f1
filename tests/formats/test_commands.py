"""The commands of `wav.scp`, against what the real programs write."""

import io
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rescorer import RescoreError
from rescorer.formats.audio import Audio, audio_info, read_audio
from rescorer.formats.commands import command_audio
from rescorer.formats.utterances import AudioSource

UNDERSTOOD = {
    "cat 'a b.wav'": {},
    "flac -c -d -s 'a b.wav'": {},
    "/usr/bin/flac --silent -cd 'a b.wav' | sox - -t wav -r 8k -": {"rate": 8000},
    "sox 'a b.wav' -t wav - remix 2": {"channel": 1},
    "sox -V1 -t wav 'a b.wav' -c1 -b 16 --rate=8000 -e signed-integer -t wav -": {"rate": 8000},
    "sox 'a b.wav' -t wav - trim 0.5 0.25 remix 1 rate -v 8000 2>/dev/null": {
        "start": 0.5,
        "end": 0.75,
        "channel": 0,
        "rate": 8000,
    },
    "sox 'a b.wav' -t wav - trim 0:0.5 =1.5 | sox -t wav - -t wav - trim 0.25": {
        "start": 0.75,
        "end": 1.5,
    },
    "ffmpeg -v 8 -i 'a b.wav' -f wav -acodec pcm_s16le -ar 8000 -ac 1 -": {"rate": 8000},
    "ffmpeg -nostdin -ss 0.5 -i 'a b.wav' -t 1 -map_channel 0.0.1 -f wav pipe:1": {
        "start": 0.5,
        "end": 1.5,
        "channel": 1,
    },
    "ffmpeg -i 'a b.wav' -ss 0.5 -to 1 -af 'pan=mono|c0=c0' -f wav - </dev/null": {
        "start": 0.5,
        "end": 1,
        "channel": 0,
    },
    "sph2pipe -f wav -p -c 2 'a b.wav' | sox -t wav - -r 32000 -t wav -": {
        "channel": 1,
        "rate": 32_000,
    },
}


@pytest.fixture(autouse=True)
def recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    time = np.arange(32_000) / 16_000
    soundfile.write("a b.wav", np.sin(np.outer(time**2, [900, 1700])) / 4, 16_000)


def understood(command):
    return command_audio(command, lambda name: Audio(Path(name)))


@pytest.mark.parametrize("command", UNDERSTOOD)
def test_the_usual_commands_are_understood(command):
    assert understood(command) == Audio(Path("a b.wav"), **UNDERSTOOD[command])


@pytest.mark.parametrize("command", [c for c in UNDERSTOOD if c.startswith(("sox", "ffmpeg"))])
def test_the_samples_are_those_that_the_program_writes(command, peer):
    peer(shlex.split(command)[0])
    written = subprocess.run(command, shell=True, capture_output=True, check=True).stdout
    theirs, rate = soundfile.read(io.BytesIO(written), always_2d=True)
    ours = read_audio(audio := understood(command), rate)
    assert audio_info(audio).rate == rate
    assert ours[50:-50] == pytest.approx(theirs.mean(axis=1)[50:-50] - theirs.mean(), abs=2e-3)


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("sox a.wav -t wav - speed 0.9", "sox with speed"),
        ("sox --vol 2 a.wav -t wav -", "sox with --vol"),
        ("sox a.wav b.wav -t wav -", "sox with b.wav"),
        ("sox -r 8000 'a b.wav' -t wav -", "another rate"),
        ("sox -t raw -r 8000 -e a-law a.raw -t wav -", "headerless"),
        ("ffmpeg -i a.wav -af atempo=2 -f wav -", "ffmpeg with atempo=2"),
        ("flac -cd --skip=5 a.flac", "flac with --skip=5"),
        ("cat a.wav | wav-reverberate - -", "wav-reverberate is none of"),
        ("cat a.wav b.wav", "this cat"),
        ("cat $HOME/a.wav", "needs a shell"),
        ("cat a.wav; touch ran", "needs a shell"),
        ("cat 'a.wav", "quote"),
        ("sox", "this sox"),
    ],
)
def test_any_other_is_refused_by_name_and_fails_alone(command, named):
    Path("wav.scp").write_text(f"good cat 'a b.wav' |\nbad {command} |\n")
    found = AudioSource("wav.scp").find()
    assert found["good"].audio.path == Path("a b.wav")
    with pytest.raises(RescoreError, match=f"^wav.scp:2: bad: .*{named}.*never run"):
        found["bad"].audio  # noqa: B018
    assert not Path("ran").exists()
