"""The cluster that a run uses: the job's, the one in RAY_ADDRESS, or a local one of its own."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from flowdap.workflow.actors import home, ray
from flowdap.workflow.errors import WorkflowError, headline


class _Connection:
    """Runs that overlap share it, and the last to end undoes what the first did."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._runs = 0
        self._undo = ExitStack()
        self._home: home.Home | None = None

    @contextmanager
    def held(self) -> Iterator[home.Home | None]:
        """Gives a home to the workers of a local cluster that was started here."""
        with self._lock:
            if not self._runs:
                with ExitStack() as undo:
                    self._home = None if ray.is_initialized() else _connect(undo)
                    self._undo = undo.pop_all()
            self._runs += 1
        try:
            yield self._home
        finally:
            with self._lock:
                self._runs -= 1
                if not self._runs:
                    self._undo.close()


connected = _Connection().held


def _connect(undo: ExitStack) -> home.Home | None:
    on_sigterm = signal.getsignal(signal.SIGTERM)  # Ray replaces it
    if threading.current_thread() is threading.main_thread() and on_sigterm is not None:
        undo.callback(signal.signal, signal.SIGTERM, on_sigterm)
    undo.callback(ray.shutdown)
    address = os.environ.get("RAY_ADDRESS") or "local"
    try:
        if address != "local":
            ray.init(address, logging_level=logging.WARNING)
            return None
        with _kept_private():
            ray.init(address, include_dashboard=False, logging_level=logging.WARNING)
    except Exception as error:
        where = "started" if address == "local" else f"reached at RAY_ADDRESS={address}"
        raise WorkflowError(f"Ray could not be {where}: {headline(error)}") from error
    return undo.enter_context(home.opened())


@contextmanager
def _kept_private() -> Iterator[None]:
    """A cluster that starts meanwhile reports no usage, and gives its node a loopback address."""
    constants = ray._private.ray_constants
    with ExitStack() as undo:
        # In spite of its name, the second holds on Linux too. This process has read it already.
        for name in "RAY_USAGE_STATS_ENABLED", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER":
            if name in os.environ:
                undo.callback(os.environ.__setitem__, name, os.environ[name])
            else:
                undo.callback(os.environ.pop, name)
            os.environ[name] = "0"
        undo.callback(setattr, constants, "ENABLE_RAY_CLUSTER", constants.ENABLE_RAY_CLUSTER)
        constants.ENABLE_RAY_CLUSTER = False
        yield


def places() -> Iterator[Any]:
    """A scheduling strategy for one worker after another, which shares them out by nodes' CPUs.

    Ray would put actors that reserve none anywhere, even on a head that is meant to do no work.
    """
    nodes = [each for each in ray.nodes() if each["Alive"]]
    cpus = {each["NodeID"]: count for each in nodes if (count := each["Resources"].get("CPU"))}
    workers = dict.fromkeys(cpus, 0)
    while cpus:
        emptiest = min(cpus, key=lambda node: (workers[node] + 1) / cpus[node])
        workers[emptiest] += 1
        yield ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(emptiest, soft=False)
    while True:
        yield "DEFAULT"
