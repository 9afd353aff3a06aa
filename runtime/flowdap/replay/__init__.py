"""Saves a failing call in a worker, and runs it again on today's code with no engine."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flowdap.replay.calls import replay
    from flowdap.replay.evidence import WHY_NOT_REPRODUCED, is_unchanged
    from flowdap.replay.standins import Unavailable

__all__ = ["WHY_NOT_REPRODUCED", "Unavailable", "is_unchanged", "replay"]

_HOMES = {"replay": "calls", "Unavailable": "standins"}


def __getattr__(name: str) -> object:
    """Lazily, as a timed worker needs only `privacy`, for its slowest rows."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'evidence')}"), name)
