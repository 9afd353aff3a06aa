"""The part of flowdap that runs inside a job."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flowdap.workflow import Workflow, WorkflowError

__all__ = ["Workflow", "WorkflowError"]


def __getattr__(name: str) -> object:
    # Every debugged process imports this package, and most have no use for the engine.
    if name in __all__:
        from flowdap import workflow

        return getattr(workflow, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
