"""`rescore classify`."""

from pathlib import Path
from typing import Any

import click

from rescorer.cli import options
lazy from rescorer.experiments.run import Inputs, classify


@click.command("classify")
@click.argument(
    "experiments", nargs=-1, type=click.Choice(["regions", "frames", "noise", "vowels"])
)
@options.folder("--timit", help="A TIMIT tree: TRAIN and TEST.")
@options.audio()
@options.file_or_folder(
    "--phones", help="The audio's timed phone labels: an MLF, a CTM, or a folder of label files."
)
@options.reference(help="In place of --phones, the words, which are then aligned with --dict.")
@options.dictionary()
@options.speakers()
@options.file(
    "--vowels",
    metavar="CSV",
    help="Deterding's vowels, with the columns split, speaker, label and the features.",
)
@options.file(
    "--pairs",
    help="The phone pairs for regions; the first is shown region by region. "
    "[default: f s, and the ten most confused]",
)
@click.option(
    "--noise",
    "noises",
    multiple=True,
    default=("white", "pink"),
    show_default=True,
    metavar="white|pink|DIR",
    help="A noise to test in. May be repeated.",
)
@options.flag(
    "--known-noise", help="Give the classifiers the noise's level and spectrum, as the paper does."
)
@options.count(
    "--segments",
    type=click.IntRange(100),
    default=8000,
    help="Train the noise experiment on N phones and test on a quarter as many. "
    "Its time grows with the square.",
)
@options.folder("--out", help="Write results.md and charts here.")
def command(experiments: tuple[str, ...], out: Path | None, **inputs: Any) -> None:
    """Run the three papers' classification experiments.

    \b
      regions  parallel SVMs over context regions, against one SVM without context
      frames   one-against-rest SVMs on single frames, by kernel
      noise    waveform kernels, PLP and their combination, against SNR
      vowels   the table for Deterding's vowels

    By default, all that the inputs allow. Speakers are held out for development and test; TIMIT
    has its core test set and its 39 classes.

    \b
    Examples:
      rescore classify --timit /data/TIMIT --out papers
      rescore classify noise --audio wav --ref train.trn --dict an4.dic --out papers
    """

    def progress(step: str) -> None:
        click.echo(f"{step[0].upper()}{step[1:]}...", err=True)

    for table in classify(Inputs(**inputs), experiments, out, progress):
        click.echo(table.markdown())
