"""The root command: finds subcommands, and turns bad input into one line and an exit status."""

import importlib
from typing import Any

import click

from rescorer.errors import RescoreError

SUBCOMMANDS = ("demo", "train", "tune", "score", "confusions", "classify", "decode", "lattice")


class Root(click.Group):
    """Subcommand NAME is `command` in the module `rescorer.cli.NAME`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUBCOMMANDS:
            return None
        return importlib.import_module(f"rescorer.cli.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RescoreError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=Root, context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Rescore a recognizer's lattices."""
