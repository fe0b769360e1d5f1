"""Rescore phone lattices with classifiers for the pairs that the recognizer confuses.

This is the experiment that the parallel-SVM paper describes and does not run. Reference phones
are the words' pronunciations, chosen by forced alignment with the first pass's own models.

    python -m tools.phone_rescoring --audio wav --dict words.dic \\
        --train train.trn --dev dev.trn --test test.trn --work phones
"""

import argparse
import subprocess
import sys
from pathlib import Path

from rescorer.alignment.lexicon import index_pronunciations
from rescorer.core.words import Word
from rescorer.features.cepstra import mfcc
from rescorer.formats.audio import read_audio
from rescorer.formats.files import write_file
from rescorer.formats.transcripts import read_transcripts, write_transcripts
from rescorer.formats.utterances import AudioSource
from rescorer.hmm.forced import Transcript
from rescorer.pipeline.model import load_model
from rescorer.pipeline.score import score_files
from rescorer.report.summary import interval

SYSTEMS = {
    "Scales retuned": ("--scorers", "none"),
    "*context* alone: the paper's parallel SVMs": ("--scorers", "context"),
    "*context* and *segment*": ("--scorers", "context,segment"),
    "Default scorers": (),
}


def rescore(*arguments: object) -> None:
    command = [sys.executable, "-m", "rescorer", *map(str, arguments)]
    if status := subprocess.run(command, stdout=sys.stderr, check=False).returncode:
        sys.exit(status)


def write_phones(model_file: Path, audio: Path, words: Path, stem: Path) -> None:
    """Write the utterances' phones as `stem`.trn, and the list of their audio as `stem`.scp."""
    model, utterances = load_model(model_file), AudioSource(audio).find()
    models, phones = model.phone_models, {}
    for name, spoken in read_transcripts(words, utterances).items():
        variants = [
            index_pronunciations(model.dictionary.get(w.text, ()), models.index) for w in spoken
        ]
        samples = read_audio(utterances[name].audio, model.front_end.rate)
        scores = models.log_likelihoods(mfcc(model.front_end.spectra(samples)))
        if all(variants) and (alignment := Transcript.of(variants).align(scores, models.stay)):
            phones[name] = [Word(models.phones[phone]) for phone in alignment.phones]
        else:
            print(f"Left out {name}: its words cannot be aligned.", file=sys.stderr)
    write_transcripts(f"{stem}.trn", phones)
    lines = [f"{name}={utterances[name].audio.path}\n" for name in phones]
    write_file(f"{stem}.scp", "".join(lines))


def row(title: str, work: Path, hypothesis: Path) -> str:
    files = work / "phones.test.trn", hypothesis, work / "test.first.trn"
    comparison = score_files(*files, level="phone")
    after, before = comparison.system, comparison.baseline
    assert before is not None
    gain = 1 - after.counts.errors / max(before.counts.errors, 1)
    change = f"{gain:.1%} | {interval(after.against(before))}" if title in SYSTEMS else "|"
    return f"| {title} | {after.counts.error_rate:.1f}% | {change} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for option in ("audio", "dict", "train", "dev", "test", "work"):
        parser.add_argument(f"--{option}", type=Path, required=True)
    given = parser.parse_args()
    work, audio = given.work, ("--audio", given.audio)
    monophones, classifiers, pairs = (work / n for n in ("hmm.model", "svm.model", "pairs.txt"))

    words = "--ref", given.train, "--dict", given.dict
    rescore("train", *audio, *words, "--scorers", "none", "--out", monophones)
    for part in ("train", "dev", "test"):
        write_phones(monophones, given.audio, getattr(given, part), work / f"phones.{part}")
    for part in ("dev", "test"):
        rescore(
            *("decode", "-S", work / f"phones.{part}.scp", "--model", monophones),
            *("--phone-loop", "--bigram", work / "phones.train.trn"),
            *("--out", work / part, "--one-best", work / f"{part}.first.trn"),
        )
    rescore(
        *(
            "confusions",
            "--phones",
            "--ref",
            work / "phones.dev.trn",
            "--hyp",
            work / "dev.first.trn",
        ),
        *("--out", work / "confusions.html", "--pairs", pairs),
    )
    # Classifiers learn a phone's neighbours within its word, so here too each phone is a word.
    entries = [f"{phone} {phone}\n" for phone in load_model(monophones).phone_models.phones]
    write_file(work / "phones.dict", "".join(entries))
    phones = "--ref", work / "phones.train.trn", "--dict", work / "phones.dict"
    rescore("train", *audio, *phones, "--pairs", pairs, "--out", classifiers)

    rows = [row("First pass", work, work / "test.first.trn")]
    for number, (title, scorers) in enumerate(SYSTEMS.items()):
        tuned, rescored = work / f"tuned{number}.model", work / f"test.rescored{number}.trn"
        development = "--lattice", work / "dev", *audio, "--ref", work / "phones.dev.trn"
        rescore("tune", "--model", classifiers, *development, *scorers, "--out", tuned)
        rescore("--lattice", work / "test", *audio, "--model", tuned, "--one-best", rescored)
        rows.append(row(title, work, rescored))
    print("| System | Phone error | Relative gain | Change, in points |\n|---|--:|--:|---|")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
