"""`rescore tune`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from rescorer.cli import options
from rescorer.cli.stages import model_out, report_skipped, scorers_option, stages
lazy from rescorer.pipeline.model import check_destination, save_model
lazy from rescorer.pipeline.tune import Tuning, tune
lazy from rescorer.pipeline.weighting import Weighting
lazy from rescorer.report.summary import interval, verdict


@click.command("tune", short_help="Fit a model's weights to your recognizer.")
@options.model()
@options.encoder()
@options.lattice()
@options.script()
@options.audio(help="The audio: a file, a folder or a list. [default: beside each lattice]")
@options.reference(required=True)
@model_out()
@options.dictionary(help="Pronunciations that add to the model's, or replace them.")
@options.lm()
@options.old_lm()
@options.text()
@options.language
@options.equivalents()
@scorers_option(
    help="Use just these; none tunes scales and penalties alone. [default: all that pay]"
)
@options.scales
@options.speakers()
def command(model: Path | None, lattice: tuple[Path, ...], out: str, **settings: Any) -> None:
    """Fit a model's weights to your recognizer, on lattices of speech that it was not trained on.

    \b
        rescore tune --model task.model --lattice dev/ --audio wav/ --ref dev.trn --out tuned.model

    The model remembers the language models, boosts and scales that you give here.
    """
    check_destination(out)
    weighting = options.take(Weighting, settings)
    with stages("Tuning", 3) as announce:
        result = tune(model, lattice, weighting=weighting, announce=announce, **settings)
    save_model(result.model, out)
    report_skipped(result.skipped)
    click.echo("\n".join(_lines(result)))


def _lines(result: Tuning) -> list[str]:
    before, after = (100 * errors / max(result.words, 1) for errors in result.errors)
    weights, difference = result.model.weights, result.difference
    held_out = "speakers" if result.by_speaker else "utterances, for want of speakers"
    too_few = difference.high < 0 and result.trust < 1
    chance = f"{interval(difference)}: {'too few to tell' if too_few else verdict(difference)}"
    lines = [
        f"First pass  {before:.2f}% word error in {result.words:,} words",
        f"Rescored    {after:.2f}%, cross-validated by {held_out}",
        f"Difference  {difference.points:+.2f} points, {chance}",
        "Weights     " + _listed(weights.values, "z.3g"),
    ]
    if weights.by_noise:
        lines.append("In noise    " + _listed(weights.by_noise, "+z.3g"))
    if None not in result.cross_entropy:
        lines.append("Confidence  NCE {:.3f} before, {:.3f} after".format(*result.cross_entropy))
    if result.dropped:
        lines.append(f"Dropped     {', '.join(result.dropped)}: too little gain for the time")
    if result.trust == 0:
        lines.append("There is no evidence of a gain, so the model keeps the first pass as it is.")
    elif result.trust < 1:
        lines.append(
            f"The evidence is thin, so the weights go only {result.trust:.0%} of the way from the "
            "first pass. More development speech would tell."
        )
    return lines


def _listed(weights: Mapping[str, float], layout: str) -> str:
    return ", ".join(f"{name} {round(value, 5):{layout}}" for name, value in weights.items())
