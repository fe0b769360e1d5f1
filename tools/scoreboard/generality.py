"""The same defaults on less training speech, and on harder conditions made from AN4."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from string import ascii_letters

import numpy as np
import soundfile
import soxr

from rescorer import decode
from rescorer.features.noise import add_noise
from rescorer.formats.audio import audio_info, read_audio
from rescorer.formats.dictionary import read_dictionary
from rescorer.formats.transcripts import read_transcripts, write_transcripts
from rescorer.formats.utterances import AudioSource
from rescorer.pipeline.first_pass import FirstPass
from tools.benchmark.measure import SHARED
from tools.english_model import HELD_OUT_NOISE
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
_CROWD = SHARED / "corpora/noise" / HELD_OUT_NOISE


def curve_table(work: Path) -> Table:
    yield "Speakers", "Minutes", "`an4-sphinx`", "`an4-htk`"
    audio = AudioSource(AN4 / "wav").find()
    for training in (None, *(_few_speakers(work, count) for count in (3, 8, 16, 32)), Training()):
        names = read_transcripts(training.reference) if training else {}
        minutes = sum(audio_info(audio[name].audio).duration for name in names) / 60
        tasks = (replace(task, training=training) for task in (SPHINX, HTK))
        results = (task.test(work, task.tuned(work)) for task in tasks)
        yield str(len({*map(_speaker, names)})), f"{minutes:.0f}", *map(error, results)


def condition_table(work: Path) -> Table:
    yield "Condition", "Model", *CHANGE, "`--encoder none`"
    narrow, few = _narrow(work), _few_speakers(work, 4)
    for title, model, task in (
        ("8 kHz audio", "Packaged", replace(narrow, training=None)),
        (
            "8 kHz audio",
            "Four speakers",
            replace(narrow, training=replace(few, name="narrow", audio=narrow.audio)),
        ),
        ("MP3 audio", "Trained on lossless", _lossy(work)),
        ("Crowd noise at 10 dB", "Packaged", replace(_street(work), training=None)),
        ("Crowd noise at 10 dB", "Trained in quiet", _street(work)),
        ("Another phone set", "Eight speakers", _other_phones(work)),
    ):
        # The packaged model of cepstra refuses 8 kHz audio.
        control = (
            ""
            if task.audio == narrow.audio and not task.training
            else error(task.cepstral.result(work))
        )
        yield title, model, *before_and_after(task.result(work)), control


def _speaker(utterance: str) -> str:
    return utterance.split("-")[1]


def _few_speakers(work: Path, count: int) -> Training:
    references = read_transcripts(AN4 / "train.trn")
    speakers = np.random.default_rng(0).permutation(sorted({*map(_speaker, references)}))
    chosen = {n: words for n, words in references.items() if _speaker(n) in speakers[:count]}
    write_transcripts(path := work / f"{count}-speakers.trn", chosen)
    return Training(f"an4-{count}", reference=path)


def _other_phones(work: Path) -> Task:
    """Phones that only case tells apart, and that the packaged model cannot start from."""
    training, dictionary = _few_speakers(work, 8), read_dictionary(AN4 / "etc/an4.dic")
    names = dict(zip(sorted(dictionary.phones), sorted(ascii_letters, key=str.lower), strict=False))
    lines = (" ".join([e.word, *map(names.get, e.phones)]) for e in dictionary.entries())
    (path := work / "letters.dic").write_text("\n".join(lines))
    return replace(SPHINX, training=replace(training, name="letters", dictionary=path))


def _narrow(work: Path) -> Task:
    """Only the classifiers get the narrow band: the lattices are those of the whole band."""
    audio = _copies(work / "narrow", lambda x: soxr.resample(x, _RATE, 8000), "wav", 8000)
    return replace(SPHINX, name="narrow", audio=audio)


def _lossy(work: Path) -> Task:
    return _decoded(work, "lossy", _copies(work / "lossy-audio", lambda x: x, "mp3"))


def _street(work: Path) -> Task:
    rng, crowd = np.random.default_rng(0), [read_audio(_CROWD, _RATE)]
    audio = _copies(work / "street-audio", lambda x: add_noise(x, crowd, 10, rng), "wav")
    return _decoded(work, "street", audio)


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


def _decoded(work: Path, name: str, audio: Path) -> Task:
    """Run PocketSphinx on the changed audio, set up as for `an4-sphinx`."""
    lattices, files = work / name, AudioSource(audio).find()
    settings = FirstPass(dictionary=AN4 / "etc/an4.dic", lm=AN4 / "etc/an4.lm")
    for part in ("dev", "test"):
        if not (best := lattices / f"{part}.first-pass.trn").exists():
            paths = (files[each].audio.path for each in read_transcripts(AN4 / f"{part}.trn"))
            (script := work / f"{name}-{part}.scp").write_text("".join(f'"{p}"\n' for p in paths))
            decode(None, lattices / part, settings, script=script, one_best=best)
    return Task(name, lattices, audio)
