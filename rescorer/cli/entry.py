"""The root command: the main job, and the way to the subcommands."""

import atexit
import gc
import importlib
import os
from collections import Counter
from typing import Any

import click

from rescorer.cli import options
from rescorer.cli.batch_options import batch_options, close_batch
from rescorer.cli.config import accept_config
from rescorer.cli.failures import GuardedGroup
from rescorer.core.errors import RescoreError
lazy from rescorer.batch.tasks import Summary
lazy from rescorer.pipeline.lattice_job import UNKNOWN_TO_LM
lazy from rescorer.pipeline.rescore import (
    CHANGED,
    MISFITS,
    NOT_BOOSTED,
    UNKNOWN_WORD,
    rescore_files,
)
lazy from rescorer.pipeline.weighting import Weighting
lazy from rescorer.report.summary import some

SUBCOMMANDS = (
    "demo",
    "train",
    "tune",
    "score",
    "confusions",
    "classify",
    "decode",
    "lattice",
    "ngram",
)
_MOST_NAMED = 20
_OBJECTS_BETWEEN_COLLECTIONS = 250_000


class Root(GuardedGroup):
    """Subcommand NAME is `command` in the module `rescorer.cli.NAME`. Bad input is one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUBCOMMANDS:
            return None
        return accept_config(importlib.import_module(f"rescorer.cli.{cmd_name}").command)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Repeat `--lattice` before each further file that follows its value."""
        spread: list[str] = []
        for word in args:
            follows = spread[-2:-1] == [options.SEVERAL] and word not in SUBCOMMANDS
            spread += [options.SEVERAL, word] if follows and os.path.lexists(word) else [word]
        return super().parse_args(ctx, spread)

    def invoke(self, ctx: click.Context) -> Any:
        # Numba's many objects live to the end. Searching them for garbage slows start and exit.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        except RescoreError as error:
            raise click.ClickException(str(error)) from None


@click.group(
    "rescore",
    cls=Root,
    invoke_without_command=True,
    no_args_is_help=True,
    subcommand_metavar="[COMMAND [ARGS]...]",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@options.lattice()
@options.script()
@options.file_or_folder(
    "--out", type=click.Path(allow_dash=True), help="Where the rescored lattices go."
)
@options.audio(help="The audio: a file, a folder or a list. [default: beside each lattice]")
@options.model()
@options.encoder()
@options.dictionary(help="Pronunciations that add to the model's, or replace them.")
@options.lm()
@options.old_lm()
@options.language
@options.one_best()
@options.flag("--mbr", help="Make the one-best the consensus, not the best path.")
@options.scales
@click.version_option(package_name="rescorer", message="%(package)s %(version)s")
@batch_options
def main(**settings: Any) -> None:
    """Rescore a recognizer's lattices with phone classifiers, for fewer word errors.

    \b
        rescore --lattice in.lat --out out.lat
        rescore --lattice lat/ --audio wav/ --model task.model --out new/ --one-best new.mlf

    Try `rescore demo`. Gains are largest with a model of your own: see `train` and `tune`.
    """
    ctx = click.get_current_context()
    if ctx.invoked_subcommand:
        _refuse_own_options(ctx)
        return
    weighting = options.take(Weighting, settings)
    _close(rescore_files(weighting=weighting, **settings))


def _close(summary: Summary) -> None:
    counts = Counter(summary.counts)
    details = [f"the words changed in {counts[CHANGED]:,}"]
    if count := counts[MISFITS]:
        details.append(f"the audio does not match the words in {count:,}")
    for prefix, title in (
        (UNKNOWN_WORD, "words with no pronunciation got neutral scores"),
        (NOT_BOOSTED, "entries of --boost are in no lattice, and rescoring cannot add them"),
    ):
        if named := [
            k.removeprefix(prefix) for k, _ in counts.most_common() if k.startswith(prefix)
        ]:
            details.append(f"{title}: {some(named, _MOST_NAMED)}")
    if count := counts[UNKNOWN_TO_LM]:
        details.append(f"{count:,} lattice words were {UNKNOWN_TO_LM}")
    close_batch(summary, "Rescored", *details)


def _refuse_own_options(ctx: click.Context) -> None:
    """An option before a subcommand would otherwise be lost without a word."""
    for option in ctx.command.params:
        typed = ctx.get_parameter_source(option.name or "") is click.ParameterSource.COMMANDLINE
        if typed and option.expose_value:
            raise click.UsageError(f"put {option.opts[-1]} after `{ctx.invoked_subcommand}`.")


accept_config(main)
