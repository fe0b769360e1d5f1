"""Reading and writing whole files: gzip, standard streams, size limits and atomic replacement."""

import io
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache, wraps
from pathlib import Path
from typing import Any, BinaryIO, cast
lazy import gzip
lazy import shutil

lazy from isal import igzip
lazy from isal.igzip_lib import IsalError

from rescorer.core.errors import RescoreError
from rescorer.formats.encodings import decode
from rescorer.formats.ledger import PathLike as PathLike
from rescorer.formats.ledger import file_status, note_input, note_output

STANDARD_STREAM = "-"
MAX_BYTES = 4 << 30
#: Text shrinks about tenfold under gzip. What has shrunk by more than this must be small.
MAX_EXPANSION = 100
_SMALL = 16 << 20
_GZIP_MAGIC = b"\x1f\x8b"
_HEAD, _BLOCK = 1 << 16, 1 << 20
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
            with io.FileIO(os.fspath(path)) as stream:
                yield stream
    except OSError as error:
        raise RescoreError(f"cannot be read: {error.strerror}", path) from None
    except UnicodeEncodeError:
        raise RescoreError(
            "has a name that the locale cannot spell; set PYTHONUTF8=1", path
        ) from None
    except MemoryError:
        raise RescoreError("does not fit in memory; split it", path) from None


class _Stored(io.RawIOBase):
    """A stream whose `opening` has been looked at, and the `count` of its bytes that were read."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.opening, self.count = stream, stream.read(len(_GZIP_MAGIC)), 0

    def read(self, size: int = -1) -> bytes:
        block = self.opening[self.count :][:size] or self._stream.read(size)
        self.count += len(block)
        return block

    def readinto(self, buffer: Any) -> int:
        block = self.read(len(buffer))
        buffer[: len(block)] = block
        return len(block)


class Content:
    """A file's bytes, gunzipped if they are gzip data, of which `data` holds those read so far.

    `limit` is the most that `data` may hold.
    """

    def __init__(self, stream: BinaryIO, path: PathLike, limit: int = MAX_BYTES) -> None:
        self.path, self.data, self.dropped, self.is_ended = path, b"", 0, False
        self._stream, self._limit, self._stored = stream, limit, _Stored(stream)
        self.is_gzipped = self._stored.opening == _GZIP_MAGIC
        self._source = igzip.open(self._stored) if self.is_gzipped else self._stored
        if 0 < self.plain_size <= _BLOCK and stream.tell() <= len(_GZIP_MAGIC):
            self.whole()
        self._read(_HEAD)

    def extend(self, used: int = 0) -> bool:
        """Drop the first `used` bytes, and read as many again as remain. False at the end."""
        self.data, self.dropped = self.data[used:], self.dropped + used
        size = len(self.data)
        self._read(max(size, _BLOCK))
        return len(self.data) > size

    def whole(self) -> bytes:
        """Read to the end, and return `data`."""
        if not self.is_ended and (size := self.plain_size):
            self._check(size)
            self._stream.seek(0)
            self.data, self.is_ended = self._stream.read(), True
        self._read(self._limit + 1)
        return self.data

    @cached_property
    def plain_size(self) -> int:
        """The size of a file that can be read again, as it is stored. Else 0."""
        if self.is_gzipped or os.fspath(self.path) == STANDARD_STREAM:
            return 0
        status = os.fstat(self._stream.fileno())
        return status.st_size if stat.S_ISREG(status.st_mode) else 0

    def _read(self, count: int) -> None:
        if self.is_ended:
            return
        held = io.BytesIO()
        stop = held.write(self.data) + count
        try:
            while held.tell() < stop and not self.is_ended:
                self.is_ended = not held.write(self._source.read(min(stop - held.tell(), _BLOCK)))
                self._check(held.tell())
        except (EOFError, IsalError, gzip.BadGzipFile) as error:  # type: ignore[misc]
            problem = f"damaged gzip data ({error}); copy the file again"
            raise RescoreError(problem, self.path) from None
        self.data = held.getvalue()

    def _check(self, size: int) -> None:
        if size > self._limit:
            problem = f"holds more than the limit of {self._limit:,} bytes; split it"
            raise RescoreError(problem, self.path)
        if self.is_gzipped and size > max(MAX_EXPANSION * self._stored.count, _SMALL):
            problem = f"expands past the limit of {MAX_EXPANSION} times its size"
            raise RescoreError(f"{problem}; if it is sound, gunzip it", self.path)


def read_bytes(path: PathLike, limit: int = MAX_BYTES) -> bytes:
    """Return a file's content, gunzipped if it is gzip data. `-` is standard input."""
    with reading(path) as stream:
        return Content(stream, path, limit).whole()


def read_text(path: PathLike) -> str:
    """Return a file's text, without its byte-order mark."""
    return decode(read_bytes(path))


def remembering[Value](read: Callable[[PathLike], Value]) -> Callable[[PathLike], Value]:
    """Keep a reader's last results while their files stay the same, so that any task may ask."""
    remembered = lru_cache(maxsize=2)(lambda path, _: read(path))

    @wraps(read)
    def read_once(path: PathLike) -> Value:
        note_input(path)  # A remembered file is not opened again.
        status = file_status(path)
        version = status and (status.st_ino, status.st_size, status.st_mtime_ns)
        return remembered(os.fspath(path), version)

    return read_once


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
    partial = target.with_name(f".{os.urandom(16).hex()}.partial")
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


@contextmanager
def writing(path: PathLike) -> Iterator[BinaryIO]:
    """As `replacing`, but gzip what is written if the name ends in `.gz`."""
    with replacing(path) as stream:
        if os.fspath(path).lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=1, fileobj=stream, mtime=0) as packing:
                yield cast(BinaryIO, packing)
        else:
            yield stream


def write_file(path: PathLike, content: str | bytes) -> None:
    """Write a file atomically, text as UTF-8, and gzipped if its name ends in `.gz`."""
    with writing(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


def ending_of(path: PathLike) -> str:
    """A file's ending in small letters, without `.gz`."""
    return os.path.splitext(os.fspath(path).lower().removesuffix(".gz"))[1]  # noqa: PTH122
