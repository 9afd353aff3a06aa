"""Saves a UDF's input before each call, so that a retry can have it as it arrived.

What is saved is an undo log: each object that the call may change, with a shallow copy of what it
holds. The input can then be restored in place, which matters where the engine or the driver holds
on to the same objects.
"""

from typing import TYPE_CHECKING

from flowdap.snapshots.saver import quick_saver, saver_for

if TYPE_CHECKING:
    from flowdap.snapshots.input import Input

__all__ = ["Input", "quick_saver", "saver_for"]


def __getattr__(name: str) -> object:
    # Most workers never stop.
    if name == "Input":
        from flowdap.snapshots.input import Input

        return Input
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
