"""NIST SPHERE: a text header of any length, and then plain samples.

libsndfile reads only a header's first 1,024 bytes, and ignores its count of samples. So the header
is read here, and libsndfile is shown the samples alone.
"""

import io
import os
import re
from dataclasses import dataclass
from typing import Any, BinaryIO

from rescorer.core.errors import RescoreError

MAGIC = b"NIST_1A"

_MAX_HEADER_BYTES = 1 << 20
_SIZE = re.compile(rb"NIST_1A\s+(\d{1,9})\s")
_FIELD = re.compile(r"^(\w+)[ \t]+-(?:[ir]|s\d+)[ \t]+(\S+)", re.MULTILINE)
_SUBTYPES = {
    **{
        ("pcm", width): name
        for width, name in enumerate(("PCM_S8", "PCM_16", "PCM_24", "PCM_32"), 1)
    },
    **{(coding, 1): "ULAW" for coding in ("ulaw", "mu-law")},
    ("alaw", 1): "ALAW",
}
_DAMAGED = "has a damaged SPHERE header; copy the recording again"


@dataclass(frozen=True)
class Sphere:
    """A file's `samples`, and their `layout` in soundfile's terms."""

    samples: io.RawIOBase
    layout: dict[str, Any]
    is_truncated: bool


def open_sphere(stream: BinaryIO) -> Sphere:
    """Read the header of a file that starts with `MAGIC`."""
    start, fields = _header(stream)
    coding = fields.get("sample_coding", "pcm").lower()
    order = fields.get("sample_byte_format", "01")
    if "shorten" in coding or "shortpack" in coding + order:
        raise RescoreError("is compressed SPHERE; convert it with `sph2pipe -f wav`")
    try:
        rate, channels = round(float(fields["sample_rate"])), int(fields.get("channel_count", 1))
        width = int(fields.get("sample_n_bytes", 2 if coding == "pcm" else 1))
        promised = int(fields.get("sample_count", 0)) * channels * width
    except KeyError, ValueError, OverflowError:
        raise RescoreError(_DAMAGED) from None
    if not (0 < rate < 1 << 31 and 0 < channels <= 1024 and promised >= 0):
        raise RescoreError(_DAMAGED)
    if (coding, width) not in _SUBTYPES:
        raise RescoreError(f"holds {width}-byte {coding!r} samples; convert it to WAV")
    present = stream.seek(0, os.SEEK_END) - start
    if promised == present * channels:  # Some corpora count the samples of all channels.
        promised = present
    layout = {
        "format": "RAW",
        "subtype": _SUBTYPES[coding, width],
        "endian": "FILE" if width == 1 else "LITTLE" if order.startswith("0") else "BIG",
        "channels": channels,
        "samplerate": rate,
    }
    samples = _Part(stream, start, min(promised, present) or present)
    return Sphere(samples, layout, promised > present)


def _header(stream: BinaryIO) -> tuple[int, dict[str, str]]:
    """Return the header's length and its fields."""
    stream.seek(0)
    size = _SIZE.match(stream.read(32))
    length = int(size[1]) if size else 0
    stream.seek(0)
    data = stream.read(min(length, _MAX_HEADER_BYTES))
    text, end, _ = data.decode("ascii", "replace").partition("\nend_head")
    if not end or len(data) < length:
        raise RescoreError(_DAMAGED)
    return length, dict(_FIELD.findall(text))


class _Part(io.RawIOBase):
    """`size` bytes of a stream, from `start` on, as a file of their own."""

    def __init__(self, stream: BinaryIO, start: int, size: int) -> None:
        self._stream, self._start, self._size, self._at = stream, start, size, 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        self._stream.seek(self._start + self._at)
        data = self._stream.read(max(min(len(buffer), self._size - self._at), 0))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)
