"""Compiled loops with no reference counting, for those that hand arrays to small helpers."""

from typing import Any, cast

from rescorer.jit import Loop, compiled


def bare(loop: Loop) -> Loop:
    """As `compiled`, for a loop that neither makes nor returns arrays. Callers inline it.

    Numba otherwise counts references, atomically, at each call, which can double a scan's time.
    """
    dispatcher: Any = compiled(loop)
    dispatcher.targetoptions.update(_nrt=False, forceinline=True)
    return cast(Loop, dispatcher)
