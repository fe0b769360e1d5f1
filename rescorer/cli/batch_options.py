"""The options of commands that run a batch, and the line that closes one."""

import functools
import re
from collections.abc import Callable
from typing import Any

import click

lazy from rescorer.batch.tasks import Batch, Summary

MAX_JOBS = 1024


class Shard(click.ParamType):
    """`I/N`, as the pair (I, N)."""

    name = "I/N"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        numbers = re.fullmatch(r"(\d{1,9})/(\d{1,9})", value)
        if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
            self.fail(f"{value} is not I/N with I from 1 to N, such as 1/4.", param, ctx)
        return int(numbers[1]), int(numbers[2])


def batch_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options, and hand them to the command as one argument, `batch`."""

    @click.option(
        "-j",
        "--jobs",
        type=click.IntRange(1, MAX_JOBS),
        metavar="N",
        help="Worker processes. [default: one for each core]",
    )
    @click.option("--shard", type=Shard(), help="Do only part I of N, counting from 1.")
    @click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    @click.option(
        "--resume/--no-resume",
        default=True,
        help="Keep what an interrupted run finished with the same settings. [default: resume]",
    )
    @functools.wraps(command)
    def with_batch(
        jobs: int | None,
        shard: tuple[int, int] | None,
        scheduler: str | None,
        resume: bool,
        **others: Any,
    ) -> Any:
        batch = Batch(jobs, shard or (1, 1), scheduler, resume, verbose=True)
        return command(batch=batch, **others)

    return with_batch


def close_batch(summary: Summary, verb: str, *details: str) -> None:
    """Print a line such as "Rescored 130 utterances in 2.1 s", and exit with 1 after a failure.

    A lone task prints nothing, unless it has succeeded and there are details.
    """
    failed = len(summary.failures)
    if summary.tasks != 1 or (details and not failed):
        count = (
            f"{summary.tasks - failed:,} of {summary.tasks:,}" if failed else f"{summary.tasks:,}"
        )
        parts = [
            f"{verb} {count} utterance{'s' * (summary.tasks != 1)} in {summary.seconds:.1f} s",
            *([f"{summary.resumed:,} kept from an earlier run"] if summary.resumed else []),
            *details,
            *([f"{failed:,} failed"] if failed else []),
        ]
        click.echo("; ".join(parts) + ".", err=True)
    for remark in summary.remarks:
        click.echo(f"{remark}.", err=True)
    if failed:
        raise click.exceptions.Exit(1)
