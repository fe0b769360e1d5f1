"""Scorers by name: ours, and those that installed packages add."""

lazy from importlib.metadata import entry_points

from rescorer.core.errors import RescoreError
from rescorer.scorers.base import Scorer
from rescorer.scorers.context import ContextScorer
from rescorer.scorers.frame import FrameScorer
from rescorer.scorers.gmm import GmmScorer
from rescorer.scorers.kernel import KernelScorer
from rescorer.scorers.segment import SegmentScorer
from rescorer.scorers.state import StateScorer

PLUGIN_GROUP = "rescorer.scorers"
MONOPHONES = "gmm"
"""The scorer that holds a model's phone HMMs."""
DEFAULT = ("state", "segment", "context")
FOR_NOISE = ("frame", "kernel")

_OURS: dict[str, type[Scorer]] = {
    MONOPHONES: GmmScorer,
    "state": StateScorer,
    "segment": SegmentScorer,
    "context": ContextScorer,
    "frame": FrameScorer,
    "kernel": KernelScorer,
}


def scorer_class(name: str) -> type[Scorer]:
    """Find a scorer. A package adds one as an entry point of the group `rescorer.scorers`."""
    if name in _OURS:
        return _OURS[name]
    plugins = entry_points(group=PLUGIN_GROUP)
    if name not in plugins.names:
        known = ", ".join([*_OURS, *sorted(plugins.names)])
        raise RescoreError(f"there is no scorer {name!r}; install it, or choose from {known}")
    return plugins[name].load()
