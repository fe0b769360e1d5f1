"""`rescore demo`."""

import click

lazy from rescorer.pipeline.demo import run_demo


@click.command("demo", short_help="Show the words of an example, before and after.")
def command() -> None:
    """Rescore five short recordings that come with the package, and show the words.

    \b
        rescore demo
    """
    results = run_demo()
    for result in results:
        click.secho(result.name, bold=True)
        click.echo(f"  reference   {' '.join(result.reference)}")
        click.echo(f"  first pass  {' '.join(result.before)}")
        click.echo(f"  rescored    {' '.join(result.after)}\n")
    before, after = sum(r.errors_before for r in results), sum(r.errors_after for r in results)
    words = sum(len(result.reference) for result in results)
    click.echo(f"Errors in {words} words: {before} in the first pass, {after} after rescoring.")
    click.echo("Speech: Jane Austen's Sense and Sensibility, read for LibriVox; public domain.")
