"""The job's figures as text, for the console."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from flowdap_adapter.coordinator.roster import Thread, rows_by_udf
from flowdap_adapter.wording import duration, table

if TYPE_CHECKING:
    from flowdap_adapter.coordinator.coordinator import Coordinator
    from flowdap_adapter.coordinator.profiler import Profiler

_TIMES = "compute", "transfer"


def operators(graph: dict[str, Any]) -> str:
    nodes = graph["nodes"]
    if not nodes:
        return "The job has not handed a UDF to an engine yet."
    numbers = {node["id"]: str(number) for number, node in enumerate(nodes, 1)}
    inputs = defaultdict(list)
    for edge in graph["edges"]:
        inputs[edge["to"]].append(numbers[edge["from"]])
    times = _TIMES if any(node.get("computeSeconds") is not None for node in nodes) else ()
    rows = [
        (
            numbers[node["id"]],
            node["name"],
            node.get("kind", ""),
            ", ".join(inputs[node["id"]]),
            *("" if node[key] is None else f"{node[key]:,}" for key in ("rowsIn", "rowsOut")),
            *(_seconds(node.get(f"{each}Seconds")) for each in times),
        )
        for node in nodes
    ]
    header = "", "operator", "UDF", "from", "rows in", "rows out", *times
    states = [(e["term"], e["transfer"], f"{e['unknown']:,}") for e in graph["states"]]
    below = f"\n\n{table([('state', 'transfer', 'rows unknown'), *states])}" if states else ""
    return table([header, *rows]) + below


def workers(job: Coordinator) -> str:
    def times(thread: Thread) -> tuple[str, ...]:
        if not job.profiler:
            return ()
        spent = job.profiler.of_worker(thread.key.agent, thread.worker)
        return _seconds(spent.compute), _seconds(spent.transfer)

    rows = [
        (
            thread.name,
            str(thread.process.pid),
            activity(job, thread),
            *times(thread),
            ", ".join(f"{udf} {n:,}" for udf, n in rows_by_udf(thread.state.tallies).items()),
        )
        for thread in job.roster
    ]
    return table(
        [("thread", "pid", "state", *(_TIMES if job.profiler else ()), "rows done"), *rows]
    )


def slowest(profiler: Profiler | None) -> str:
    if profiler is None:
        return "No UDF is timed. Run the job with --timing all, or the launch key timing."
    rows = [
        (
            duration(row.seconds),
            f"{udf} if {row.condition}" if row.condition else udf,
            row.preview,
        )
        for udf, kept in profiler.slowest.items()
        for row in kept
    ]
    if not rows:
        return "No row has taken a millisecond yet."
    return table([("time", "breakpoint", "row"), *rows])


def activity(job: Coordinator, thread: Thread) -> str:
    if stop := job.queue.stop_of(thread.key):
        return "stopped" if stop is job.queue.shown else "waiting its turn"
    if job.queue.holds_job:
        return "paused" if thread.state.in_user_code else "idle"
    return "running"


def _seconds(seconds: float | None) -> str:
    return "" if seconds is None else duration(seconds)
