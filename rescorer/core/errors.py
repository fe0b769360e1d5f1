"""The one exception that bad input raises."""

from os import PathLike


class RescoreError(Exception):
    """Input that cannot give a right result. Its text is one line: place, cause and remedy.

    >>> print(RescoreError("the lattice has a cycle", "in.lat", 12))
    in.lat:12: the lattice has a cycle
    """

    def __init__(
        self, problem: str, path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        super().__init__(problem, path, line)
        self.problem, self.path, self.line = problem, path, line

    def within(self, path: str | PathLike[str] | None) -> RescoreError:
        """This error, placed in `path` unless it has a place. Algorithms know no files."""
        return RescoreError(self.problem, self.path or path, self.line)

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part is not None)
        return f"{place}: {self.problem}" if place else self.problem
