"""The part of flowdap that runs inside a job."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flowdap.enabling import enable
    from flowdap.notebook import debug
    from flowdap.workflow import Workflow, WorkflowError

__all__ = ["Workflow", "WorkflowError", "debug", "enable"]

_HOMES = {"debug": "notebook", "enable": "enabling"}


def __getattr__(name: str) -> object:
    # Every debugged process imports this package, and most have no use for any of these.
    if name in __all__:
        from importlib import import_module

        return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'workflow')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
