"""A pandas row that a UDF only reads needs no saving, which would cost more than the UDF."""

import sys

from flowdap.probes import kinds
from flowdap.snapshots.reach import Reach

SERIES: set[type] = set()
CELLS: set[type] = set(kinds.SCALARS)
"""What a row of mixed types may hold, and nothing can change."""


def quick_test(name: str, reach: Reach) -> str | None:
    """Source that is true of a Series which these uses cannot change. It may raise."""
    pandas = sys.modules.get("pandas")
    if not hasattr(pandas, "Series") or pandas is None or not reach.members:
        return None
    if reach.escapes or reach.written or reach.rearranged or reach.grows or reach.each:
        return None
    for kind, key in reach.members:
        if not isinstance(key, str):
            return None
        is_column = key == "name" or not (key.startswith("_") or hasattr(pandas.Series, key))
        if kind != "item" and not is_column:
            return None
    SERIES.add(pandas.Series)
    CELLS.update((pandas.Timestamp, pandas.Timedelta, type(pandas.NA), type(pandas.NaT)))
    cells = f"{name}._mgr.blocks[0].values"
    is_flat = f"{cells}.dtype.kind in 'iufbmM' or CELLS.issuperset(map(type, {cells}.tolist()))"
    return f"type({name}) in SERIES and ({is_flat})"
