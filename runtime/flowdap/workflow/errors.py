"""How a failed run is explained."""

import os
from traceback import TracebackException

_FLOWDAP = os.path.dirname(os.path.dirname(__file__)) + os.sep


class WorkflowError(Exception):
    """A run could not finish. The message says where and why, with the user's traceback."""


class PeerLost(Exception):
    """A link was severed, because the run is over."""


def explain(error: BaseException) -> str:
    """The exception in a line, then its traceback through the user's code, if it has one."""
    if isinstance(error, WorkflowError):
        return str(error)
    report = TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_FLOWDAP)]
    if not report.stack:
        return headline(error)
    return f"{headline(error)}\n\n{''.join(report.format()).rstrip()}"


def name_worker(index: int, workers: int, pid: int | None) -> str:
    return f"worker {index + 1} of {workers}" + (f" (pid {pid})" if pid else "")


def failure_in(operator: str, worker: str, reason: str) -> WorkflowError:
    return WorkflowError(f"operator {operator!r} failed in {worker}: {reason}")


def death_in(operator: str, worker: str, manner: str) -> WorkflowError:
    return WorkflowError(f"operator {operator!r} failed: {worker} {manner}")


def headline(error: BaseException) -> str:
    try:
        detail = str(error).partition("\n")[0]
    except Exception:
        detail = ""
    return f"{type(error).__name__}: {detail}" if detail else type(error).__name__
