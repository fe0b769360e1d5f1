"""Where the lattices, tables and pictures that an operation makes are written."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO
lazy from tempfile import SpooledTemporaryFile

from rescorer.batch.outputs import beside_earlier, kept_earlier, output_in
from rescorer.core.errors import RescoreError
from rescorer.formats.files import STANDARD_STREAM, PathLike, ending_of, write_file, writing
from rescorer.formats.folders import note_product
from rescorer.formats.lattices import LatticeFormat, output_format
from rescorer.formats.names import JSON_ENDINGS
from rescorer.formats.utterances import Utterance
from rescorer.lattice.graph import Lattice
from rescorer.pipeline.operations import Operation
lazy from rescorer.formats.slf.writer import write_lattice

_IN_MEMORY = 1 << 22


@dataclass(frozen=True)
class Destination:
    """`--out`, for inputs in the folders `searched`. They are one file if it `is_sole`."""

    operation: Operation
    out: PathLike | None
    is_folder: bool
    searched: tuple[Path, ...]
    is_sole: bool

    def output(self, file: Utterance) -> Path | None:
        """The output of a file that holds one utterance, unless many files' are gathered."""
        if self.out is None or not self.is_folder:
            return Path(self.out) if self.out is not None and self.is_sole else None
        own = ending_of(file.lattice or "")
        is_kept = self.operation.makes_lattices and own in JSON_ENDINGS
        return output_in(Path(self.out), file.name, own if is_kept else self.operation.endings[0])

    def archive(self, file: Utterance) -> Path:
        """An archive keeps its name in the folder. What a script points to becomes an archive."""
        assert file.lattice is not None
        is_new = ending_of(file.lattice) == ".scp" or os.fspath(file.lattice) == STANDARD_STREAM
        name, ending = (file.name, ".ark") if is_new else (file.lattice.name, "")
        return output_in(Path(self.out or ""), name, ending)

    def member(self, file: Utterance, name: str) -> Path:
        """Each of a file's lattices gets a file of its own in the folder."""
        if name == file.name and (output := self.output(file)):
            return output
        folder = Path(self.out or "")
        folder = folder if self.is_sole else output_in(folder, file.name, "")
        return output_in(folder, name, self.operation.endings[0])

    def check_gathering(self, own: LatticeFormat) -> None:
        """Refuse to put several utterances, read in the format `own`, into one file that cannot."""
        is_list = self.operation.makes_lattices and not output_format(self.out, own).concatenates
        if is_list or not self.operation.concatenates:
            kind = "utterances' N-best lists" if is_list else "pictures"
            raise RescoreError(f"cannot hold several {kind}; give a folder as --out", self.out)

    def write(self, path: PathLike, product: Lattice | bytes | str) -> None:
        """Write a file of one product. A `Lattice` is written as SLF, in blocks."""
        if isinstance(product, Lattice):
            write_lattice(path, product)
        else:
            write_file(path, self.operation.heading.encode() + _encoded(product))
        self.noted(path, path)

    def noted(self, path: PathLike, written: PathLike) -> tuple[str, ...]:
        """Note a written file. Returns a remark if it has gone beside the one that was meant."""
        if self.operation.makes_lattices and os.fspath(path) != STANDARD_STREAM:
            for folder in self.searched:
                note_product(folder, written)
        return kept_earlier(path, written)

    @contextmanager
    def opened(self, path: PathLike | None) -> Iterator[Sink]:
        with ExitStack() as stack:
            yield Sink(self, path, stack)


class Sink:
    """Takes products in order. Only at the end is it known whether they are all there.

    Standard output gets them at once. Without a path, they are kept as `text`.
    """

    def __init__(self, destination: Destination, path: PathLike | None, stack: ExitStack) -> None:
        self._destination, self.path, self._stack = destination, path, stack
        self._is_piped = path is not None and os.fspath(path) == STANDARD_STREAM
        self._stream: IO[bytes] | None = None
        self._texts: list[str] = []

    @property
    def text(self) -> str:
        return "".join(self._texts)

    def add(self, product: bytes | str) -> None:
        if self.path is None:
            self._texts.append(_encoded(product).decode(errors="replace"))
            return
        if self._stream is None:
            opening = writing(self.path) if self._is_piped else SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
            self._stream = self._stack.enter_context(opening)
            self._stream.write(self._destination.operation.heading.encode())
        self._stream.write(_encoded(product))

    def finish(self, is_whole: bool) -> tuple[str, ...]:
        """Write the file, if there is anything for it. Returns what `Destination.noted` does."""
        if self.path is None or self._stream is None or self._is_piped:
            return ()
        self._stream.seek(0)
        with writing(written := self.path if is_whole else beside_earlier(self.path)) as stream:
            shutil.copyfileobj(self._stream, stream)
        return self._destination.noted(self.path, written)


def _encoded(product: bytes | str) -> bytes:
    return product.encode() if isinstance(product, str) else product
