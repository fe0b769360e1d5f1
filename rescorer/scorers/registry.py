"""Scorers by name: ours, and those that installed packages add."""

from importlib import import_module

from rescorer.core.errors import RescoreError
from rescorer.scorers.base import Scorer

PLUGIN_GROUP = "rescorer.scorers"
GMM, STATE, CONTEXT = "gmm", "state", "context"
DEFAULT = (STATE, "segment", CONTEXT)
FOR_NOISE = ("frame", "kernel")

_OURS = {
    GMM: ("trellis", "GmmScorer"),
    STATE: ("state", "StateScorer"),
    "segment": ("segment", "SegmentScorer"),
    CONTEXT: ("context", "ContextScorer"),
    "frame": ("frame", "FrameScorer"),
    "kernel": ("kernel", "KernelScorer"),
}


def scorer_class(name: str) -> type[Scorer]:
    """Find a scorer. A package adds one as an entry point of the group `rescorer.scorers`."""
    if name in _OURS:
        module, attribute = _OURS[name]
        return getattr(import_module(f"rescorer.scorers.{module}"), attribute)
    from importlib.metadata import entry_points

    plugins = entry_points(group=PLUGIN_GROUP)
    if name not in plugins.names:
        known = ", ".join([*_OURS, *sorted(plugins.names)])
        raise RescoreError(f"there is no scorer {name!r}; install it, or choose from {known}")
    return plugins[name].load()
