"""`rescore score`, and the options that `rescore confusions` shares with it."""

import functools
from collections.abc import Callable
from typing import Any
lazy import json

import click

from rescorer.cli import options
lazy from rescorer.evaluation.alignment import Rules
lazy from rescorer.evaluation.edits import HRESULTS, SCLITE
lazy from rescorer.pipeline.score import score_files
lazy from rescorer.report import summary


def scoring_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that set what is scored and how. Some reach the command as `rules`."""

    @options.reference(required=True)
    @options.file_or_folder(
        "--hyp",
        "hypothesis",
        required=True,
        help="The hypotheses, in any format of --ref, or as CTM.",
    )
    @options.file_or_folder(
        "--baseline", help="Other hypotheses to compare with, such as the first pass's."
    )
    @options.equivalents()
    @click.option(
        "--weights",
        type=click.Choice(["hresults", "sclite"], case_sensitive=False),
        default="hresults",
        show_default=True,
        help="Whose edit costs and tie rules align the words.",
    )
    @options.flag(
        "--skip-missing", help="Leave out references that have no hypothesis, as HResults does."
    )
    @options.flag("--phones", help="Read and compare phone labels, not words.")
    @functools.wraps(command)
    def with_rules(equivalents: tuple[tuple[str, str], ...], weights: str, **others: Any) -> Any:
        rules = Rules(equivalents, SCLITE if weights == "sclite" else HRESULTS)
        return command(rules=rules, **others)

    return with_rules


@click.command("score")
@scoring_options
@options.dictionary(
    help="The recognizer's dictionary, which tells what is a word: A., sil, PAUSA []."
)
@options.flag("--literal", help="Compare every label exactly as it is written, as HResults does.")
@options.flag("--characters", help="Count the errors of characters, as jiwer does, not of words.")
@options.flag("-t", "--alignments", help="Show each utterance that has errors.")
@options.flag("--json", "as_json", help="Print the figures as JSON.")
def command(phones: bool, alignments: bool, as_json: bool, **settings: Any) -> None:
    """Count word errors, as HResults or sclite does.

    A missing or empty hypothesis counts as errors. With --baseline, a paired bootstrap tells
    whether the difference is more than chance. See also `rescore confusions`.

    \b
    Example:
      rescore score --ref test.trn --hyp rescored.mlf --baseline first.mlf -e O OH
    """
    if alignments and as_json:
        raise click.UsageError("--alignments is text; leave out it or --json.")
    if phones and settings["characters"]:
        raise click.UsageError("give --phones or --characters, not both.")
    comparison = score_files(level="phone" if phones else "word", **settings)
    if alignments:
        click.echo("".join(summary.format_alignments(comparison.system)), nl=False)
    if as_json:
        click.echo(json.dumps(summary.score_data(comparison), indent=2))
    else:
        click.echo(summary.format_score(comparison), nl=False)
    for remark in summary.remarks(comparison):
        click.echo(remark, err=True)
