"""Puts the agent in a process, before any of the user's code runs."""

import atexit
import io
import os
import sys
from collections.abc import Callable
from functools import partial

from flowdap import cpython, engines, hooks, shadows, udfs
from flowdap.agent.agent import Agent
from flowdap.loading import Loading
from flowdap.wire.handshake import LINE_BUFFERING_VARIABLE


def install(run_folder: str, already_imported: set[str] | None) -> None:
    """`already_imported` is None if the job has begun."""
    agent = udfs.debugger = Agent(run_folder)
    loading = Loading(agent, already_imported)
    loading.hook()
    engines.install()

    if not os.environ.get("PYTHONBREAKPOINT"):
        sys.breakpointhook = agent.reactions.on_breakpoint_call
    hooks.around(sys, "excepthook", partial(_on_uncaught, agent))
    cpython.guard_warnings_at_fork()  # first, so that it is taken after the agent's lock
    os.register_at_fork(
        before=agent.before_fork,
        after_in_parent=agent.after_fork_in_parent,
        after_in_child=agent.after_fork_in_child,
    )
    if os.environ.get(LINE_BUFFERING_VARIABLE) and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    atexit.register(agent.at_exit)
    hooks.around_system_call("_exit", partial(_on_os_exit, agent))
    if already_imported is None:
        return
    if sys.argv[:1] in (["-c"], ["-m"]):  # a library may run long before any file of the job's
        shadows.give_way(already_imported, *([] if sys.flags.safe_path else [os.curdir]))
    if sys.argv[:1] != ["-m"]:
        loading.catch_main(sys.argv[0])


def _on_uncaught(
    agent: Agent, report: Callable[..., None], kind: type, error: BaseException, traceback: object
) -> None:
    agent.on_uncaught(error)
    report(kind, error, traceback)


def _on_os_exit(agent: Agent, leave: Callable[..., None], *args: object, **kwargs: object) -> None:
    status = args[0] if args else kwargs.get("status")
    agent.testament.before_os_exit(status, cpython.get_frame(1).f_back or cpython.get_frame())
    leave(*args, **kwargs)
