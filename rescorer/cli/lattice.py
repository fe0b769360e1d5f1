"""`rescore lattice`: the everyday tools for lattices, which need no audio and no model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from rescorer.cli import options
from rescorer.cli.batch_options import batch_options, close_batch
lazy from rescorer.formats.files import output_name
lazy from rescorer.formats.lattice_files import find_lattices
lazy from rescorer.formats.transcripts import read_labels
lazy from rescorer.pipeline.lattice_job import UNKNOWN_TO_LM
lazy from rescorer.pipeline.lattices import process_lattices
lazy from rescorer.pipeline.operations import Best, Draw, Info, Mbr, NBest, Operation, Oracle, Prune
lazy from rescorer.pipeline.weighting import Weighting

_STDOUT = "-"


@click.group("lattice")
def command() -> None:
    """Search, prune, convert and draw lattices.

    Each command takes SLF, Kaldi's archives or Vosk's JSON, and uses their own scores and scales
    unless told otherwise. `-` is standard input or output.

    \b
        rescore lattice prune --lattice in.lat --beam 100 | rescore lattice mbr --lattice -
    """


def _subcommand(out: str) -> options.Decorator:
    """Add a command with the options that all of them have. `out` is the help of `--out`."""
    return options.together(
        command.command(),
        options.lattice(),
        options.script(),
        click.option("--out", metavar="FILE|DIR", help=out),
        options.one_best(),
        options.lm(),
        options.old_lm(),
        options.scales,
        options.number(
            "-r", "--pronunciation-scale", help="Override the scale of pronunciation probabilities."
        ),
        click.option(
            "--posterior-scale",
            type=options.Finite(min=1e-6),
            help="Divide path scores by this for posteriors. "
            "[default: the header's amscale, else the LM scale]",
        ),
        options.dictionary(help="A dictionary, for its output symbols and to make sil a word."),
        batch_options,
    )


def _run(
    operation: Operation,
    out: str | None,
    one_best: Path | None,
    prints_words: bool = False,
    **settings: Any,
) -> None:
    """Without a file to write, print the words if that is the command's job, or else its output."""
    out, one_best = output_name(out), one_best and Path(output_name(one_best))
    if prints_words and not one_best and out and out.lower().endswith((".trn", ".mlf", ".ctm")):
        one_best, out = Path(out), None
    if prints_words and not one_best and out != _STDOUT:
        one_best = Path(_STDOUT)
    elif not prints_words and not out and str(one_best) != _STDOUT:
        out = _STDOUT
    if out == str(one_best) == _STDOUT:
        raise click.UsageError("--out and --one-best cannot both be standard output.")
    operation = replace(operation, output_symbols=settings.pop("dictionary"))
    weighting, source = options.take(Weighting, settings), settings.pop("lattice")
    summary = process_lattices(
        operation, source, weighting=weighting, out=out, one_best=one_best, **settings
    )
    counts, details = summary.counts, []
    if counts.get("words"):
        rate = 100 * counts["errors"] / counts["words"]
        details.append(f"oracle word error {rate:.2f}% ({counts['errors']}/{counts['words']})")
    if counts.get(UNKNOWN_TO_LM):
        details.append(f"{counts[UNKNOWN_TO_LM]:,} words of the lattices were {UNKNOWN_TO_LM}")
    close_batch(summary, "Read", *details)


@_subcommand("Write the best path as a lattice.")
def best(**shared: Any) -> None:
    """Print the words of the best path.

    \b
        rescore lattice best --lattice lattices/ -s 12 -p -10 --one-best out.mlf
    """
    _run(Best(), prints_words=True, **shared)


@_subcommand("Write the confusion network, as an SRILM word mesh.")
def mbr(**shared: Any) -> None:
    """Print the words of least expected error.

    \b
        rescore lattice mbr --lattice lattices/ --one-best out.ctm --out meshes/
    """
    _run(Mbr(), prints_words=True, **shared)


@_subcommand("Write the table here. [default: standard output]")
@options.count(
    "-n", "--count", type=click.IntRange(1, 1_000_000), default=10, help="How many word strings."
)
def nbest(count: int, **shared: Any) -> None:
    """List the best distinct word strings, with their scores.

    \b
        rescore lattice nbest --lattice in.lat -n 100
    """
    _run(NBest(count), **shared)


@_subcommand("Write the lattices here. [default: standard output]")
def posteriors(**shared: Any) -> None:
    """Write SLF that HTK and SRILM read, with posteriors in p=.

    \b
        rescore lattice posteriors --lattice sphinx.lat --lm en-us --out htk.lat
    """
    _run(Operation(), **shared)


@_subcommand("Write the lattices here. [default: standard output]")
@options.number("-t", "--beam", help="Keep the paths whose score is within this of the best.")
@click.option(
    "--posterior",
    type=options.Finite(min=0, max=1),
    help="Keep the links whose posterior is at least this.",
)
@options.number("--density", help="Keep at most this many links a second.")
def prune(
    beam: float | None, posterior: float | None, density: float | None, **shared: Any
) -> None:
    """Remove unlikely links. The best path always stays.

    \b
        rescore lattice prune --lattice lattices/ --posterior 1e-4 --out pruned/
    """
    if beam is None and posterior is None and density is None:
        raise click.UsageError("Give a limit to prune to: --beam, --posterior or --density.")
    _run(Prune(beam, posterior, density), **shared)


@_subcommand("Write the table here. [default: standard output]")
@options.reference(required=True)
@options.equivalents()
def oracle(reference: Path, equivalents: tuple[tuple[str, str], ...], **shared: Any) -> None:
    """Find the paths closest to the references: the limit of any rescoring.

    \b
        rescore lattice oracle --lattice lattices/ --ref test.trn -e O OH
    """
    names = list(find_lattices(shared["lattice"], shared["script"]))
    _run(Oracle(read_labels(reference, names), reference, equivalents), **shared)


@_subcommand("Write the table here. [default: standard output]")
def info(**shared: Any) -> None:
    """Tabulate sizes, scales and scores.

    \b
        rescore lattice info --lattice lattices/
    """
    _run(Info(), **shared)


@_subcommand("Write the SVG here. [default: standard output]")
def draw(**shared: Any) -> None:
    """Draw the likeliest words, with the best path before and after rescoring.

    \b
        rescore lattice draw --lattice out.lat --out out.svg
    """
    _run(Draw(), **shared)
