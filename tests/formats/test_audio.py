import struct
import subprocess

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from rescorer.core.errors import RescoreError
from rescorer.formats.audio import Audio, audio_info, read_audio, read_channels

RATE = 16_000


def chord(rate=RATE, seconds=1.0):
    t = np.arange(round(rate * seconds)) / rate
    return (0.3 * np.sin(2 * np.pi * 440 * t) + 0.2 * np.sin(2 * np.pi * 1310 * t)) * np.hanning(
        len(t)
    )


def pcm(order="<"):
    return np.rint(chord() * 32768).astype(f"{order}i2").tobytes()


def sphere(coding, samples, size=1024):
    header = (
        f"NIST_1A\n{size:7}\nremark -s{size - 1000} {'x' * (size - 1000)}\nsample_count -i {RATE}\n"
        f"sample_rate -i {RATE}\nchannel_count -i 1\nsample_n_bytes -i 2\n"
        f"sample_byte_format -s2 10\nsample_coding -s{len(coding)} {coding}\nend_head\n"
    )
    return header.encode().ljust(size) + samples


@pytest.mark.parametrize(
    ("name", "container", "subtype", "error"),
    [
        ("a.wav", "WAV", "PCM_16", 1e-4),
        ("a.wav", "WAV", "PCM_U8", 1e-2),
        ("a.wav", "WAV", "PCM_24", 1e-6),
        ("a.wav", "WAV", "PCM_32", 1e-6),
        ("a.wav", "WAV", "FLOAT", 1e-6),
        ("a.wav", "WAV", "DOUBLE", 1e-6),
        ("a.wav", "WAV", "ULAW", 2e-2),
        ("a.wav", "WAVEX", "PCM_24", 1e-6),
        ("a.flac", "FLAC", "PCM_16", 1e-4),
        ("a.ogg", "OGG", "VORBIS", 5e-2),
        ("a.opus", "OGG", "OPUS", 1e-1),
        ("a.mp3", "MP3", "MPEG_LAYER_III", 5e-2),
        ("naïve take.2.WAV", "FLAC", "PCM_16", 1e-4),
        ("a.mp3", "WAV", "PCM_16", 1e-4),
        ("a.wav", "MP3", "MPEG_LAYER_III", 5e-2),
        ("a.raw", "WAV", "PCM_16", 1e-4),
    ],
)
def test_every_container_gives_the_same_samples(tmp_path, name, container, subtype, error):
    soundfile.write(tmp_path / name, chord(), RATE, subtype, format=container)
    samples = read_audio(tmp_path / name, RATE)
    assert samples.dtype == np.float32
    np.testing.assert_allclose(samples, chord(), atol=error)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.WAV", sphere("pcm", pcm(">"))),
        ("a.sph", sphere("pcm", pcm(">"), size=5120)),
        ("a.sph", sphere("pcm", pcm(">") + b"padding!" * 99)),
        ("a.htk", struct.pack(">iihh", RATE, 625, 2, 0) + pcm(">")),
        ("a.RAW", pcm()),
    ],
    ids=["sphere", "long header", "padded", "htk", "raw"],
)
def test_speech_corpus_formats(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    samples = read_audio(Audio(tmp_path / name, raw_rate=RATE), RATE)
    np.testing.assert_allclose(samples, chord(), atol=1e-4)


def test_raw_audio_that_starts_like_an_mp3_frame(tmp_path):
    (tmp_path / "a.raw").write_bytes(b"\xff\xfb\x90\x00" + pcm()[4:])
    assert len(read_audio(Audio(tmp_path / "a.raw", raw_rate=RATE), RATE)) == RATE


def test_stereo_at_a_higher_rate_with_an_offset(tmp_path):
    signal = chord(44_100)
    soundfile.write(tmp_path / "a.wav", np.c_[1.5 * signal + 0.1, 0.5 * signal + 0.2], 44_100)
    info = audio_info(tmp_path / "a.wav")
    assert (info.rate, info.duration) == (44_100, 1.0)
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav", RATE), chord(), atol=1e-3)
    right = read_audio(Audio(tmp_path / "a.wav", channel=1), RATE)
    np.testing.assert_allclose(right, 0.5 * chord(), atol=1e-3)


def test_channels_apart_and_below_the_models_rate(tmp_path):
    signal = chord(8000)
    soundfile.write(path := tmp_path / "a.wav", np.c_[signal + 0.1, -0.5 * signal], 8000)
    expected = np.array([chord(), -0.5 * chord()])
    np.testing.assert_allclose(read_channels(path, RATE, 8000), expected, atol=1e-3)
    right = read_channels(Audio(path, channel=1), RATE, 8000)
    np.testing.assert_allclose(right, expected[1:], atol=1e-3)
    with pytest.raises(RescoreError, match="8000 Hz, but the model needs 11025"):
        read_audio(path, RATE, 11_025)


@pytest.mark.parametrize("subtype", ["PCM_S8", "PCM_16", "PCM_24", "PCM_32", "ULAW", "ALAW"])
@pytest.mark.parametrize("endian", ["LITTLE", "BIG"])
def test_sphere_reads_as_libsndfile_reads_a_plain_one(tmp_path, subtype, endian):
    path, signal = tmp_path / "a.sph", np.c_[chord(), chord()[::-1] / 2]
    soundfile.write(path, signal, RATE, subtype, endian, "NIST")
    part = soundfile.read(path)[0][4000:12_000].T
    expected = part - part.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(read_channels(Audio(path, 0.25, 0.75), RATE), expected, atol=1e-6)


@pytest.mark.parametrize(
    "container", ["NIST", "WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "CAF", "OGG"]
)
def test_a_truncated_file_is_refused_unless_the_span_ends_before_the_cut(tmp_path, container):
    signal = np.random.default_rng(0).normal(0, 0.1, 4 * RATE)
    soundfile.write(path := tmp_path / "a", signal, RATE, format=container)
    early = read_audio(Audio(path, 0, 1), RATE)
    path.write_bytes(path.read_bytes()[:-1000])
    for audio in (path, Audio(path, 3, 4)):
        with pytest.raises(RescoreError, match="a: is truncated"):
            read_audio(audio, RATE)
    assert read_audio(Audio(path, 0, 1), RATE).tolist() == early.tolist()


@pytest.mark.parametrize("size", [0xFFFF_FFFF, 0x7FFF_FFFF, 0x7FFF_F000, 2 * RATE + 44])
def test_a_wav_whose_writer_did_not_know_its_size(tmp_path, size):
    soundfile.write(path := tmp_path / "a.wav", chord(), RATE)
    data = path.read_bytes()
    path.write_bytes(data[:40] + struct.pack("<I", size) + data[44:])
    np.testing.assert_allclose(read_audio(path, RATE), chord(), atol=1e-4)


@pytest.mark.parametrize("length", [0, 1, 100, RATE])
def test_silence_and_tiny_clips(tmp_path, length):
    soundfile.write(tmp_path / "a.wav", np.zeros(2 * length), 2 * RATE)
    assert read_audio(tmp_path / "a.wav", RATE).tolist() == [0] * length


@pytest.mark.parametrize(
    ("name", "subtype", "error"),
    [
        ("a.wav", "PCM_16", 1e-6),
        ("a.flac", "PCM_16", 1e-6),
        ("a.ogg", "VORBIS", 1e-4),
        ("a.mp3", "MPEG_LAYER_III", 1e-3),
        ("a.wav", "GSM610", 1e-6),
    ],
)
def test_a_span_is_that_part_of_the_whole(tmp_path, monkeypatch, name, subtype, error):
    monkeypatch.setattr("rescorer.formats.audio._BLOCK_FRAMES", 7000)
    soundfile.write(tmp_path / name, chord(seconds=8), RATE, subtype)
    whole = soundfile.read(tmp_path / name)[0]
    np.testing.assert_allclose(read_audio(tmp_path / name, RATE), whole - whole.mean(), atol=error)
    part, span = whole[5 * RATE : 6 * RATE], Audio(tmp_path / name, 5.0, 6.0)
    np.testing.assert_allclose(read_audio(span, RATE), part - part.mean(), atol=error)
    assert audio_info(span).duration == 1.0


@pytest.mark.parametrize(
    ("name", "content", "raw_rate", "cause"),
    [
        ("a.sph", sphere("pcm,embedded-shorten-v2.00", b"ajkg" * 99), None, "sph2pipe"),
        ("a.sph", sphere("pcm,embedded-shorten-v2.00", b"ajkg", 5120), None, "sph2pipe"),
        ("a.sph", sphere("pcm", b"", 2048)[:1500], None, "damaged SPHERE header"),
        ("a.mfc", struct.pack(">iihh", 10, 100_000, 52, 6) + bytes(520), None, "features"),
        ("a.wav", struct.pack(">iihH", 10, 100_000, 52, 0x1006) + bytes(522), None, "features"),
        ("a.wav", struct.pack("<i", 130) + bytes(520), None, "features"),
        ("a.raw", pcm(), None, "--raw-rate"),
        ("a.raw", pcm(">"), RATE, "big-endian"),
        ("a.raw", pcm(), 8000, "8000 Hz, but the model needs 16000"),
        ("a.wav", pcm(), RATE, "cannot be decoded"),
        ("a.wav", b"", None, "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_usable_audio_is_named(tmp_path, name, content, raw_rate, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(RescoreError, match=f"{name}: .*{cause}"):
        read_audio(Audio(tmp_path / name, raw_rate=raw_rate), RATE)


def test_bad_spans_samples_and_files(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.array([0, np.nan] * 8000), RATE, "FLOAT")
    soundfile.write(cut := tmp_path / "cut.flac", chord(seconds=4), RATE)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    for audio, cause in [
        (path, "not finite"),
        (Audio(path, 0.5, 2.0), "lasts 1.00 s and has no span"),
        (Audio(path, channel=1), "no channel 1"),
        (tmp_path / "b.wav", "cannot be read"),
        (tmp_path, "cannot be read"),
        (cut, "cut.flac"),
    ]:
        with pytest.raises(RescoreError, match=cause):
            read_audio(audio, RATE)


@given(
    st.sampled_from(["WAV", "FLAC", "NIST", "HTK", "OGG"]),
    st.lists(st.tuples(st.integers(0, 200), st.integers(0, 255)), max_size=4),
    st.integers(0, 4000),
)
def test_damaged_files_are_read_or_refused(tmp_path_factory, container, changes, length):
    path = tmp_path_factory.getbasetemp() / "damaged"
    soundfile.write(path, chord(seconds=0.1), RATE, format=container)
    data = bytearray(path.read_bytes())
    for place, value in changes:
        data[place] = value
    path.write_bytes(data[: 4000 - length])
    try:
        assert np.isfinite(read_audio(path, RATE)).all()
    except RescoreError as error:
        assert str(error).startswith(str(path))


def test_audio_written_by_hcopy(tmp_path, peer):
    soundfile.write(tmp_path / "a.wav", chord(), RATE)
    for name, settings in [("a.htk", ""), ("b.htk", "TARGETKIND=MFCC\nTARGETRATE=100000\n")]:
        (tmp_path / "config").write_text(f"SOURCEFORMAT=WAV\n{settings}")
        subprocess.run([peer("HCopy"), "-C", "config", "a.wav", name], cwd=tmp_path, check=True)
    np.testing.assert_allclose(read_audio(tmp_path / "a.htk", RATE), chord(), atol=1e-4)
    with pytest.raises(RescoreError, match="features"):
        read_audio(tmp_path / "b.htk", RATE)
