"""`rescore confusions`."""

from pathlib import Path
from typing import Any

import click

from rescorer.cli import options
from rescorer.cli.score import scoring_options
lazy from rescorer.pipeline.confusions import report_confusions


@click.command("confusions")
@scoring_options
@options.dictionary()
@options.file(
    "--out",
    "outputs",
    metavar="REPORT",
    multiple=True,
    help="A .html, .txt, .csv or .json file, or a folder for all four. May be repeated."
    " [default: text on standard output]",
)
@options.file(
    "--pairs", help="Write the most confused pairs of phones, for `rescore train --pairs`."
)
@options.count("--max-pairs", default=100, help="The most pairs that --pairs gets.")
@options.audio(help="Audio files, a list or a Kaldi data folder: adds clips to the HTML page.")
@options.number(
    "--audio-minutes", default=8.0, show_default=True, help="How much audio the page may hold."
)
@options.lattice("The hypotheses' lattices: tells for each error whether the right word is there.")
@options.speakers()
def command(phones: bool, outputs: tuple[Path, ...], **settings: Any) -> None:
    """Report which phones and words get confused.

    The HTML page is one file, with a heat map and tables in which every number leads to its
    utterances and their audio. With --baseline it shows before against after.

    \b
    Example:
      rescore confusions --ref dev.trn --hyp dev.mlf --dict task.dic \\
          --audio wav --out report.html --pairs pairs.txt
    """
    if phones == (settings["dictionary"] is not None):
        raise click.UsageError("Give either --dict, or --phones where the labels are phones.")
    findings = report_confusions(outputs=outputs or ["-"], **settings)
    for remark in findings.remarks:
        click.echo(remark, err=True)
