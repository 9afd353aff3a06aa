"""`%follow`: a breakpoint on the next UDFs that only this row meets, and that goes at its hit."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from flowdap.probes.terms import Spelling
from flowdap.wire import messages
from flowdap_adapter.coordinator.breakpoints import BreakpointTable, Kind, Span, Wish
from flowdap_adapter.coordinator.roster import Thread
from flowdap_adapter.coordinator.spans import checks
from flowdap_adapter.errors import Problem

if TYPE_CHECKING:
    from flowdap_adapter.coordinator.coordinator import Coordinator

USAGE = "[key=EXPR[, upstream_key=EXPR]]"


async def follow(
    coordinator: Coordinator, table: BreakpointTable, thread: Thread, frame: int, options: str
) -> str:
    """Takes effect when the job is resumed. Returns what to say."""
    key, upstream_key = _keys(options)
    udf = coordinator.dataflow.udfs.get(thread.state.udf or "")
    if udf is None:
        raise Problem.NOT_IN_UDF()
    if key is None and not udf.carries:
        raise Problem.FOLLOW_NEEDS_KEY()
    following = checks.next_udfs(udf.name, coordinator.dataflow)
    if udf.carries and not following:
        raise Problem.NOTHING_DOWNSTREAM(udf=udf.name)
    spans = coordinator.get_spans()
    term = next(spans.ids)
    text = await coordinator.evaluate(thread, messages.MarkRow(frame, term, upstream_key))
    await coordinator.editing.before_resuming()

    spelling = Spelling("ever", "followed", "True", None, key, key)
    spans.followed = messages.Term(term, "follow", udf.name, text or "", list(spelling), key)
    names = following or [messages.ANY_UDF]
    table.replace(Kind.FOLLOWING, [])
    wishes = [Wish(function=name, condition=str(spelling)) for name in names]
    for each in table.replace(Kind.FOLLOWING, wishes)[0]:
        each.span = Span((term,), is_armed=True)
    await coordinator.breakpoints_changed(set())
    return f"Following the row into {checks.listed(following) or 'the next UDF'}."


def _keys(options: str) -> tuple[str | None, str | None]:
    try:
        call = ast.parse(f"follow({options})", mode="eval").body
    except (SyntaxError, ValueError):
        call = None
    if isinstance(call, ast.Call) and not call.args:
        given = {each.arg: ast.unparse(each.value) for each in call.keywords}
        if given.keys() in (set(), {"key"}, {"key", "upstream_key"}):
            return given.get("key"), given.get("upstream_key", given.get("key"))
    raise Problem.USAGE(usage=f"%follow {USAGE}")
