"""Answers the question for a page of a batch."""

from typing import Any

from flowdap.agent.errands import Refusal
from flowdap.agent.inspector import Inspector
from flowdap.values.budget import OutOfTime
from flowdap.values.grids import grid_of
from flowdap.values.static import type_name


def page_of(inspector: Inspector, handle: int, start: int, count: int) -> dict[str, Any]:
    value = inspector.value(handle)
    try:
        grid = grid_of(value, start, count)
    except OutOfTime:
        raise Refusal(f"Reading this {type_name(value)} took too long.") from None
    if grid is None:
        raise Refusal(
            f"This {type_name(value)} is not a batch. A table shows pandas, Arrow and numpy "
            "values, a list of rows, or a dict of columns."
        )
    return grid
