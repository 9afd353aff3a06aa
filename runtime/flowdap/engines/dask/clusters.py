"""`distributed`: its futures, and pickles on their way to workers that have an agent."""

import math
import multiprocessing
import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from flowdap import abroad, cpython, udfs
from flowdap.engines.dask import plans, stand_ins
from flowdap.engines.fitting import Fitting

_CLIENT = "distributed.client"
_STARTED_HERE = frozenset({"LocalCluster", "SubprocessCluster"})
_SCHEDULING_KEYWORDS = frozenset(
    {"key", "workers", "resources", "retries", "priority", "fifo_timeout"}
    | {"allow_other_workers", "actor", "actors", "pure"}
)

_bound_for_agents = ContextVar[bool | None]("bound_for_agents", default=None)
"""Set while a client sends something."""


def hook(fitting: Fitting) -> None:
    clusters = _Clusters(fitting)
    fitting.around(_CLIENT, "Client.submit", clusters.submit, takes="self func")
    fitting.around(_CLIENT, "Client.map", clusters.map, takes="self func")
    fitting.around(_CLIENT, "Client._graph_to_futures", clusters.send, takes="self expr")
    fitting.around(_CLIENT, "Client.scatter", clusters.send, takes="self data")
    fitting.around("distributed.protocol.pickle", "dumps", clusters.dumps, takes="x")


class _Clusters:
    def __init__(self, fitting: Fitting) -> None:
        self._fitting = fitting
        self._clients: WeakKeyDictionary[Any, bool] = WeakKeyDictionary()
        self._told: set[str] = set()
        self._schedules_for_strangers = False
        self.submit = partial(self._hand_over, "submit")
        self.map = partial(self._hand_over, "map")

    def send(
        self, original: Callable[..., object], client: Any, /, *args: Any, **kwargs: Any
    ) -> Any:
        has_agents = False
        with self._fitting.probing():
            has_agents = self._has_agents(client)
        outer = _bound_for_agents.set(has_agents)
        try:
            return original(client, *args, **kwargs)
        finally:
            _bound_for_agents.reset(outer)

    def dumps(self, original: Callable[..., bytes], /, x: object, **options: Any) -> bytes:
        ships = _bound_for_agents.get()
        if ships is None:
            ships = stand_ins.StandIn.have_arrived and self._passes_on(x)
        outer = udfs.is_shipping.set(ships)
        try:
            return original(x, **options)
        finally:
            udfs.is_shipping.reset(outer)

    def _passes_on(self, value: object) -> bool:
        """A scheduler pickles each task again, and a worker's results may hold the user's code."""
        if abroad.passport:
            return True
        if isinstance(value, sys.modules["dask._task_spec"].GraphNode):
            return not self._schedules_for_strangers
        return multiprocessing.parent_process() is not None

    def _hand_over(
        self, kind: str, original: Callable[..., object], client: Any, /, *args: Any, **kwargs: Any
    ) -> object:
        with self._fitting.probing():
            is_actor = kwargs.get("actor") or kwargs.get("actors")
            if (args or "func" in kwargs) and not is_actor and self._has_agents(client):
                function, *rest = args or (kwargs.pop("func"),)
                args = function, *rest
                own = _SCHEDULING_KEYWORDS | ({"batch_size"} if kind == "map" else set())
                is_unary = len(rest) == 1 and kwargs.keys() <= own
                function = stand_ins.for_task(function, kind, is_unary=is_unary)
                args = function, *rest
                if isinstance(function, stand_ins.StandIn):
                    plans.report_submitted(function, [*rest, *kwargs.values()])
        return original(client, *args, **kwargs)

    def _has_agents(self, client: Any) -> bool:
        if client not in self._clients:
            if client.scheduler is None:  # it is closed, as Dask is about to say
                return False
            self._clients[client] = self._meet(_address_of(client))
        return self._clients[client]

    def _meet(self, address: str) -> bool:
        assert udfs.debugger is not None
        if udfs.debugger.is_shared:
            return stand_ins.StandIn.have_arrived
        abroad.prepare()
        if sys.modules["dask.context"].thread_state.__dict__.get("key") is not None:
            return stand_ins.StandIn.have_arrived  # a task's client, on the task's own cluster
        for cluster in list(sys.modules["distributed.deploy.spec"].SpecCluster._instances):
            if cluster.scheduler_comm is None or cluster.scheduler_address != address:
                continue
            if _STARTED_HERE.intersection(each.__name__ for each in type(cluster).__mro__):
                self._lift_time_limits(cluster.scheduler)
                return True
        for scheduler in list(sys.modules["distributed.scheduler"].Scheduler._instances):
            self._schedules_for_strangers |= (
                scheduler.status.name == "running" and scheduler.address == address
            )
        is_in_udf = udfs.debugger.is_in_udf(cpython.get_frame())
        return not is_in_udf and abroad.reach(f"the Dask cluster at {address}")

    def _lift_time_limits(self, scheduler: Any) -> None:
        """Work stealing needs nothing: it never takes a task that has begun."""
        lifted = []
        if getattr(scheduler, "worker_ttl", None) not in (None, math.inf):
            scheduler.worker_ttl = math.inf
            lifted.append("distributed.scheduler.worker-ttl")
        if getattr(scheduler, "idle_timeout", None):
            scheduler.idle_timeout = None
            lifted.append("distributed.scheduler.idle-timeout")
        if lifted:
            self._tell(f"So that a pause is harmless, flowdap turned off {' and '.join(lifted)}.")

    def _tell(self, text: str) -> None:
        assert udfs.debugger is not None
        if text not in self._told:
            self._told.add(text)
            udfs.debugger.notify(text)


def _address_of(client: Any) -> str:
    """As the scheduler spells it, which the user need not have."""
    address: str = client._scheduler_identity.get("address") or client.scheduler.address
    return address
