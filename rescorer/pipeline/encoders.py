"""Which encoder a job uses, and where its weights come from."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path

from rescorer.core.errors import RescoreError
from rescorer.features.encoded import EncoderId
from rescorer.features.recording import CEPSTRAL_STREAMS, Stream
from rescorer.features.whisper import WhisperEncoder
from rescorer.formats.checkpoints import read_encoder
from rescorer.formats.files import PathLike
from rescorer.formats.hub import PINNED, REPOSITORY, Unreachable, encoder_folder, resolve_revision
from rescorer.rescoring.model import Model

DEFAULT = "openai/whisper-base"
NONE = "none"


def chosen_encoder(choice: PathLike | None) -> PathLike | None:
    """What `--encoder` comes to: None for cepstra. The default gives way if it cannot be had."""
    if choice is not None:
        return None if os.fspath(choice).lower() == NONE else choice
    try:
        encoder_folder(DEFAULT, PINNED[DEFAULT])
    except Unreachable as error:
        logging.getLogger("rescorer").warning(
            "Using cepstra, which leave more errors: %s; --encoder DIR supplies it.", error
        )
        return None
    return DEFAULT


def settled_encoder(model: Model | PathLike | None, choice: PathLike | None) -> str | None:
    """An `--encoder` that leads every worker of a batch to the same packaged model."""
    choice = choice if model else chosen_encoder(choice) or NONE
    return None if choice is None else os.fspath(choice)


def open_encoder(
    choice: PathLike, like: EncoderId | None = None
) -> tuple[WhisperEncoder, EncoderId]:
    """Load a folder or a hub repository; with `like`, at its revision, depth and pruning."""
    name, (layers, units) = (
        os.fspath(choice),
        (like.layers, like.constant_units) if like else (None, ()),
    )
    if Path(name).is_dir() and not (like and like.revision and like.name == name):
        name, revision, folder = os.fspath(Path(name).absolute()), None, Path(name)
    elif REPOSITORY.fullmatch(name):
        revision = (like and like.name == name and like.revision) or resolve_revision(name)
        folder = encoder_folder(name, revision)
    else:
        problem = f"there is no such encoder; give a folder, a name such as {DEFAULT}, or {NONE}"
        raise RescoreError(problem, name)
    encoder = read_encoder(folder, layers, units)
    return encoder, EncoderId(name, revision, encoder.layers, encoder.digest, units)


def streams_of(model: Model, choice: PathLike | None) -> Mapping[str, Stream]:
    """The streams that a model's scorers read. A model of cepstra has no use for `choice`."""
    if model.encoder is None:
        return CEPSTRAL_STREAMS
    return model.encoder.streams_from(_required_encoder(model.encoder.source, choice))


def _required_encoder(needed: EncoderId, choice: PathLike | None) -> WhisperEncoder:
    """The very encoder that a model was trained on: from `choice`, or from where it was then."""
    at = f" at revision {needed.revision}" if needed.revision else ""
    remedy = f"the model needs {needed.name}{at}: give a folder that holds it as --encoder DIR"
    if choice is not None and chosen_encoder(choice) is None:
        raise RescoreError(f"--encoder {NONE} is for models of cepstra; {remedy}")
    try:
        encoder, found = open_encoder(choice or needed.name, needed)
    except RescoreError as error:
        raise RescoreError(f"{error.problem.partition(';')[0]}; {remedy}", error.path) from None
    if found.digest != needed.digest:
        raise RescoreError(f"holds other weights than the model's; {remedy}", found.name)
    return encoder
