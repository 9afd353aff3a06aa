"""Workers that Ray is told to end are no deaths, even in the middle of a row."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from flowdap import udfs
from flowdap.engines.ray import cluster
from flowdap.engines.ray.internals import FITTING


def install() -> None:
    FITTING.around("ray", "kill", _kill_actor, takes="actor")
    FITTING.around("ray._private.node", "Node.kill_all_processes", _shut_down, takes="self")


def _kill_actor(original: Callable[..., None], actor: Any, **options: Any) -> None:
    """Ray Data does this too, once a `take` or a `limit` has its rows."""
    if cluster.has_agents:
        with FITTING.probing(), suppress(Exception):  # Ray has its own answer to a bad handle
            state = sys.modules["ray"]._private.state
            if pid := state.actors(actor._actor_id.hex())["Pid"]:
                udfs.dismiss(pid)
    original(actor, **options)


def _shut_down(original: Callable[..., None], node: Any, *args: Any, **kwargs: Any) -> None:
    with FITTING.probing(), suppress(Exception):  # any of them may have gone already
        for raylet in node.all_processes["raylet"]:
            for worker in sys.modules["psutil"].Process(raylet.process.pid).children(True):
                udfs.dismiss(worker.pid)
    original(node, *args, **kwargs)
