"""One task of a lattice command: its files' lattices, each through the operation and out."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from rescorer.batch.tasks import Result, Task, Worker
from rescorer.core.errors import RescoreError
from rescorer.core.words import Word, bare_word
from rescorer.formats.files import STANDARD_STREAM, PathLike
from rescorer.formats.kaldi.symbols import read_symbols
from rescorer.formats.lattices import SLF, Conventions, Entry, LatticeFormat, entries, output_format
from rescorer.formats.utterances import Utterance
from rescorer.lattice.graph import Lattice
from rescorer.pipeline.operations import Operation, Outcome, Wanted
from rescorer.pipeline.products import Destination, Sink
from rescorer.pipeline.weighting import Weighting
lazy from rescorer.core.threads import thread_pool
lazy from rescorer.formats.lm.reader import read_lm
lazy from rescorer.lattice.expansion import unknown_words

UNKNOWN_TO_LM = "unknown to the LM"

type _Item = tuple[Utterance, Entry, Utterance]  # A file, an entry of it, and that entry's audio.


@dataclass
class _Tally:
    """What a task has done so far. It `is_whole` while its output lacks no lattice."""

    transcripts: dict[str, Sequence[Word]] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    errors: list[str] = field(default_factory=list)
    size: int = 0
    is_whole: bool = True


@dataclass(frozen=True)
class Job:
    """A lattice that fails does not stop those after it, unless its end cannot even be found."""

    operation: Operation
    weighting: Weighting
    words: PathLike | None
    wanted: Wanted
    destination: Destination

    def prepared(self) -> Worker:
        for model in self.weighting.models:
            read_lm(model)
        if self.words is not None:
            read_symbols(self.words)
        self.operation.prepare()
        return self.run

    def run(self, task: Task[Sequence[Utterance]]) -> Result:
        """A file of many lattices is spread over the threads that the task has, if that pays."""
        items, tally = self._items(task.item), _Tally()
        if (first := next(items, None)) is None:
            return Result(size=0)
        file, entry, _ = first
        is_one = entry.alone and len(task.item) == 1
        path = self._shared_output(task, file, entry.format)
        kind = output_format(path or self.destination.out, entry.format) if path else None
        items = chain([first], items)
        del first, entry
        with (
            self.destination.opened(path) as sink,
            thread_pool() if self.operation.is_slow and not is_one else nullcontext(map) as spread,
        ):
            for item, outcome in spread(lambda item: (item, self._outcome(item)), items):
                self._take(item, outcome, tally, sink, kind, is_one)
            remarks = sink.finish(tally.is_whole)
        error = "\n".join(tally.errors) or None
        return Result(tally.transcripts, tally.counts, sink.text, error, tally.size, remarks)

    @property
    def _conventions(self) -> Conventions:
        require_lm = self.operation.needs_scores and self.weighting.lm is None
        return Conventions(self.words, require_lm, self.operation.calibrate)

    def _items(self, files: Sequence[Utterance]) -> Iterator[_Item]:
        for file in files:
            for entry in entries(file.name, file.lattice or "", self._conventions):
                if isinstance(entry.lattice, RescoreError):
                    yield file, entry, file
                else:
                    yield (
                        file,
                        entry,
                        self.operation.utterance(entry.lattice.name, file, entry.alone),
                    )

    def _shared_output(
        self, task: Task[Sequence[Utterance]], file: Utterance, own: LatticeFormat
    ) -> Path | None:
        """The file that takes all of the task's products, if one does."""
        if not self.destination.is_folder:
            return task.output
        return (
            self.destination.archive(file)
            if own.is_archive and self.operation.makes_lattices
            else None
        )

    def _outcome(self, item: _Item) -> Outcome:
        """In an archive, a lattice on which the operation fails goes on as it came."""
        _, (original, kind, _), utterance = item
        if isinstance(lattice := original, RescoreError):
            return Outcome(None, None, error=str(lattice))
        try:
            unknown = (
                unknown_words(lattice, read_lm(self.weighting.lm)) if self.weighting.lm else None
            )
            lattice = self.operation.restore(lattice)
            lattice = self.weighting.apply(lattice)
            outcome = self.operation(lattice, self.wanted, utterance)
        except RescoreError as fault:
            is_kept = kind.is_archive and self.wanted.product and self.operation.makes_lattices
            product = original if is_kept and isinstance(original, Lattice) else None
            return Outcome(product, self.operation.fallback(lattice), error=_line(fault, item))
        if unknown is None:
            return outcome
        return outcome._replace(counts={**outcome.counts, UNKNOWN_TO_LM: len(unknown)})

    def _take(
        self,
        item: _Item,
        outcome: Outcome,
        tally: _Tally,
        sink: Sink,
        kind: LatticeFormat | None,
        is_one: bool,
    ) -> None:
        error, name = outcome.error, _name(item)
        if outcome.words is not None:
            timed = self.wanted.confidences
            tally.transcripts[name] = (
                outcome.words if timed else [bare_word(w.text) for w in outcome.words]
            )
        try:
            if outcome.product is not None:
                self._write(item, outcome.product, sink, kind, is_one)
        except RescoreError as fault:
            error, tally.is_whole = error or _line(fault, item), False
        if outcome.counts:
            tally.counts.update(outcome.counts)
        if error:
            tally.errors.append(error)
        tally.is_whole &= outcome.product is not None
        tally.size += 1

    def _write(
        self,
        item: _Item,
        product: Lattice | str,
        sink: Sink,
        kind: LatticeFormat | None,
        is_one: bool,
    ) -> None:
        (file, entry, _), path = item, sink.path
        if path is None and self.destination.is_folder:
            path, is_one = self.destination.member(file, _name(item)), True
        elif not is_one:
            self.destination.check_gathering(kind or SLF)
        kind = kind or (output_format(path, entry.format) if path else SLF)
        is_file = is_one and path is not None and os.fspath(path) != STANDARD_STREAM
        if isinstance(product, Lattice) and is_file and kind is SLF:
            self.destination.write(path or "", product)
            return
        data = product if isinstance(product, str) else kind.format(product, self._conventions)
        if is_file:
            self.destination.write(path or "", data)
        else:
            sink.add(data)


def _name(item: _Item) -> str:
    file, (lattice, _, _), _ = item
    return lattice.name if isinstance(lattice, Lattice) else file.name


def _line(fault: RescoreError, item: _Item) -> str:
    which = "" if _name(item) == item[0].name else f"{_name(item)}: "
    return f"{which}{fault.within(item[0].lattice)}"
