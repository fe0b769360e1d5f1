"""`rescore train`."""

from pathlib import Path
from typing import Any

import click

from rescorer.cli import options
from rescorer.cli.stages import model_out, report_skipped, scorers_option, stages
lazy from rescorer.pipeline.model import check_destination, save_model
lazy from rescorer.pipeline.train import train
lazy from rescorer.report.summary import some


@click.command("train")
@options.audio()
@options.audio_script()
@options.reference(required=True)
@options.dictionary(required=True)
@model_out()
@options.encoder(
    metavar="NAME|DIR|none",
    help="The Whisper model whose hidden states the scorers learn from: its name on the Hugging "
    "Face hub, or its folder. With none, they learn from cepstra. [default: openai/whisper-base]",
)
@options.lattice("Take the confusable pairs from the errors of these first-pass lattices.")
@options.file(
    "--pairs",
    help="Take them from this file, which `rescore confusions` writes. "
    "[default: from the phone models' own errors]",
)
@options.text()
@click.option("--noise", metavar="white|pink|DIR", help="Also train on copies with this noise.")
@scorers_option(
    help="The scorers to train. [default: state,segment,context; with --noise also frame,kernel]"
)
@options.speakers()
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="The same inputs and seed give the same model. [default: 0]",
)
def command(out: str, lattice: tuple[Path, ...], **settings: Any) -> None:
    """Train a model on transcribed speech from your own task.

    \b
        rescore train --audio wav/ --ref train.trn --dict words.dic --out task.model

    Then run `rescore tune` on lattices of other speakers.
    """
    if lattice and settings["pairs"]:
        raise click.UsageError("give --lattice or --pairs, not both.")
    check_destination(out)
    with stages("Training", 16 if settings["noise"] else 8) as announce:
        result = train(lattices=lattice, announce=announce, **settings)
    save_model(result.model, out)
    report_skipped(result.skipped)
    lines = []
    if result.unknown_words:
        lines.append(f"Skipped words that the dictionary lacks: {some(result.unknown_words)}.")
    if result.rare_phones:
        lines.append(f"Skipped phones that are too rare to learn: {some(result.rare_phones)}.")
    if not result.speakers:
        lines.append("Found no speakers to hold out, so held out utterances; see --speakers.")
    if not result.model.weights.scorers:
        lines.append("No scorer has a weight yet, so run `rescore tune` before rescoring.")
    if result.is_adapted:
        lines.append("Started from the packaged English model, whose phones fit this speech.")
    speakers = f" of {result.speakers:,} speakers" if result.speakers else ""
    lines.append(
        f"Trained {', '.join(result.model.scorers)} on {result.utterances:,} utterances{speakers} "
        f"({result.seconds / 60:.1f} min) and {len(result.model.pairs)} pairs, "
        f"from {result.model.features}; wrote {out}."
    )
    click.echo("\n".join(lines), err=True)
