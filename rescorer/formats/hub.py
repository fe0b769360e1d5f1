"""An encoder's weights from the Hugging Face hub: only the tensors in use, and only once."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
lazy import huggingface_hub as hub
lazy from huggingface_hub import constants
lazy from huggingface_hub.utils import WeakFileLock, build_hf_headers, httpx, tqdm
lazy from safetensors.numpy import save

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.formats.checkpoints import (
    CONFIG,
    DEPTH,
    WEIGHTS,
    encoder_keys,
    read_config,
    usual_layers,
)
from rescorer.formats.files import write_file

PINNED = frozendict({
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
})  # fmt: skip
"""Any other repository is taken at its newest commit, which the trained model then records."""
REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
COMMIT = re.compile(r"[0-9a-f]{40}")

_ANSWER_SECONDS = 4
_TYPES = {"F32": "<f4", "F16": "<f2"}


class Unreachable(RescoreError):
    """The weights are not cached, and the hub does not give them."""


def resolve_revision(repository: str) -> str:
    """The commit to use: the pinned one, else the newest, else the last one that was cached."""
    if repository in PINNED:
        return PINNED[repository]
    try:
        with _requests(repository):
            return str(_ask(repository, None).commit_hash)
    except Unreachable:
        cached = hub.try_to_load_from_cache(repository, WEIGHTS)
        files = (
            [Path(cached)] if isinstance(cached, str) else _assets(repository).glob(f"*/{WEIGHTS}")
        )
        if newest := max(files, key=lambda file: file.stat().st_mtime, default=None):
            return newest.parent.name
        raise


def encoder_folder(repository: str, revision: str) -> Path:
    """A folder for `read_encoder`: our part of the repository, or the hub's cached snapshot.

    Of several processes that need the part at once, one downloads it and the others wait.
    """
    folder = _assets(repository) / revision
    cache = Path(constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}", "snapshots")
    for whole in (folder, cache / revision):
        if (whole / WEIGHTS).exists() and (whole / CONFIG).exists():
            return whole
    with _requests(repository):
        size = _ask(repository, revision).size
        folder.mkdir(parents=True, exist_ok=True)
        with WeakFileLock(folder / ".lock"):
            if not (folder / WEIGHTS).exists():
                _download(repository, revision, size or 0, folder)
    return folder


def _assets(repository: str) -> Path:
    """In the hub's cache for what libraries derive from its files. Only a download makes it."""
    return Path(constants.HF_ASSETS_CACHE, "rescorer", repository, f"depth-{DEPTH}")


def _ask(repository: str, revision: str | None) -> hub.HfFileMetadata:
    """One request with no retries, so that having no network shows within seconds."""
    url = hub.hf_hub_url(repository, WEIGHTS, revision=revision)
    return hub.get_hf_file_metadata(url, timeout=_ANSWER_SECONDS)


@contextmanager
def _requests(repository: str) -> Iterator[None]:
    try:
        yield
    except (httpx.HTTPError, OSError, ValueError, hub.errors.SafetensorsParsingError) as error:
        reason = "HF_HUB_OFFLINE is set" if hub.is_offline_mode() else str(error).partition("\n")[0]
        raise Unreachable(f"{repository} cannot be downloaded ({reason})") from None


def _download(repository: str, revision: str, size: int, folder: Path) -> None:
    config = hub.hf_hub_download(repository, CONFIG, revision=revision)
    layers = usual_layers(read_config(config))
    stored = hub.parse_safetensors_file_metadata(repository, WEIGHTS, revision=revision).tensors
    wanted = {key: stored[key] for key in encoder_keys(stored, layers).values()}
    if not wanted or any(tensor.dtype not in _TYPES for tensor in wanted.values()):
        raise RescoreError(f"{repository} has no Whisper encoder in float32 or float16")
    header = size - max(tensor.data_offsets[1] for tensor in stored.values())
    url = hub.hf_hub_url(repository, WEIGHTS, revision=revision)
    write_file(folder / CONFIG, Path(config).read_bytes())
    write_file(folder / WEIGHTS, save(_tensors(url, header, wanted, repository)))


def _tensors(
    url: str, header: int, wanted: Mapping[str, hub.utils.TensorInfo], title: str
) -> dict[str, Floats]:
    """Fetch each run of adjacent tensors with one range request."""
    starts, stops = (
        set(edge) for edge in zip(*(t.data_offsets for t in wanted.values()), strict=True)
    )
    runs, tensors = list(zip(sorted(starts - stops), sorted(stops - starts), strict=True)), {}
    total = sum(stop - start for start, stop in runs)
    with tqdm(total=total, desc=title, unit="B", unit_scale=True) as bar:
        for start, stop in runs:
            data = bytearray()
            headers = build_hf_headers() | {"Range": f"bytes={header + start}-{header + stop - 1}"}
            with hub.get_session().stream(
                "GET", url, headers=headers, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT
            ) as response:
                if response.raise_for_status().status_code != httpx.codes.PARTIAL_CONTENT:
                    raise OSError("the server does not send parts of files")
                for block in response.iter_bytes():
                    data += block
                    bar.update(len(block))
            for key, tensor in wanted.items():
                if start <= tensor.data_offsets[0] < stop:
                    place = tensor.parameter_count, tensor.data_offsets[0] - start
                    tensors[key] = np.frombuffer(data, _TYPES[tensor.dtype], *place).reshape(
                        tensor.shape
                    )
    return tensors
