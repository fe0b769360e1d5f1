"""Options that several commands share.

Each is `click.option` with its usual arguments filled in: write `@options.model()`, or override
some, as in `@options.model(required=True)`.
"""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path, allow_dash=True)


class Finite(click.FloatRange):
    """A number in a range. `nan` and `inf` are refused."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


class Unbounded(click.ParamType):
    """Any finite number. Unlike `Finite`, it shows no range in the help."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return Finite().convert(value, param, ctx)


lattice = partial(
    click.option,
    "--lattice",
    type=PATH,
    metavar="FILE|DIR",
    help="An SLF lattice, or a folder that is searched for them.",
)
script = partial(
    click.option,
    "-S",
    "--script",
    type=PATH,
    metavar="LIST",
    help="An HTK script file that names the lattices.",
)
audio_script = partial(script, help="An HTK script file or a Kaldi wav.scp that names the audio.")
speakers = partial(
    click.option,
    "--speakers",
    metavar="FILE|PATTERN",
    help="A Kaldi utt2spk file, a mask such as '*-%%%%-*', or a regular expression with a group. "
    "[default: guessed from folders or names]",
)
reference = partial(
    click.option,
    "--ref",
    "reference",
    type=PATH,
    metavar="FILE|DIR",
    help="The reference: MLF, trn, Sphinx or Kaldi text, or a LibriSpeech or TIMIT tree.",
)
dictionary = partial(
    click.option,
    "--dict",
    "dictionary",
    type=PATH,
    metavar="FILE",
    help="An HTK, Sphinx or Kaldi dictionary, or en-us for PocketSphinx's English one.",
)
model = partial(
    click.option,
    "--model",
    type=PATH,
    metavar="FILE",
    help="A model from `rescore train` or `rescore tune`. [default: the packaged English model]",
)
lm = partial(
    click.option,
    "--lm",
    type=PATH,
    metavar="FILE",
    help="Replace the lattice's language model: ARPA, a PocketSphinx binary model, or en-us.",
)
equivalents = partial(
    click.option,
    "-e",
    "--equivalent",
    "equivalents",
    nargs=2,
    multiple=True,
    metavar="A B",
    help="Count the word B as A; ??? as A ignores B. May be repeated.",
)
lm_scale = partial(
    click.option,
    "-s",
    "--lm-scale",
    type=Finite(min=0),
    help="Override the language model's scale.",
)
word_penalty = partial(
    click.option,
    "-p",
    "--word-penalty",
    type=Unbounded(),
    help="Override the log score that each word adds.",
)
acoustic_scale = partial(
    click.option,
    "-a",
    "--acoustic-scale",
    type=Finite(min=0),
    help="Override the acoustic scale.",
)
one_best = partial(
    click.option,
    "-i",
    "--one-best",
    type=PATH,
    metavar="FILE",
    help="Write the best words as .mlf, .trn or .ctm, by the file's ending.",
)


def audio(
    help: str = "An audio file, a folder of them, a list (.scp) or a Kaldi data folder.",
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`--audio`, and `--raw-rate` for its headerless files."""
    where = click.option("--audio", type=PATH, metavar="FILE|DIR", help=help)
    rate = click.option(
        "--raw-rate",
        type=click.IntRange(1, 768_000),
        metavar="HZ",
        help="The sample rate of headerless 16-bit .raw audio.",
    )
    return lambda command: where(rate(command))
