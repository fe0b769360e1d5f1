"""Reading and writing whole files: gzip, standard streams, size limits and atomic replacement."""

import gzip
import io
import os
import sys
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rescorer.core.errors import RescoreError

type PathLike = str | os.PathLike[str]

STANDARD_STREAM = "-"
MAX_BYTES = 4 << 30
_GZIP_MAGIC = b"\x1f\x8b"
_BLOCK = 1 << 20


def read_bytes(path: PathLike, limit: int = MAX_BYTES) -> bytes:
    """Return a file's content, gunzipped if it is gzip data. `-` is standard input."""
    too_large = RescoreError(f"holds more than the limit of {limit:,} bytes; split it", path)
    try:
        if os.fspath(path) == STANDARD_STREAM:
            data = sys.stdin.buffer.read(limit + 1)
        elif Path(path).stat().st_size > limit:
            raise too_large
        else:
            data = Path(path).read_bytes()
        if data.startswith(_GZIP_MAGIC):
            stream, plain = gzip.GzipFile(fileobj=io.BytesIO(data)), io.BytesIO()
            while plain.tell() <= limit and (block := stream.read(_BLOCK)):
                plain.write(block)
            data = plain.getvalue()
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise RescoreError(f"damaged gzip data ({error}); copy the file again", path) from None
    except OSError as error:
        raise RescoreError(f"cannot be read: {error.strerror}", path) from None
    if len(data) > limit:
        raise too_large
    return data


def read_text(path: PathLike) -> str:
    """Return a UTF-8 file's text, without its byte-order mark."""
    data = read_bytes(path)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise RescoreError("is not UTF-8 text; save it as UTF-8", path, line) from None


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a stream whose content replaces `path` only once it is whole. `-` is standard output."""
    if os.fspath(path) == STANDARD_STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # A device or a pipe must stay what it is.
            with target.open("wb") as stream:
                yield stream
            return
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as stream:
                yield stream
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise RescoreError(f"cannot be written: {error.strerror}", path) from None


def write_file(path: PathLike, content: str | bytes) -> None:
    """Write a file atomically, text as UTF-8, and gzipped if its name ends in `.gz`."""
    data = content.encode() if isinstance(content, str) else content
    if os.fspath(path).lower().endswith(".gz"):
        data = gzip.compress(data, compresslevel=1, mtime=0)
    with replacing(path) as stream:
        stream.write(data)
