"""`rescore decode`."""

from pathlib import Path
from typing import Any

import click

from rescorer.cli import options
from rescorer.cli.batch_options import batch_options, close_batch
lazy from rescorer.pipeline.decode import ARCS, SECONDS, decode
lazy from rescorer.pipeline.first_pass import FirstPass

_POSITIVE = options.Finite(min=0, min_open=True)


@click.command("decode")
@options.audio()
@options.audio_script()
@options.file(
    "--out",
    metavar="DIR|FILE",
    help="A folder for the lattices or, for one utterance, a .lat file.",
)
@options.one_best()
@click.option(
    "--engine",
    type=click.Choice(["pocketsphinx", "builtin"]),
    help="PocketSphinx's English model, or the acoustic model of --model. "
    "[default: builtin with --model or --phone-loop, else pocketsphinx]",
)
@options.model()
@options.encoder()
@options.dictionary()
@options.file(
    "-w",
    "--grammar",
    help="The allowed word strings: an HParse or JSGF grammar, or an HTK word network.",
)
@options.flag("--word-loop", help="Allow the dictionary's words in any order.")
@options.flag("--phone-loop", help="Recognize phones, with a bigram.")
@options.lm(help="An n-gram model: ARPA, a PocketSphinx binary model, or en-us.")
@options.file("--bigram", help="Transcripts from which to estimate the loop's bigram.")
@options.scales
@click.option(
    "-t",
    "--beam",
    type=_POSITIVE,
    help="The search beam, as a natural log. [default: 110.5 for pocketsphinx, 250 for builtin]",
)
@options.number(
    "--lattice-beam",
    help="Keep the paths within this of the best. [default: all for pocketsphinx, 120 for builtin]",
)
@click.option(
    "--density",
    type=_POSITIVE,
    help="Keep at most this many arcs a second. [default: 1000 for pocketsphinx, 400 for builtin]",
)
@batch_options
def command(out: Path | None, word_loop: bool, phone_loop: bool, **settings: Any) -> None:
    """Recognize audio, for lattices to rescore.

    With neither --out nor --one-best, the words are printed.

    \b
    Examples:
      rescore decode --audio wav --out lattices --one-best first.trn
      rescore decode --audio wav --out lattices --grammar digits.jsgf
      rescore decode --audio wav --out lattices --model task.model --word-loop
    """
    if word_loop and phone_loop:
        raise click.UsageError("Give --word-loop or --phone-loop, not both.")
    settings["loop"] = "phone" if phone_loop else "word" if word_loop else None
    settings["one_best"] = settings["one_best"] or (None if out else "-")
    first_pass = options.take(FirstPass, settings)
    summary = decode(out=out, settings=first_pass, **settings)
    seconds, arcs = summary.counts.get(SECONDS, 0), summary.counts.get(ARCS, 0)
    close_batch(summary, "Decoded", f"{seconds:,.0f} s of audio", f"{arcs:,.0f} arcs")
