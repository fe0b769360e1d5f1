"""Reading and writing whole files: gzip, standard streams, size limits and atomic replacement."""

import gzip
import io
import os
import re
import sys
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
lazy import shutil

from rescorer.core.errors import RescoreError
from rescorer.formats.encodings import decode
from rescorer.formats.ledger import PathLike as PathLike
from rescorer.formats.ledger import note_input, note_output

STANDARD_STREAM = "-"
MAX_BYTES = 4 << 30
#: Text shrinks about tenfold under gzip. What has shrunk by more than this must be small.
MAX_EXPANSION = 100
_SMALL = 16 << 20
_GZIP_MAGIC = b"\x1f\x8b"
_BLOCK = 1 << 20
_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/(\d{1,9})")
_MOST_LINKS = 8


@contextmanager
def reading(path: PathLike) -> Iterator[BinaryIO]:
    """Open one of the job's inputs. `-` is standard input."""
    is_piped = os.fspath(path) == STANDARD_STREAM
    note_input(0 if is_piped else path)
    try:
        if is_piped:
            yield sys.stdin.buffer
        else:
            with Path(path).open("rb", buffering=0) as stream:
                yield stream
    except OSError as error:
        raise RescoreError(f"cannot be read: {error.strerror}", path) from None
    except UnicodeEncodeError:
        raise RescoreError(
            "has a name that the locale cannot spell; set PYTHONUTF8=1", path
        ) from None
    except MemoryError:
        raise RescoreError("does not fit in memory; split it", path) from None


def read_bytes(path: PathLike, limit: int = MAX_BYTES) -> bytes:
    """Return a file's content, gunzipped if it is gzip data. `-` is standard input."""
    too_large = RescoreError(f"holds more than the limit of {limit:,} bytes; split it", path)
    with reading(path) as stream:
        size = 0 if os.fspath(path) == STANDARD_STREAM else os.fstat(stream.fileno()).st_size
        if size > limit:
            raise too_large
        data = stream.read() if size else _read_past(stream, limit)
        if data.startswith(_GZIP_MAGIC):
            data = _gunzipped(data, limit, path)
    if len(data) > limit:
        raise too_large
    return data


def read_text(path: PathLike) -> str:
    """Return a file's text, without its byte-order mark."""
    return decode(read_bytes(path))


def _read_past(stream: BinaryIO | gzip.GzipFile, limit: int) -> bytes:
    """Read to the end, or to just past a limit."""
    content = io.BytesIO()
    while content.tell() <= limit and (block := stream.read(_BLOCK)):
        content.write(block)
    return content.getvalue()


def _gunzipped(data: bytes, limit: int, path: PathLike) -> bytes:
    credible = max(MAX_EXPANSION * len(data), _SMALL)
    try:
        plain = _read_past(gzip.GzipFile(fileobj=io.BytesIO(data)), min(limit, credible))
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise RescoreError(f"damaged gzip data ({error}); copy the file again", path) from None
    if len(plain) > credible:
        problem = (
            f"expands past the limit of {MAX_EXPANSION} times its size; if it is sound, gunzip it"
        )
        raise RescoreError(problem, path)
    return plain


def descriptor(path: PathLike) -> int | None:
    """Return the open descriptor that an output names, if it names one.

    >>> descriptor("-"), descriptor("/dev/fd/3"), descriptor("out.lat")
    (1, 3, None)
    """
    name = os.fspath(path)
    if name == STANDARD_STREAM:
        return 1
    with suppress(OSError, ValueError):
        for _ in range(_MOST_LINKS):  # /dev/stdout is a link to one of these names.
            if match := _DESCRIPTOR.fullmatch(name):
                return int(match[1])
            name = os.fspath(Path(name).parent / Path(name).readlink())
    return None


def output_name[Name: PathLike | None](path: Name) -> Name | str:
    """Return `-` for any name of standard output, and else the name as it is."""
    return STANDARD_STREAM if path is not None and descriptor(path) == 1 else path


@contextmanager
def replacing(path: PathLike, *, updating: bool = False) -> Iterator[BinaryIO]:
    """Open a stream whose content replaces `path` only once it is whole. `-` is standard output.

    A file that the job reads is refused, unless the job is `updating` it. A replaced file keeps
    its permissions, and where that is allowed its owner.
    """
    target, number = Path(path), descriptor(path)
    try:
        if number == 1:
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif number is not None:
            with os.fdopen(number, "wb", closefd=False) as stream:
                yield stream
        elif target.exists() and not target.is_file():  # A device or a pipe must stay what it is.
            with target.open("wb") as stream:
                yield stream
        else:
            if not updating:
                note_output(path)
            with _replacement(target.resolve()) as stream:
                yield stream
    except OSError as error:
        if number == 1 and isinstance(error, BrokenPipeError):
            raise  # As after `| head`, which is no fault.
        place = "standard output" if number == 1 else path
        raise RescoreError(f"cannot be written: {error.strerror}", place) from None


@contextmanager
def _replacement(target: Path) -> Iterator[BinaryIO]:
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as stream:
            if target.exists():
                _copy_access(target, partial)
            yield stream
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _copy_access(old: Path, new: Path) -> None:
    """Give `new` the mode, access lists, group and owner of `old`, as far as the system can."""
    status = old.stat()
    with suppress(OSError):
        shutil.copystat(old, new)
        new.touch()
    with suppress(OSError, AttributeError):  # Windows has no owners.
        os.chown(new, -1, status.st_gid)
        os.chown(new, status.st_uid, -1)


def write_file(path: PathLike, content: str | bytes) -> None:
    """Write a file atomically, text as UTF-8, and gzipped if its name ends in `.gz`."""
    data = content.encode() if isinstance(content, str) else content
    if os.fspath(path).lower().endswith(".gz"):
        data = gzip.compress(data, compresslevel=1, mtime=0)
    with replacing(path) as stream:
        stream.write(data)
