"""The main job, training and tuning, beside the time that the first pass took."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from pocketsphinx import Decoder

from rescorer import Lattice, Rescorer, read_lattice, write_lattice
from rescorer.formats.audio import read_audio
from rescorer.formats.files import read_bytes
from rescorer.formats.lattice_files import find_lattices
from rescorer.formats.lm.reader import read_lm
from rescorer.formats.transcripts import read_transcripts, write_transcripts
from rescorer.formats.utterances import AudioSource
from rescorer.pipeline.encoders import DEFAULT, NONE
from rescorer.tuning.risk import end_to_end
from tools.benchmark.measure import NEURAL_LM, RESCORE, SHARED, Measurement, Row, call, run

_AN4, _LIBRI = SHARED / "corpora/an4", SHARED / "corpora/librispeech"
_AN4_LATTICES, _LIBRI_LATTICES = (SHARED / f"benchmarks/{n}-sphinx" for n in ("an4", "libri"))
_AN4_MODELS = _AN4 / "etc/an4.dic", _AN4 / "etc/an4.lm"
_RATE = 16_000
_CHECKOUT = Path(__file__).parents[2]
_ENCODERS = {"": DEFAULT, f", `--encoder {NONE}`": NONE}

_FIRST_PASS = """
import sys, pocketsphinx, soundfile
listed, *models = sys.argv[1:]
decoder = pocketsphinx.Decoder(**dict(zip(("dict", "lm"), models)), loglevel="FATAL")
for path in open(listed).read().splitlines():
    decoder.start_utt()
    decoder.process_raw(soundfile.read(path, dtype="int16")[0].tobytes(), full_utt=True)
    decoder.end_utt()
    decoder.hyp()
"""


def train(work: Path) -> Iterator[Row]:
    """Training on AN4 on two cores, beside PocketSphinx decoding the same audio; and tuning."""
    first_pass = _first_pass(work, _AN4, "train")
    for label, encoder in _ENCODERS.items():
        training, tuning = _train_and_tune(work, encoder)
        yield _share(f"train, AN4, 36 min{label}", training, first_pass)
        yield Row(f"tune, `an4-sphinx`, 162 lattices{label}", tuning)


def rescore_an4(work: Path) -> Iterator[Row]:
    """The main job on `an4-sphinx`, beside PocketSphinx decoding the same audio."""
    first_pass = _first_pass(work, _AN4, "test")
    for label, encoder in _ENCODERS.items():
        model = tuned_model(work, encoder)
        inputs = "--lattice", _AN4_LATTICES / "test", "--audio", _AN4 / "wav", "--model", model
        ours = run(*RESCORE, *inputs, "--out", work / "an4", "-i", work / "an4.trn", repeats=3)
        yield _share(f"rescore, `an4-sphinx`{label}", ours, first_pass)


def rescore_libri(work: Path) -> Iterator[Row]:
    """The main job on `libri-sphinx`, beside PocketSphinx decoding the same audio."""
    first_pass = _first_pass(work, _LIBRI, "test")
    inputs = "--lattice", _LIBRI_LATTICES / "test", "--audio", _LIBRI, "--lm", "en-us"
    outputs = "--out", work / "libri", "-i", work / "libri.trn"
    for label, encoder in _ENCODERS.items():
        ours = run(*RESCORE, *inputs, *outputs, "--encoder", encoder, repeats=2)
        yield _share(f"rescore, `libri-sphinx`{label}", ours, first_pass)
    (boosts := work / "boosts").write_text("\n".join(read_lm("en-us").words[::7][:10_000]))
    ours = run(*RESCORE, *inputs, *outputs, "--boost", boosts)
    yield _share("rescore, `libri-sphinx`, 10,000 boosts", ours, first_pass)
    if find_spec("transformers"):
        ours = run(*RESCORE, *inputs, *outputs, "--neural-lm", NEURAL_LM)
        yield _share("rescore, `libri-sphinx`, `--neural-lm`", ours, first_pass)


def start(work: Path) -> Iterator[Row]:
    """One short utterance, `--help`, and the first run after installing."""
    lattice, audio = _five_seconds()
    command = *RESCORE, "--lattice", lattice, "--audio", audio, "--out", work / "one.lat"
    title = f"rescore, one utterance of {soundfile.info(audio).duration:.1f} s"
    yield Row(title, run(*command, cores=2, repeats=3))
    for options in (("--encoder", NONE), ("--lm", "en-us")):
        yield Row(f"{title}, `{' '.join(options)}`", run(*command, *options, cores=2, repeats=3))
    yield Row("`--help`", run(*RESCORE, "--help", repeats=5))
    with TemporaryDirectory() as fresh:
        pip = sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", fresh
        yield Row("`pip install`, without the dependencies", run(*pip, _CHECKOUT, cores=2))
        installed = "env", "-C", fresh, f"NUMBA_CACHE_DIR={fresh}/cache", *command
        first, second = (run(*installed, cores=2) for _ in range(2))
        yield Row(f"{title}, first run after installing", first, "our second run", second)
        rmtree(Path(fresh, "rescorer/data/compiled"))
        yield Row(f"{title}, first run on another processor", run(*installed, cores=2))


def warm(work: Path) -> Iterator[Row]:
    """A `Rescorer` that is loaded, on one utterance in memory, beside a loaded PocketSphinx."""
    lattice, audio = _five_seconds()
    text, (samples, rate) = read_bytes(lattice), soundfile.read(audio, dtype="int16")
    rescorer, decoder = Rescorer(), Decoder(loglevel="FATAL")

    def decode() -> None:
        decoder.start_utt()
        decoder.process_raw(samples.tobytes(), full_utt=True)
        decoder.end_utt()
        decoder.hyp()

    ours = call(
        lambda: rescorer.words(rescorer.rescore(text, samples, rate=rate).lattice), repeats=5
    )
    yield _share(f"`Rescorer.rescore`, {len(samples) / rate:.1f} s", ours, call(decode, repeats=3))


def long_recording(work: Path) -> Iterator[Row]:
    """One lattice for six minutes of speech, and one for an hour."""
    recordings = AudioSource(_LIBRI).find()
    parts = [
        (read_lattice(path), read_audio(recordings[name].audio, _RATE))
        for name, path in find_lattices(_LIBRI_LATTICES / "test").items()
    ]
    for minutes in (6, 60):
        lengths = np.cumsum([len(samples) for _, samples in parts * 3])
        lattice, samples = _joined(
            (parts * 3)[: np.searchsorted(lengths, minutes * 60 * _RATE) + 1]
        )
        write_lattice(path := work / "long.lat", lattice)
        soundfile.write(path.with_suffix(".wav"), samples, _RATE)
        ours = run(*RESCORE, "--lattice", path, "--out", work / "long-out.lat", cores=2)
        yield Row(f"rescore, one utterance of {minutes} min, {lattice.n_arcs:,} links", ours)


def train_large(work: Path) -> Iterator[Row]:
    """Training on 30 hours: LibriSpeech's training speech under eight names. Takes a long while."""
    spoken, recordings = read_transcripts(_LIBRI / "train.trn"), AudioSource(_LIBRI).find()
    names = {f"{name}-{copy}": name for name in spoken for copy in range(8)}
    write_transcripts(
        reference := work / "large.trn", {new: spoken[old] for new, old in names.items()}
    )
    lines = (f"{new}={recordings[old].audio.path}\n" for new, old in names.items())
    (script := work / "large.scp").write_text("".join(lines))
    inputs = "-S", script, "--ref", reference, "--dict", "en-us"
    yield Row(
        "train, 30 hours", run(*RESCORE, "train", *inputs, "--out", work / "large.model", cores=2)
    )


def _five_seconds() -> tuple[Path, Path]:
    """The lattice and the audio of the test utterance that is nearest to that length."""
    lattices, recordings = find_lattices(_LIBRI_LATTICES / "test"), AudioSource(_LIBRI).find()
    name = min(lattices, key=lambda n: abs(soundfile.info(recordings[n].audio.path).duration - 5))
    return lattices[name], recordings[name].audio.path


def tuned_model(work: Path, encoder: str = DEFAULT) -> Path:
    """AN4's, which is trained if no earlier job has done that."""
    if not (model := _tuned(work, encoder)).exists():
        _train_and_tune(work, encoder)
    return model


def _tuned(work: Path, encoder: str) -> Path:
    return work / f"tuned-{Path(encoder).name}.model"


def _train_and_tune(work: Path, encoder: str) -> tuple[Measurement, Measurement]:
    audio, model = ("--audio", _AN4 / "wav"), work / "an4.model"
    data = "--ref", _AN4 / "train.trn", "--dict", _AN4_MODELS[0], "--encoder", encoder
    dev = "--lattice", _AN4_LATTICES / "dev", "--ref", _AN4 / "dev.trn", "-e", "O", "OH"
    tuned = "--out", _tuned(work, encoder)
    return (
        run(*RESCORE, "train", *audio, *data, "--out", model, cores=2),
        run(*RESCORE, "tune", *audio, *dev, "--model", model, *tuned, cores=2),
    )


def _first_pass(work: Path, corpus: Path, part: str) -> Measurement:
    recordings, listed = AudioSource(corpus).find(), work / "first-pass.list"
    names = read_transcripts(corpus / f"{part}.trn")
    listed.write_text("".join(f"{recordings[name].audio.path}\n" for name in names))
    return run(sys.executable, "-c", _FIRST_PASS, listed, *(_AN4_MODELS if corpus == _AN4 else ()))


def _share(title: str, ours: Measurement, theirs: Measurement) -> Row:
    share = ours.cpu_seconds / theirs.cpu_seconds
    return Row(title, ours, "PocketSphinx's first pass", theirs, note=f"{share:.0%} of its time")


def _joined(parts: list[tuple[Lattice, np.ndarray]]) -> tuple[Lattice, np.ndarray]:
    """Lay utterances end to end."""
    lattices, recordings = zip(*parts, strict=True)
    starts = np.cumsum([0, *map(len, recordings)]) / _RATE
    vocabulary = {word: None for lattice in lattices for word in lattice.vocabulary}
    index = {word: number for number, word in enumerate(vocabulary)}
    times = [each.times[:-1] + start for each, start in zip(lattices, starts, strict=False)]
    words = [np.array([*map(index.get, each.vocabulary)])[each.word] for each in lattices]
    source, target = end_to_end(lattices)
    lattice = replace(
        lattices[0],
        times=np.concatenate([*times, starts[-1:]]),
        source=source,
        target=target,
        word=np.concatenate(words),
        variant=np.concatenate([each.variant for each in lattices]),
        vocabulary=tuple(vocabulary),
        scores={
            n: np.concatenate([each.scores[n] for each in lattices]) for n in lattices[0].scores
        },
    )
    return lattice, np.concatenate(recordings)


JOBS = {
    "train": train,
    "rescore-an4": rescore_an4,
    "rescore-libri": rescore_libri,
    "start": start,
    "warm": warm,
    "long-recording": long_recording,
    "train-large": train_large,
}
