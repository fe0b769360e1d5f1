"""Options that several commands share.

Each is `click.option` with its usual arguments filled in: write `@options.model()`, or override
some, as in `@options.model(required=True)`.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from inspect import signature
from pathlib import Path
from typing import Any

import click

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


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


def together(*decorators: Decorator) -> Decorator:
    """Join options into one decorator. The help lists them in this order."""
    return lambda command: reduce(lambda inner, add: add(inner), reversed(decorators), command)


SEVERAL = "--lattice"
"""The option that takes all the files that follow it, as a shell expands `lat.*.gz`."""

# The kinds of option.
file = partial(click.option, type=click.Path(path_type=Path, allow_dash=True), metavar="FILE")
folder = partial(file, metavar="DIR")
file_or_folder = partial(file, metavar="FILE|DIR")
flag = partial(click.option, is_flag=True)
number = partial(click.option, type=Finite(min=0))
count = partial(click.option, type=click.IntRange(1), metavar="N", show_default=True)

script = partial(
    file, "-S", "--script", metavar="LIST", help="An HTK script file that names the lattices."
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
    file_or_folder,
    "--ref",
    "reference",
    help="The reference: MLF, trn, Sphinx or Kaldi text, a manifest, or a folder of label files, "
    "TextGrids or texts.",
)
dictionary = partial(
    file,
    "--dict",
    "dictionary",
    help="An HTK, Sphinx or Kaldi dictionary, or en-us for PocketSphinx's English one.",
)
model = partial(
    file,
    "--model",
    help="A model from `rescore train` or `rescore tune`. [default: the packaged English model]",
)
encoder = partial(
    click.option,
    "--encoder",
    metavar="DIR|none",
    help="A folder that holds the model's speech encoder; none picks the packaged model of "
    "cepstra. [default: from the Hugging Face hub, downloaded once]",
)
lm = partial(
    file,
    "--lm",
    help="Replace the lattice's language model: ARPA, a PocketSphinx binary model, or en-us.",
)
old_lm = partial(
    file,
    "--old-lm",
    metavar="FILE|none",
    help="With --lm on Kaldi's lattices: the decoding graph's model, which alone is replaced.",
)
text = partial(
    file_or_folder,
    "--text",
    help="Learn an n-gram model from these sentences or transcripts, and keep it in the model.",
)
language = together(
    click.option(
        "--neural-lm",
        metavar="NAME|DIR|none",
        help="Add the scores of a causal language model from the Hugging Face hub or a folder.",
    ),
    file(
        "--boost",
        metavar="FILE|none",
        help="Favour these words and phrases: one a line, with an optional weight.",
    ),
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
one_best = partial(
    file,
    "-i",
    "--one-best",
    help="Write the best words as .mlf, .trn, .ctm or Kaldi's text (.txt), by the file's ending.",
)
scales = together(
    number("-s", "--lm-scale", help="Override the language model's scale."),
    number(
        "-p", "--word-penalty", type=Unbounded(), help="Override the log score that each word adds."
    ),
    number("-a", "--acoustic-scale", help="Override the acoustic scale."),
)


def lattice(
    help: str = "Lattices: SLF, Kaldi's archives, .scp or decode folder, Vosk's JSON, or a folder.",
) -> Decorator:
    """`--lattice`, which takes several, and `--words` for Kaldi's."""
    return together(
        file_or_folder(SEVERAL, multiple=True, help=help),
        file(
            "--words", help="Kaldi's words.txt. [default: beside the archive, or as its log says]"
        ),
    )


def audio(
    help: str = "An audio file or folder, a list (.scp), a manifest or a Kaldi data folder.",
) -> Decorator:
    """`--audio`, and `--raw-rate` for its headerless files."""
    return together(
        file_or_folder("--audio", help=help),
        click.option(
            "--raw-rate",
            type=click.IntRange(1, 768_000),
            metavar="HZ",
            help="The sample rate of headerless 16-bit .raw audio.",
        ),
    )


def take[Record](kind: type[Record], settings: dict[str, Any]) -> Record:
    """Build a record from those of a command's arguments that are its fields, and remove them."""
    names = settings.keys() & signature(kind).parameters
    return kind(**{name: settings.pop(name) for name in names})
