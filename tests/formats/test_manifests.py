"""Manifests, TextGrids and folders of texts, as audio and as references."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rescorer import RescoreError
from rescorer.core.words import Word
from rescorer.formats.audio import Audio
from rescorer.formats.files import write_file
from rescorer.formats.speakers import find_speakers
from rescorer.formats.transcripts import read_transcripts
from rescorer.formats.utterances import AudioSource


@pytest.fixture(autouse=True)
def recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("set/a.wav", "set/b.wav", "set/clips/c.mp3"):
        write_file(name, "")


def write_lines(path, *records):
    write_file(path, "".join(json.dumps(record) + "\n" for record in records))


def texts(path, names=None):
    return {
        n: " ".join(w.text for w in words) for n, words in read_transcripts(path, names).items()
    }


def audio(path, **options):
    return {name: (u.audio, u.speaker) for name, u in AudioSource(path).find(**options).items()}


def test_nemo():
    write_lines(
        "set/m.json",
        {"audio_filepath": "a.wav", "duration": 2, "text": "go home", "speaker": 7},
        {
            "audio_filepath": "set/b.wav",
            "offset": 1.5,
            "duration": 2,
            "text": "",
            "channel_selector": 1,
        },
        {"audio_filepath": "set/b.wav", "offset": 4, "duration": 1, "text": "no", "id": "last"},
    )
    assert texts("set/m.json") == {"a": "go home", "b-0000150": "", "last": "no"}
    assert audio("set/m.json") == {
        "a": (Audio(Path("set/a.wav")), "7"),
        "b-0000150": (Audio(Path("set/b.wav"), 1.5, 3.5, channel=1), None),
        "last": (Audio(Path("set/b.wav"), 4, 5), None),
    }


def test_common_voice_has_clips_and_quotes_that_nothing_closes():
    write_file(
        "set/dev.tsv", 'client_id\tpath\tsentence\tage\nx\tc.mp3\t"Go, she said\t\ny\td.mp3\tNo\t\n'
    )
    assert texts("set/dev.tsv") == {"c": '"Go, she said', "d": "No"}
    assert audio("set/dev.tsv")["c"] == (Audio(Path("set/clips/c.mp3")), "x")
    assert find_speakers(AudioSource("set/dev.tsv").find().values()).by_name == {"c": "x", "d": "y"}


@pytest.mark.parametrize(
    "text",
    [
        'file_name,transcription\na.wav,"go, ""now""\nplease"\n',
        '\ufeffsep=;\r\n"File_Name";Transcription;\r\n\r\na.wav;"go, ""now"" please";\r\n;;\r\n',
    ],
)
def test_hugging_faces_metadata_as_people_save_it(text):
    write_file("set/metadata.csv", text)
    assert texts("set/metadata.csv") == texts("set") == {"a": 'go, "now" please'}
    assert audio("set/metadata.csv") == {"a": (Audio(Path("set/a.wav")), None)}


RECORDING = {
    "id": "call",
    "sources": [
        {"type": "file", "channels": [0], "source": "set/a.wav"},
        {"type": "command", "channels": [1, 2], "source": "sox set/b.wav -t wav -"},
    ],
}
FIRST = {
    "id": "s1",
    "recording_id": "call",
    "start": 1,
    "duration": 2,
    "channel": 2,
    "text": "go",
    "speaker": "x",
}
SECOND = FIRST | {"id": "s2", "start": 4, "channel": 0, "text": "home", "speaker": "y"}


def test_lhotses_supervisions_and_recordings_find_each_other():
    write_lines("an4_recordings_dev.jsonl.gz", RECORDING)
    write_lines("an4_supervisions_dev.jsonl.gz", FIRST, SECOND)
    for path in Path().glob("*.gz"):
        assert texts(path) == {"s1": "go", "s2": "home"}
        assert audio(path) == {
            "s1": (Audio(Path("set/b.wav"), 1, 3, channel=1), "x"),
            "s2": (Audio(Path("set/a.wav"), 4, 6), "y"),
        }


def test_a_cut_or_its_supervisions_answer_to_the_names_that_are_asked_for():
    cut = {"start": 10, "duration": 8, "channel": 0, "recording": RECORDING, "type": "MonoCut"}
    third = SECOND | {"id": "s3"}
    write_lines(
        "cuts.jsonl",
        cut | {"id": "both", "supervisions": [FIRST, SECOND]},
        cut | {"id": "one", "supervisions": [third]},
    )
    assert texts("cuts.jsonl") == {"s1": "go", "s2": "home", "one": "home"}
    assert texts("cuts.jsonl", ["both", "s3"]) == {"both": "go home", "s3": "home"}
    spans = {n: (a.start, a.end) for n, (a, _) in audio("cuts.jsonl", aliases=True).items()}
    assert spans == {
        "s1": (11, 13),
        "s2": (14, 16),
        "one": (10, 18),
        "both": (10, 18),
        "s3": (14, 16),
    }
    assert audio("cuts.jsonl").keys() == {"s1", "s2", "one"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"transforms": [{"name": "Speed"}]}, "the transform Speed"),
        ({"sources": [{"type": "url", "channels": [0], "source": "s3://a"}]}, "of type url"),
        ({"sources": []}, "lacks a source"),
    ],
)
def test_a_cut_that_cannot_be_read_fails_alone(changes, message):
    cuts = [
        {"id": n, "channel": 0, "type": "MonoCut", "recording": r}
        for n, r in (("good", RECORDING), ("bad", RECORDING | changes))
    ]
    write_lines("cuts.jsonl", *cuts)
    found = AudioSource("cuts.jsonl").find()
    assert found["good"].audio.path == Path("set/a.wav")
    with pytest.raises(RescoreError, match=f"cuts.jsonl:2: bad: .*{message}"):
        found["bad"].audio  # noqa: B018


def test_a_damaged_line_is_named_and_costs_a_batch_only_its_utterance(caplog):
    write_file(
        "m.json", '{"audio_filepath": "a.wav", "te\n{"audio_filepath": "b.wav", "text": "a"}\n'
    )
    assert list(audio("m.json")) == ["b"]
    assert "m.json:1: is not JSON" in caplog.text
    with pytest.raises(RescoreError, match=r"m\.json:1: is not JSON"):
        texts("m.json")


def test_a_comma_outside_quotes_does_not_cut_a_transcript_short():
    write_file("m.csv", "file_name,text\na.wav,yes, please\n")
    with pytest.raises(RescoreError, match=r"m\.csv:2: has 3 cells"):
        texts("m.csv")


KEYS = """id audio_filepath text offset start duration channel channels sources source type
recording recording_id supervisions transforms"""
values = st.recursive(
    st.none()
    | st.floats()
    | st.integers(-1, 2)
    | st.sampled_from(["", "a", "file", "MonoCut", "\0"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=12,
)
spoiled = st.builds(
    lambda sound, key, value: sound | {key: value},
    st.sampled_from(
        [
            {"audio_filepath": "a", "offset": 0},
            FIRST,
            RECORDING,
            {"id": "c", "recording": RECORDING, "supervisions": [FIRST]},
        ]
    ),
    st.sampled_from(KEYS.split()),
    values,
)


@pytest.mark.parametrize("read", [texts, audio])
def test_any_json_gives_utterances_or_one_line(read):
    @given(st.lists(spoiled | values, min_size=1, max_size=3))
    def check(records):
        write_lines("m.jsonl", *records)
        with suppress(RescoreError):
            assert all(isinstance(name, str) for name in read("m.jsonl"))

    check()


def textgrid(tiers, short=False):
    def field(name, value):
        return f"{value}" if short else f"    {name} = {value} "

    lines = [
        'File type = "ooTextFile"',
        'Object class = "TextGrid"',
        "",
        field("xmin", 0),
        field("xmax", 9),
    ]
    lines += (
        ["<exists>", len(tiers)]
        if short
        else ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    )
    for number, (name, labels) in enumerate(tiers.items(), 1):
        lines += [] if short else [f"item [{number}]:"]
        lines += [field("class", '"IntervalTier"'), field("name", f'"{name}"'), field("xmin", 0)]
        lines += [field("xmax", 9), field("intervals: size", len(labels))]
        for start, label in enumerate(labels):
            lines += [] if short else [f"intervals [{start + 1}]:"]
            lines += [field("xmin", start), field("xmax", start + 1), field("text", f'"{label}"')]
    return "\r\n".join(map(str, [*lines, ""]))


@pytest.mark.parametrize("short", [False, True])
def test_a_textgrids_words_and_phones(short):
    tiers = {"phones": ["n", "e"], "ann - words": ["", "né", ""], "bo - words": ["oui", "", "a b"]}
    write_file("set/a.TextGrid", (text := textgrid(tiers, short)).encode("utf-16"))
    words = [Word("oui", 0, 1), Word("né", 1, 2), Word("a"), Word("b")]
    assert read_transcripts("set") == read_transcripts("set/a.TextGrid") == {"a": words}
    assert [phone.text for phone in read_transcripts("set", level="phone")["a"]] == ["n", "e"]
    for size in range(30, len(text) - 6, 7):
        write_file("cut.TextGrid", text[:size])
        with pytest.raises(RescoreError, match="truncated or damaged"):
            read_transcripts("cut.TextGrid")


def test_a_textgrids_only_tier_needs_no_name_but_one_of_several_does():
    write_file("a.TextGrid", textgrid({"Mary": ["go home"], "phones": ["g"]}))
    assert texts("a.TextGrid") == {"a": "go home"}
    write_file("a.TextGrid", textgrid({"Mary": ["go"], "notes": ["laughs"]}))
    with pytest.raises(RescoreError, match=r"\(Mary, notes\); call one `words`"):
        texts("a.TextGrid")


@pytest.mark.parametrize("ending", ["txt", "lab"])
def test_a_folder_of_one_text_a_recording(ending):
    for name, text in {
        "a": "10 green bottles\n",
        "deep/b": "stood here\nand there\n",
        "README": "x",
    }.items():
        write_file(f"set/{name}.{ending}", text)
    assert texts("set") == {"a": "10 green bottles", "b": "stood here and there"}


def test_a_transcript_may_have_a_heading_as_a_word():
    write_file("text", "u1\taudio\nu2\tleft, path, right\n")
    assert texts("text") == {"u1": "audio", "u2": "left, path, right"}


def test_files_of_one_name_are_told_apart_by_their_ids():
    write_lines(
        "m.json", *({"audio": {"path": f"{k}/a.wav"}, "id": k, "text": k} for k in ("x", "y"))
    )
    assert texts("m.json") == {"x": "x", "y": "y"}


def test_a_table_of_files_alone_is_no_reference():
    write_file("m.tsv", "path\na.wav\nb.wav\n")
    with pytest.raises(RescoreError, match="has no text"):
        texts("m.tsv")
