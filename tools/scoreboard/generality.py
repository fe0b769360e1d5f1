"""The same defaults on less training speech, and on harder conditions made from AN4."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
import soxr

from rescorer import decode
from rescorer.core.phones import is_vowel
from rescorer.features.noise import add_noise
from rescorer.formats.audio import audio_info, read_audio
from rescorer.formats.dictionary import read_dictionary
from rescorer.formats.transcripts import read_transcripts, write_transcripts
from rescorer.formats.utterances import AudioSource
from rescorer.pipeline.first_pass import FirstPass
from tools.benchmark.measure import SHARED
from tools.scoreboard.tasks import (
    AN4,
    CHANGE,
    HTK,
    SPHINX,
    Table,
    Task,
    Training,
    before_and_after,
    error,
)

_RATE = 16_000
_NOISES = SHARED / "corpora/noise"
_TEST_NOISE = "crowd_children_skating.flac"


def curve_table(work: Path) -> Table:
    yield "Speakers", "Minutes", "`an4-sphinx`, untuned", "`an4-sphinx`", "`an4-htk`"
    audio = AudioSource(AN4 / "wav").find()
    for count in (3, 8, 16, 32, 61):
        training = _few_speakers(work, count) if count < 61 else Training()
        seconds = sum(
            audio_info(audio[n].audio).duration for n in read_transcripts(training.reference)
        )
        tasks = [replace(t, name=f"{t.name}-{count}", training=training) for t in (SPHINX, HTK)]
        results = [
            SPHINX.test(work, training.model(work)),
            *(t.test(work, t.tuned(work)) for t in tasks),
        ]
        yield str(count), f"{seconds / 60:.0f}", *map(error, results)


def condition_table(work: Path) -> Table:
    yield "Condition", *CHANGE
    for title, task in (
        ("8 kHz audio", _narrow(work)),
        ("MP3 audio, trained on lossless", _lossy(work)),
        ("Crowd noise at 10 dB, trained with two other street noises", _street(work)),
        (
            "Eight speakers, a lexicon of their words alone, with stress digits",
            _small_lexicon(work),
        ),
    ):
        yield title, *before_and_after(task.test(work, task.tuned(work)))


def _few_speakers(work: Path, count: int) -> Training:
    references = read_transcripts(AN4 / "train.trn")
    speakers = np.random.default_rng(0).permutation(sorted({n.split("-")[1] for n in references}))
    chosen = {n: words for n, words in references.items() if n.split("-")[1] in speakers[:count]}
    write_transcripts(path := work / f"{count}-speakers.trn", chosen)
    return Training(f"an4-{count}", reference=path)


def _small_lexicon(work: Path) -> Task:
    training = _few_speakers(work, 8)
    words = {word.text for each in read_transcripts(training.reference).values() for word in each}
    entries = read_dictionary(training.dictionary, words).entries()
    lines = (
        " ".join([e.word, *(p.upper() + "1" * is_vowel(p) for p in e.phones)]) for e in entries
    )
    (path := work / "stressed.dic").write_text("\n".join(lines))
    return replace(
        SPHINX, name="lexicon", training=replace(training, name="lexicon", dictionary=path)
    )


def _narrow(work: Path) -> Task:
    """Only the classifiers get the narrow band: the lattices are those of the whole band."""
    audio = _copies(work / "narrow", lambda x: soxr.resample(x, _RATE, 8000), "wav", 8000)
    return replace(SPHINX, name="narrow", audio=audio, training=Training("narrow", audio))


def _lossy(work: Path) -> Task:
    return _decoded(work, "lossy", _copies(work / "lossy-audio", lambda x: x, "mp3"), Training())


def _street(work: Path) -> Task:
    rng, crowd = np.random.default_rng(0), [read_audio(_NOISES / _TEST_NOISE, _RATE)]
    audio = _copies(work / "street-audio", lambda x: add_noise(x, crowd, 10, rng), "wav")
    others = sorted(path for path in _NOISES.glob("*.flac") if path.name != _TEST_NOISE)
    (listed := work / "noises.scp").write_text("".join(f'"{path}"\n' for path in others))
    return _decoded(work, "street", audio, Training("street", noise=listed))


def _copies(
    folder: Path, change: Callable[[np.ndarray], np.ndarray], ending: str, rate: int = _RATE
) -> Path:
    if not folder.exists():
        folder.mkdir(parents=True)
        for name, utterance in AudioSource(AN4 / "wav").find().items():
            soundfile.write(
                folder / f"{name}.{ending}", change(read_audio(utterance.audio, _RATE)), rate
            )
    return folder


def _decoded(work: Path, name: str, audio: Path, training: Training) -> Task:
    """Run PocketSphinx on the changed audio, set up as for `an4-sphinx`."""
    lattices, files = work / name, AudioSource(audio).find()
    settings = FirstPass(dictionary=AN4 / "etc/an4.dic", lm=AN4 / "etc/an4.lm")
    for part in ("dev", "test"):
        if not (best := lattices / f"{part}.first-pass.trn").exists():
            paths = (files[each].audio.path for each in read_transcripts(AN4 / f"{part}.trn"))
            (script := work / f"{name}-{part}.scp").write_text("".join(f'"{p}"\n' for p in paths))
            decode(None, lattices / part, settings, script=script, one_best=best)
    return Task(name, lattices, audio, training)
