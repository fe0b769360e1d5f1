"""Word strings that share their beginnings, and a model that scores them."""

from collections.abc import Collection, Hashable
from typing import Protocol

from rescorer.core.arrays import Floats


class PrefixTree[Item: Hashable = str]:
    """Prefix 0 is empty. Any other is prefix `parents[p]`, which is lower, and then `items[p]`."""

    def __init__(self) -> None:
        self.parents: list[int] = [-1]
        self.items: list[Item | None] = [None]
        self._numbers: dict[tuple[int, Item], int] = {}

    def __len__(self) -> int:
        return len(self.parents)

    def extended(self, prefix: int, item: Item) -> int:
        """The prefix that is one item longer, which is added if it is new."""
        if (number := self._numbers.setdefault((prefix, item), len(self))) == len(self):
            self.parents.append(int(prefix))
            self.items.append(item)
        return number


class CausalModel(Protocol):
    def score(self, tree: PrefixTree, endings: Collection[int]) -> tuple[Floats, Floats]:
        """For each prefix, log P of its last word; and for `endings`, of the sentence's end."""
