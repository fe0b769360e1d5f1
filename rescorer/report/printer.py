"""Tables with aligned columns, as Markdown or as plain text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

lazy import wcwidth

type Cell = str | int | float


@dataclass(frozen=True)
class Table:
    """Rows of results. Each row's first cell names it; floats show with `decimals` places.

    A table with a `chart` is also drawn: as a line for each row across the columns, or as bars.
    """

    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    decimals: int = 1
    chart: Literal["lines", "bars"] | None = None
    unit: str = "Error, %"

    def markdown(self) -> str:
        """Return the title and the table, with aligned columns."""
        lines = [list(self.header), *([*map(self._text, row)] for row in self.rows)]
        lines = _aligned(lines, [k == 0 for k in range(len(self.header))], least=3)
        first, *others = map(width, lines[0])
        lines.insert(1, ["-" * first, *("-" * (size - 1) + ":" for size in others)])
        return f"## {self.title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)

    def _text(self, cell: Cell) -> str:
        if isinstance(cell, float):
            return f"{cell:.{self.decimals}f}" if cell == cell else ""
        return str(cell).replace("|", r"\|")


def plain_table(header: Sequence[str], rows: Sequence[Iterable[Cell]]) -> str:
    """Return indented columns: those of text to the left, and those of numbers to the right."""
    lines = [header, *([*map(cell_text, row)] for row in rows)]
    to_left = [isinstance(cell, str) for cell in rows[0]]
    return "".join(f"  {'  '.join(line)}\n" for line in _aligned(lines, to_left))


def cell_text(value: Cell) -> str:
    """Return a cell's text for people."""
    if isinstance(value, str):
        return value
    return f"{value:.1f}" if isinstance(value, float) else f"{value:,}"


def width(text: str) -> int:
    """The columns that a terminal gives a text: two for a wide character, none for an accent."""
    return len(text) if text.isascii() else wcwidth.width(text)


def padded(text: str, columns: int, to_left: bool = True) -> str:
    spaces = " " * (columns - width(text))
    return text + spaces if to_left else spaces + text


def _aligned(
    lines: Sequence[Sequence[str]], to_left: Sequence[bool], least: int = 0
) -> list[list[str]]:
    widths = [max(least, *map(width, column)) for column in zip(*lines, strict=True)]
    return [[*map(padded, line, widths, to_left, strict=True)] for line in lines]
