"""The `rescore` command. Each subcommand is a thin layer over a public function."""

from rescorer.cli.entry import main

__all__ = ["main"]
