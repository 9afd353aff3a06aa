"""Runs as JSON: for other programs, and with every task for the page."""

from collections.abc import Iterable

import msgspec

from flowdap_adapter.report.counters import ranked_counters
from flowdap_adapter.report.figures import Figures
from flowdap_adapter.report.findings import Finding, compare, findings_of
from flowdap_adapter.report.runs import Json, Node, Run, Udf
from flowdap_adapter.report.structure import feeders_of, groups_of

_PHASES = "start", "first_call", "last_return", "end"


def for_programs(run: Run, other: Run | None = None) -> Json:
    """What `flowdap/graph` gives, and more."""
    findings = findings_of(run)
    document = _summary(run, findings)
    if other is not None:
        others = findings_of(other)
        comparison = msgspec.to_builtins(compare(run, other, [findings, others]))
        document |= {"other": _summary(other, others), "comparison": comparison}
    return document


def for_page(*runs: Run) -> Json:
    first = for_programs(*runs)
    comparison = first.pop("comparison", [])
    summaries = [first, first.pop("other")] if len(runs) > 1 else [first]
    for run, summary in zip(runs, summaries, strict=True):
        feeders = feeders_of(run.nodes, run.edges)
        summary["groups"] = msgspec.to_builtins(groups_of(run.nodes, run.edges))
        summary["pauses"] = run.pauses
        summary["workerNames"] = {number: run.worker_name(number) for number in run.workers}
        for node in summary["nodes"]:
            if udf := run.udfs.get(node["id"]):
                node |= {"feeders": feeders[udf.name], **_tasks(udf)}
    return {"runs": summaries, "comparison": comparison}


def _summary(run: Run, findings: list[Finding]) -> Json:
    recorded = {node["id"]: node for node in run.profile.graph.nodes}
    return {
        "run": run.label,
        "program": run.program,
        "started": run.profile.unix_time,
        "partial": run.recording.is_partial,
        "status": run.recording.status,
        "seconds": run.seconds,
        "findings": msgspec.to_builtins(findings),
        "nodes": [recorded.get(node.id, {}) | _node(node, run) for node in run.nodes],
        "edges": msgspec.to_builtins(run.edges),
    }


def _node(node: Node, run: Run) -> Json:
    described: Json = msgspec.to_builtins(node)
    if not node.udf:
        return {key: value for key, value in described.items() if key != "kind"}
    udf = run.udfs[node.id]
    figures = _figures(udf)
    # After a kill, the graph's counts may be older than the tasks', or newer.
    for key in "rowsIn", "rowsOut":
        figures[key] = max(figures[key], described[key] or 0) if udf.tasks else described[key]
    figures["errors"] = max(udf.errors, len(udf.failures))
    workers = [
        {
            "id": number,
            "pid": worker and worker.pid,
            "host": worker and worker.host,
            **_figures(own),
        }
        for number, own in udf.by_worker.items()
        for worker in [run.workers[number]]
    ]
    slowest = [
        {
            "seconds": row.seconds,
            "worker": row.worker,
            "preview": row.preview,
            "breakpoint": row.condition and f"{udf.name} if {row.condition}",
        }
        for row in udf.slowest
    ]
    return described | figures | {"workers": workers, "slowestRows": slowest}


def _figures(figures: Figures) -> Json:
    return {
        "tasks": len(figures.tasks),
        "rowsIn": figures.rows_in,
        "rowsOut": figures.rows_out,
        "errors": figures.errors,
        "seconds": round(figures.seconds, 9),
        "computeSeconds": round(figures.compute, 9) if figures.is_timed else None,
        "transferSeconds": round(figures.transfer, 9) if figures.is_timed else None,
    }


def _tasks(udf: Udf) -> Json:
    """By column, which compresses best. Each of a task's times is given from the one before."""
    start, first_call, last_return, end = (
        [round(getattr(task, phase) * 1e6) for task in udf.tasks] for phase in _PHASES
    )
    columns = {
        "sincePrevious": _differences([0, *start], start),
        "input": _differences(start, first_call),
        "calls": _differences(first_call, last_return),
        "output": _differences(last_return, end),
        "worker": [task.worker for task in udf.tasks],
        "errors": [task.errors for task in udf.tasks],
        "isOpen": [int(task.is_open) for task in udf.tasks],
        "location": [task.location for task in udf.tasks],
    }
    counters = [
        {"name": name, "isTime": is_time, "variation": variation, "values": _short(values)}
        for name, is_time, values, variation in ranked_counters(udf.tasks)
    ]
    return {"columns": columns, "counters": counters}


def _differences(earlier: Iterable[int], later: Iterable[int]) -> list[int]:
    return [second - first for first, second in zip(earlier, later, strict=False)]


def _short(values: list[float | None]) -> list[float | None]:
    """Counts stay exact. Measures keep a digit more than the page shows."""
    return [
        float(f"{value:.4g}") if type(value) is float and value % 1 else value for value in values
    ]
