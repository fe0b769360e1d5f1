"""What an experiment returns: tables, some of which are also charts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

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

    def row(self, name: str) -> list[Cell]:
        """Return the cells of the first row of that name, less the name."""
        return next(list(cells) for first, *cells in self.rows if first == name)

    def markdown(self) -> str:
        """Return the title and the table, with aligned columns."""
        lines = [list(self.header), *([*map(self._text, row)] for row in self.rows)]
        widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
        body = (
            " | ".join(
                [line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:], strict=False)]
            )
            for line in lines
        )
        return f"## {self.title}\n\n" + "".join(f"| {line} |\n" for line in body)

    def _text(self, cell: Cell) -> str:
        if isinstance(cell, float):
            return f"{cell:.{self.decimals}f}" if cell == cell else ""
        return str(cell).replace("|", r"\|")
