"""`rescore ngram`."""

from pathlib import Path

import click

from rescorer.cli import options
from rescorer.core.errors import RescoreError
lazy from rescorer.formats.files import write_file
lazy from rescorer.pipeline.model import load_model
lazy from rescorer.pipeline.ngrams import learn_ngram, perplexity


@click.command("ngram")
@options.text(help="Learn the model from these sentences or transcripts.")
@options.model(help="Take it from this model, which was trained or tuned with --text.")
@options.count("--order", type=click.IntRange(1, 10), default=3, help="The order, with --text.")
@options.file("--out", help="Write it here. [default: standard output, unless there is --test]")
@options.file_or_folder("--test", help="Print its perplexity on these sentences.")
def command(
    text: Path | None, model: Path | None, order: int, out: Path | None, test: Path | None
) -> None:
    """Write a task's n-gram model as ARPA.

    \b
        rescore ngram --text train.trn --out task.arpa --test dev.trn
    """
    if (text is None) == (model is None):
        raise click.UsageError("give either --text or --model.")
    if (arpa := learn_ngram(text, order) if text else load_model(model).ngram) is None:
        raise RescoreError("has no n-gram model; train or tune it with --text", model)
    found = test and perplexity(arpa, test)
    if out or not test:
        write_file(out or "-", arpa)
    if found:
        line = "Perplexity {:.2f} on {:,} sentences of {:,} words; {:,} unknown words are left out."
        click.echo(line.format(*found), err=str(out) == "-")
