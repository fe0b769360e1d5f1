"""What `train` and `tune` share: a list of scorers, progress by stage, and what was skipped."""

import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import count

import click
lazy from tqdm import tqdm

_MOST_NAMED = 10


def _names(_: click.Context, __: click.Parameter, text: str | None) -> list[str] | None:
    if text is None:
        return None
    return [name for name in text.lower().replace(",", " ").split() if name != "none"]


scorers_option = partial(click.option, "--scorers", metavar="LIST|none", callback=_names)
model_out = partial(
    click.option,
    "--out",
    required=True,
    type=click.Path(),
    metavar="MODEL",
    help="The model file to write.",
)


@contextmanager
def stages(verb: str, total: int) -> Iterator[Callable[[str], None]]:
    """Give a function that names each new stage on a progress bar, if there is a terminal."""
    if not sys.stderr.isatty():
        yield lambda stage: None
        return
    begun, over = count(), threading.Event()
    with tqdm(total=total, bar_format=verb + " {bar:24} {elapsed}  {desc}", leave=False) as bar:

        def announce(stage: str) -> None:
            bar.n = min(next(begun), total - 1)
            bar.set_description_str(stage)

        def tick() -> None:
            """A stage may take minutes, and a clock that stands still looks like a hang."""
            while not over.wait(1):
                bar.refresh()

        (clock := threading.Thread(target=tick)).start()
        try:
            yield announce
        finally:
            over.set()
            clock.join()


def report_skipped(skipped: Mapping[str, str]) -> None:
    """Name the first few utterances that were left out, and count the rest."""
    for name, reason in list(skipped.items())[:_MOST_NAMED]:
        click.echo(f"Skipped {name}: {reason}", err=True)
    if len(skipped) > _MOST_NAMED:
        click.echo(f"Skipped {len(skipped) - _MOST_NAMED:,} more utterances.", err=True)
