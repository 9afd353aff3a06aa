"""Workers that Ray is told to end are no deaths, even in the middle of a row."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from flowdap import udfs
from flowdap.engines.ray import cluster
from flowdap.engines.ray.internals import FITTING


class _Recognizing(type):
    def __instancecheck__(cls, error: object) -> bool:
        is_exit = isinstance(error, SystemExit) and hasattr(error, "ray_terminate_msg")
        return is_exit or isinstance(error, sys.modules["ray.exceptions"].AsyncioActorExit)


class Dismissal(BaseException, metaclass=_Recognizing):
    """Matches what Ray raises to end a worker, on SIGTERM or `exit_actor`, but no `sys.exit`."""


def install() -> None:
    FITTING.around("ray", "kill", _kill_actor, takes="actor")
    FITTING.around("ray._private.worker", "disconnect", _disconnect)


def _kill_actor(original: Callable[..., None], actor: Any, **options: Any) -> None:
    """Ray Data does this too, once a `take` or a `limit` has its rows."""
    if cluster.has_agents:
        with FITTING.probing(), suppress(Exception):  # Ray has its own answer to a bad handle
            state = sys.modules["ray"]._private.state
            facts = state.actors(actor._actor_id.hex())
            if facts["Pid"] and cluster.is_own(facts["Address"]["NodeID"]):
                udfs.dismiss(facts["Pid"])
    original(actor, **options)


def _disconnect(original: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    """Ray ends a job's workers as soon as its driver leaves."""
    with FITTING.probing():
        for node in cluster.started_nodes:
            with suppress(Exception):  # any of them may have gone already
                (raylet,) = node.all_processes["raylet"]
                for worker in sys.modules["psutil"].Process(raylet.process.pid).children(True):
                    udfs.dismiss(worker.pid)
    original(*args, **kwargs)
