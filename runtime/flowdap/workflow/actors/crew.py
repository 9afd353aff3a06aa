"""The driver's side of a run on Ray."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from flowdap.abroad import package
from flowdap.workflow.actors import cluster, host, ray
from flowdap.workflow.actors.home import Home
from flowdap.workflow.actors.links import SECONDS_TO_DIE, Collected, Outlets, Peer, Route
from flowdap.workflow.actors.worker import Orders, Report
from flowdap.workflow.driver import OnFailure, OnRows
from flowdap.workflow.errors import WorkflowError, explain, name_worker
from flowdap.workflow.outbox import Sender
from flowdap.workflow.plan import Plan, Stage
from flowdap.workflow.routing import in_turn
from flowdap.workflow.shipping import pack

_ROLL_CALL_SECONDS = 0.05
_SECONDS_FOR_EACH_WORKER = 0.005  # so that roll calls take a fixed share of the driver's time


@contextmanager
def hire(plan: Plan, on_rows: OnRows, on_failure: OnFailure) -> Iterator["Actors"]:
    with cluster.connected() as home, closing(Actors(plan, home, on_rows, on_failure)) as actors:
        yield actors


class Actors:
    def __init__(
        self, plan: Plan, home: Home | None, on_rows: OnRows, on_failure: OnFailure
    ) -> None:
        self._plan, self._home = plan, home
        self._on_rows, self._on_failure = on_rows, on_failure
        self.pids: list[int] = []
        self._peers: dict[Stage, list[Peer]] = {}
        self._sources: list[Outlets] = []
        self._is_killed = threading.Event()
        self._all_reported = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="flowdap supervisor", daemon=True)

    def start(self) -> None:
        parcels = pack(list(self._plan.operators), ray.cloudpickle)
        runtime, places = ray.put(package.packed()), cluster.places()
        for stage in parcels:
            peers = self._peers[stage] = []
            for index in range(stage.workers):
                actor = host.actor_class().options(scheduling_strategy=next(places)).remote(runtime)
                peers.append(Peer(actor, stage.name, name_worker(index, stage.workers, None)))
        for stage, peers in self._peers.items():
            for index, peer in enumerate(peers):
                self.pids.append(pid := _answer(peer, peer.actor.pid.remote()))
                peers[index] = peer._replace(name=name_worker(index, stage.workers, pid))
        # No batch may leave until all have their orders: Ray orders only the calls of one caller.
        briefings = [
            (peer, peer.actor.begin.remote(self._orders(stage, index, parcels[stage])))
            for stage, peers in self._peers.items()
            for index, peer in enumerate(peers)
        ]
        for peer, briefing in briefings:
            _answer(peer, briefing)
        self._watcher.start()

    def sender_for(self, source: Stage) -> Sender:
        if source is self._plan.collected:
            return Collected(self._on_rows)
        self._sources.append(outlets := Outlets(self._route(source, 0), self._on_failure))
        return outlets.sender

    def wait(self) -> None:
        for outlets in self._sources:
            outlets.settle()
        self._all_reported.wait()

    def kill(self) -> None:
        self._is_killed.set()
        for peer in self._everyone():
            ray.kill(peer.actor)

    def close(self) -> None:
        if self._watcher.ident is not None:
            self._watcher.join()
        deadline = time.monotonic() + SECONDS_TO_DIE
        for peer in self._everyone():
            peer.await_death(deadline)  # `ray.kill` only asks

    def _everyone(self) -> list[Peer]:
        return [peer for peers in self._peers.values() for peer in peers]

    def _orders(self, stage: Stage, index: int, parcel: bytes) -> Orders:
        return Orders(
            stage.name,
            self._peers[stage][index].name,
            parcel,
            links_in=sum(upstream.workers for upstream in stage.inputs),
            route=self._route(stage, index),
            is_collected=stage is self._plan.collected,
            home=self._home,
        )

    def _route(self, stage: Stage, index: int) -> Route:
        consumers = [
            (port, in_turn(peers, index))
            for consumer, peers in self._peers.items()
            for port, upstream in enumerate(consumer.inputs)
            if upstream is stage
        ]
        return Route(consumers, stage.partitions)

    def _watch(self) -> None:
        try:
            self._call_the_roll()
        except WorkflowError as failure:
            self._on_failure(failure)
        except BaseException as error:
            self._on_failure(WorkflowError(f"Ray failed: {explain(error)}"))
        finally:
            self._all_reported.set()

    def _call_the_roll(self) -> None:
        """A worker that is busy answers after its batch. If it dies meanwhile, the call fails."""
        asked = {peer.actor.report.remote(): peer for peer in self._everyone()}
        pause = _ROLL_CALL_SECONDS + _SECONDS_FOR_EACH_WORKER * len(asked)
        has_more = False
        while asked and not self._is_killed.wait(0 if has_more else pause):
            has_more = False
            ray.wait(list(asked), timeout=pause)
            for call in ray.wait(list(asked), num_returns=len(asked), timeout=0)[0]:
                peer = asked.pop(call)
                report = Report(*_answer(peer, call))
                if report.failure:
                    raise WorkflowError(report.failure)
                if not report.is_last:
                    asked[peer.actor.report.remote()] = peer
                for payload in report.collected:
                    self._on_rows(payload)
                has_more |= report.is_full


def _answer(peer: Peer, call: Any) -> Any:
    try:
        return ray.get(call)
    except ray.exceptions.RayError as error:
        raise peer.loss(error) from None
