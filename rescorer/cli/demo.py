"""`rescore demo`."""

import click

lazy from rescorer.pipeline.demo import run_demo


@click.command("demo", short_help="Show the words of an example, before and after.")
def command() -> None:
    """Rescore five short recordings that come with the package, and show the words.

    \b
        rescore demo
    """
    clips = run_demo()
    for clip in clips:
        click.secho(clip.name, bold=True)
        click.echo(f"  said        {' '.join(clip.said)}")
        click.echo(f"  first pass  {' '.join(clip.before)}")
        click.echo(f"  rescored    {' '.join(clip.after)}\n")
    before, after = (sum(errors) for errors in zip(*(clip.errors for clip in clips), strict=True))
    words = sum(len(clip.said) for clip in clips)
    click.echo(f"Errors in {words} words: {before} in the first pass, {after} after rescoring.")
    click.echo("Speech: Jane Austen's Sense and Sensibility, read for LibriVox; public domain.")
