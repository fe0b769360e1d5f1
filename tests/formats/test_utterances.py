import pickle
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from rescorer.core.errors import RescoreError
from rescorer.formats.audio import Audio, read_audio
from rescorer.formats.lattice_files import find_lattices
from rescorer.formats.names import utterance_name
from rescorer.formats.speakers import find_speakers
from rescorer.formats.utterances import AudioSource


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*names, text=""):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


def paths(utterances):
    return {name: each.audio.path.as_posix() for name, each in utterances.items()}


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("x/a.b.1.lat.gz", "a.b.1"),
        ("A.WAV", "A"),
        ("a.wav.SLF", "a"),
        ("cafe\u0301 noir.flac", "café noir"),
        ("dr1/fvmh0/sa1.wav", "fvmh0_sa1"),
        ("..\\..\\a.lat", "a"),
    ],
)
def test_names(path, name):
    assert utterance_name(path) == name


def test_trees_pair_by_name_and_one_fault_spoils_one_utterance():
    make("l/x/b.lat.gz", "l/a.1.SLF", "l/c.lat", "l/d.lat", "l/e.lat", "l/._a.lat", "l/notes.txt")
    make("w/s/a.1.WAV", "w/b.flac", "w/b.mfc", "w/c.wav", "w/s/c.sph", "w/e.mfc", "w/other.wav")
    Path("w/s/loop").symlink_to("..")
    paired = pickle.loads(pickle.dumps(AudioSource("w").pair(find_lattices("l"))))
    found = {each.name: each for each in paired}
    assert sorted(found) == ["a.1", "b", "c", "d", "e"]
    assert found["a.1"].audio.path == Path("w/s/a.1.WAV")
    assert (found["b"].lattice, found["b"].audio.path) == (Path("l/x/b.lat.gz"), Path("w/b.flac"))
    for name, cause in [
        ("c", "c.wav: .*second recording.*c.sph"),
        ("d", "d.lat: no audio"),
        ("e", "features"),
    ]:
        with pytest.raises(RescoreError, match=cause):
            read_audio(found[name].audio, 16_000)


def test_audio_beside_the_lattice_or_named_outright():
    make("d/in.lat", "d/in.wav", "d/deeper/in.wav", "speech.dat")
    assert AudioSource().pair(find_lattices("d/in.lat"))[0].audio.path == Path("d/in.wav")
    assert AudioSource("speech.dat").pair(find_lattices("d/in.lat"))[0].audio.path == Path(
        "speech.dat"
    )


def test_a_list_that_names_one_file_twice_in_two_ways():
    make("a.lat", "a.wav")
    make("l.scp", text=f"a.lat\n{Path('a.lat').absolute()}")
    make("w.scp", text=f"a.wav\n{Path('a.wav').absolute()}")
    assert find_lattices(None, "l.scp") == {"a": Path("a.lat")}
    assert paths(AudioSource("w.scp").find()) == {"a": "a.wav"}


def test_lattices_that_cannot_be_told_apart_or_found():
    make("l/a.lat", "l/x/a.slf", "none/a.txt")
    for source, cause in [
        ("l", "second lattice"),
        ("none", "holds no lattices"),
        ("gone", "no such"),
        (None, "--lattice or -S"),
    ]:
        with pytest.raises(RescoreError, match=cause):
            find_lattices(source)


@pytest.mark.parametrize(
    "text",
    [
        "w/a.wav\nw/é b.wav\nc=w/x.wav\n",
        '\ufeff# list\r\n\r\n\tw/a.wav  \r\n"w/é b.wav" # second\r\nc.mfc=w/x.wav',
        "w/a.wav 'w/é b.wav' c=w/x.wav",
        "a=w/a.wav\né b=w/é b.wav\nc = w/x.wav\n",
        "../w/a.wav\n../w/é b.wav\nc=../w/x.wav\n",
        "w\\a.wav\r\nw\\é b.wav\r\nc=w\\x.wav\r\n",
    ],
)
def test_script_files_as_people_write_them(text):
    make("w/a.wav", "w/é b.wav", "w/x.wav")
    make("lists/wav.scp", text=text)
    found = {
        name: Path(path).resolve()
        for name, path in paths(AudioSource(None, "lists/wav.scp").find()).items()
    }
    assert found == {
        n: Path(f"w/{f}.wav").resolve() for n, f in [("a", "a"), ("é b", "é b"), ("c", "x")]
    }


@pytest.mark.parametrize(
    "text", ["a=l.wav[0,99]\nb=l.wav[150,199]", "a=l.wav[0,7999]\nb=l.wav[12000,15999]"]
)
def test_spans_count_frames_unless_only_samples_fit(text):
    soundfile.write("l.wav", np.zeros(16_000), 8000)
    make("spans.scp", text=text)
    spans = [
        (each.audio.start, each.audio.end) for each in AudioSource("spans.scp").find().values()
    ]
    np.testing.assert_allclose(spans, [(0, 1), (1.5, 2)])


def test_a_kaldi_data_folder():
    make("long take.wav", "other.wav")
    make("data/wav.scp", text="r1 long take.wav\r\nr2\tother.wav")
    assert paths(AudioSource("data").find()) == {"r1": "long take.wav", "r2": "other.wav"}
    make("data/segments", text="u.1 r1 0.5 2\n\nu.2 r2 1 -1 1\n")
    make("data/utt2spk", text="u.1 ann\nu.2 bob\n")
    found = AudioSource("data/wav.scp").find()
    assert found["u.1"].audio == Audio(Path("long take.wav"), 0.5, 2.0)
    assert found["u.2"].audio == Audio(Path("other.wav"), 1.0, None, channel=1)
    assert find_speakers(found.values()).by_name == {"u.1": "ann", "u.2": "bob"}


@pytest.mark.parametrize(
    ("recording", "sides", "segments", "expected"),
    [
        ("two.wav", "", "u r 1 2", (1, 2, None)),
        ("two.wav", "", "u r 1 2 B", (1, 2, 1)),
        ("two.wav", "r call A", None, (0, None, 0)),
        ("two.wav", "r call B", "u r 1 2", (1, 2, 1)),
        ("two.wav", "r call 2", None, (0, None, 1)),
        ("two.wav", "q call 0\nr call 1", None, (0, None, 1)),
        ("two.wav", "r call B", "u r 1 2 0", (1, 2, 0)),
        ("two.wav", "r call headset", None, (0, None, None)),
        ("one.wav", "r call B", None, (0, None, 0)),
        ("sph2pipe -f wav -p -c 1 two.wav |", "", None, (0, None, 0)),
        ("/opt/sph2pipe_v2.5/sph2pipe -c2 -f wav 'two.wav'|", "r call A", "u r 1 2 0", (1, 2, 1)),
        ("sph2pipe -f wav two.wav |", "r call B", None, (0, None, 1)),
        ("sph2pipe -t 1.5:3 two.wav |", "", "u r 1 -1", (2.5, 3, None)),
        ("sph2pipe -s 4000: two.wav |", "", None, (0.5, None, None)),
    ],
)
def test_a_named_channel_and_span(recording, sides, segments, expected):
    soundfile.write("one.wav", np.zeros(8), 8000)
    soundfile.write("two.wav", np.zeros((8, 2)), 8000)
    make("data/wav.scp", text=f"r {recording}")
    make("data/reco2file_and_channel", text=sides)
    if segments:
        make("data/segments", text=segments)
    (audio,) = (each.audio for each in AudioSource("data").find().values())
    assert audio.path.name in recording
    assert (audio.start, audio.end, audio.channel) == expected


@pytest.mark.parametrize("ending", [".mfc", ".MFCC_E_D_A", ".htk", ""])
def test_hcopys_script_names_the_sources_after_their_targets(ending):
    make("w/a.wav", "w/take 2.sph", f"mfc/a{ending}")
    make("code.scp", text=f'w/a.wav  mfc/a{ending}\r\n"w/take 2.sph"\tmfc/b{ending}\r\n')
    assert paths(AudioSource("code.scp").find()) == {"a": "w/a.wav", "b": "w/take 2.sph"}


def test_two_recordings_on_a_line_are_no_script_of_hcopys():
    make("a.wav", "b.wav")
    make("list.scp", text="a.wav b.wav")
    assert paths(AudioSource("list.scp").find()) == {"a": "a.wav", "b": "b.wav"}


@pytest.mark.parametrize(
    ("recordings", "segments", "message"),
    [
        ("r touch ran |", "", "wav.scp:1: .*never run"),
        ("r sph2pipe a.sph | touch ran |", "", "wav.scp:1: .*never run"),
        ("r sph2pipe a.sph >ran |", "", "wav.scp:1: .*never run"),
        ("r sph2pipe -c 3 a.sph |", "", "wav.scp:1: .*never run"),
        ("r sph2pipe -h header a.sph |", "", "wav.scp:1: .*never run"),
        ("r a.wav\nr b.wav", "", "wav.scp:2: r is listed twice"),
        ("r a.wav", "u q 0 1", "segments:1: recording q"),
        ("r a.wav", "u r 2 1", "segments:1: .*no span"),
        ("r a.wav", "u r nan 1", "segments:1: .*no span"),
        ("r a.wav", "u r 0,5 1", "segments:1: expected"),
        ("u=a.wav[9,2]", "", "wav.scp:1: .*ends before"),
        ("u=a.wav[0.5,2.0]", "", "wav.scp:1: .*whole frames"),
    ],
)
def test_faults_in_lists(recordings, segments, message):
    make("wav.scp", text=recordings)
    make("segments", text=segments)
    with pytest.raises(RescoreError, match=message):
        AudioSource("wav.scp").find()
    assert not Path("ran").exists()


TEXT = st.lists(st.sampled_from([*"ab \t\n\"'=[],#|/\\\0", "1", "-1", ".wav", "x" * 300])).map(
    "".join
)


@given(recordings=TEXT, segments=TEXT)
def test_any_list_is_read_or_refused(tmp_path_factory, recordings, segments):
    folder = tmp_path_factory.getbasetemp()
    make(folder / "wav.scp", text=recordings)
    make(folder / "segments", text=segments)
    try:
        assert all("/" not in name for name in AudioSource(folder / "wav.scp").find())
    except RescoreError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("layout", "origin", "count"),
    [
        ("{s}/{s}_{k}{n}", "folders", 3),
        ("{s}/c{k}/{s}-c{k}-{n}", "folders", 3),
        ("{s}/wav/{s}{k}{n}", "folders", 3),
        ("x{s}{k}{n}-{s}-b", "names", 3),
        ("{k}_{s}_{n}", "names", 3),
        ("{s}{k}{n}", "utterances", 12),
    ],
)
def test_speakers_are_guessed(layout, origin, count):
    make(
        *(
            f"w/{layout.format(s=s, k=k, n=n)}.wav"
            for s in ("ann", "bob", "cy")
            for k in (1, 2)
            for n in (1, 2)
        )
    )
    speakers = find_speakers(AudioSource("w").find().values())
    assert (speakers.origin, len(set(speakers.by_name.values()))) == (origin, count)
    assert all(speaker in name for name, speaker in speakers.by_name.items())


def test_speakers_as_given():
    names, expected = ["a1-fash-b", "a2-mcel-b"], {"a1-fash-b": "fash", "a2-mcel-b": "mcel"}
    make("map", text="\ufeffa1-fash-b\tfash\r\na2-mcel-b mcel")
    for way in ("map", "*-%%%%-*", "*/??-%%%%*", r"-(\w+)-"):
        assert find_speakers(names, way).by_name == expected
    for way, cause in [
        ("map", "no speaker for 1"),
        ("*-%%%%-*", "does not fit"),
        ("utt2spk", "is no file"),
        ("(", "is no file"),
    ]:
        with pytest.raises(RescoreError, match=cause):
            find_speakers([*names, "other"], way)
