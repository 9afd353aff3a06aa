"""Whether the cluster's workers have an agent, and what it takes for them to have one."""

import faulthandler
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from flowdap import abroad, udfs
from flowdap.engines.ray.internals import FITTING, say_once
from flowdap.origins import BOOT_FOLDER
from flowdap.wire.handshake import RUN_VARIABLE

_THROUGH_CLIENT = (
    "UDFs run undebugged through Ray Client. To debug them, run the job on one of the cluster's "
    "machines, with `listen`."
)
_CONTAINERS = frozenset({"container", "image_uri"})
"""Keys of a `runtime_env` whose workers do not see this machine's files."""

has_agents = False
"""Only then may anything of flowdap's be sent to the workers."""

started_nodes: WeakSet[Any] = WeakSet()
"""By this process."""


def install() -> None:
    global has_agents
    with FITTING.probing():
        # After `enable()`, or as a guest, flowdap may come to a process that has connected.
        ray = sys.modules["ray"]
        if node := ray._private.worker.global_worker.node:
            from flowdap.abroad import passports

            passports.give_directions()  # a `runtime_env` may have a Python that lacks flowdap
            is_started_here = "raylet" in node.all_processes
            if is_started_here and _CONTAINERS.isdisjoint(ray.get_runtime_context().runtime_env):
                _note_started(node)
            has_agents = _is_worker() or _meet(node)
    FITTING.around("ray._private.node", "Node.start_raylet", _start_raylet, takes="self")
    FITTING.around("ray._private.worker", "connect", _connect, takes="node")
    FITTING.around("ray.client_builder", "ClientBuilder.connect", _connect_client, takes="self")
    FITTING.around("ray._private.runtime_env.context", "update_envs", _update_environment)
    FITTING.around(
        "ray._private.serialization",
        "SerializationContext._serialize_to_pickle5",
        _serialize,
        takes="self metadata value",
    )


def is_own(node_id: str) -> bool:
    """Whether the job has started the node."""
    return RUN_VARIABLE in os.environ and os.path.exists(_mark_of(node_id))


def _mark_of(node_id: str) -> str:
    """A file, since any process of the job may start a node."""
    return os.path.join(os.environ[RUN_VARIABLE], f"ray-node-{node_id}")


def _note_started(node: Any) -> None:
    started_nodes.add(node)
    with suppress(KeyError, OSError):
        open(_mark_of(node.node_id), "wb").close()


def _is_worker() -> bool:
    ray = sys.modules["ray"]
    return bool(ray._private.worker.global_worker.mode != ray.SCRIPT_MODE)


def _start_raylet(original: Callable[..., object], node: Any, *args: Any, **kwargs: Any) -> object:
    with FITTING.probing():
        _note_started(node)
    return original(node, *args, **kwargs)


def _connect(original: Callable[..., object], node: Any, *args: Any, **kwargs: Any) -> object:
    global has_agents
    was_catching_faults = faulthandler.is_enabled()
    result = original(node, *args, **kwargs)
    has_agents = False
    with FITTING.probing():
        if _is_worker():
            udfs.may_take_faulthandler = not was_catching_faults
            has_agents = True
        else:
            has_agents = _meet(node)
    return result


def _meet(node: Any) -> bool:
    """In the driver: whether its UDFs can be debugged."""
    alive = (each["NodeID"] for each in sys.modules["ray"]._private.state.nodes() if each["Alive"])
    abroad.prepare()
    are_own = all(map(is_own, (node.node_id, *alive)))
    return are_own or abroad.reach(f"the Ray cluster at {node.gcs_address}")


def _connect_client(original: Callable[..., object], *args: Any, **kwargs: Any) -> object:
    result = original(*args, **kwargs)
    say_once(_THROUGH_CLIENT)
    return result


def _update_environment(original: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    """Just before a worker starts. Its `runtime_env` may replace PYTHONPATH, or go ahead of us."""
    original(*args, **kwargs)
    path = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    others = [each for each in path if each != BOOT_FOLDER]
    os.environ["PYTHONPATH"] = os.pathsep.join([BOOT_FOLDER, *(others if any(others) else [])])


def _serialize(original: Callable[..., object], *args: Any, **kwargs: Any) -> object:
    """Arguments, results and `ray.put`, which is how Ray Data sends its operators."""
    if not has_agents:
        return original(*args, **kwargs)
    with udfs.shipping():
        return original(*args, **kwargs)
