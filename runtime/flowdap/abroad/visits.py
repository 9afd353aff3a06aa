"""Which run a worker serves. It has one agent at a time, and may outlive many runs."""

import atexit
import os
import socket
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from importlib.machinery import SourceFileLoader
from types import CodeType, ModuleType
from typing import Any
from zipimport import zipimporter

from flowdap import abroad, cpython, engines, hooks, origins, udfs
from flowdap.abroad import package, passports
from flowdap.abroad.guest import Guest, past_runs
from flowdap.copies import originals
from flowdap.engines import pickling
from flowdap.wire import messages
from flowdap.wire.handshake import Ticket
from flowdap.wire.link import Link

_BUSY = "it is debugging another job"
_OTHER_VERSION = "it has loaded another version of flowdap, and needs a restart"

_declined: set[str] = set()


def admit(fields: dict[str, Any], edits: int, may_dial: bool) -> bool:
    """Whether this process's agent is now that run's. The door holds a lock meanwhile."""
    agent, run = udfs.debugger, fields["run"]
    if agent is None or agent.run_folder != run:
        if run in past_runs:
            return False
        if fields["digest"] != package.digest():
            return _decline(Ticket(**fields), _OTHER_VERSION)
        if agent is not None and not (isinstance(agent, Guest) and agent.may_go):
            return _decline(Ticket(**fields), _BUSY)
        agent = _begin(Ticket(**fields), may_dial)
    if isinstance(agent, Guest):
        agent.note_arrival(edits)
    else:
        abroad.prepare()
    return True


def land(marshalled: bytes, version: str | None, path: str) -> CodeType:
    assert udfs.debugger is not None
    run = udfs.debugger.run_folder
    if isinstance(udfs.debugger, Guest):
        originals.pin(pickling.unmarshal(marshalled, version, run).co_filename, path)
    return pickling.land(marshalled, version, run)


def _begin(ticket: Ticket, may_dial: bool) -> Guest:
    if isinstance(earlier := udfs.debugger, Guest):
        earlier.leave()
    originals.start_afresh()
    origins.forget_claims()
    for folder in ticket.libraries:
        origins.add_library(folder)
    guest = udfs.debugger = Guest(ticket, may_dial)
    passports.issue(ticket)
    if earlier is None:
        _install()
    guest.take_stock()
    return guest


def _decline(ticket: Ticket, reason: str) -> bool:
    if ticket.run not in _declined:
        _declined.add(ticket.run)
        print(f"flowdap: this process runs a job undebugged, as {reason}.", file=sys.stderr)
        with suppress(OSError), closing(Link(ticket)) as link:
            link.send(messages.Declined(socket.gethostname(), reason))
    return False


def _install() -> None:
    """These hooks stay, and serve whichever guest there is."""
    for loader in SourceFileLoader, zipimporter:
        hooks.around(loader, "get_code", _import_code)
        hooks.around(loader, "exec_module", _run_module)
    engines.install(for_guest=True)
    if not os.environ.get("PYTHONBREAKPOINT"):
        sys.breakpointhook = partial(_on_breakpoint_call, sys.breakpointhook)
    os.register_at_fork(
        before=lambda: _guest().before_fork(),
        after_in_parent=lambda: _guest().after_fork_in_parent(),
        after_in_child=lambda: _guest().after_fork_in_child(),
    )
    atexit.register(udfs.flush)


def _guest() -> Guest:
    assert isinstance(udfs.debugger, Guest)
    return udfs.debugger


def _import_code(get_code: Callable[..., CodeType], *args: Any) -> CodeType:
    return _guest().adopt(get_code(*args))


def _run_module(run: Callable[..., None], loader: object, module: ModuleType) -> None:
    run(loader, module)
    _guest().note_imported(module)


def _on_breakpoint_call(usual: Callable[..., object], *args: object, **kwargs: object) -> object:
    if not _guest().owns(frame := cpython.get_frame(1)):
        return usual(*args, **kwargs)
    _guest().reactions.stop_for_breakpoint_call(frame)
    return None
