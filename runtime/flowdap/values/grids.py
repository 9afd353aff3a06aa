"""A batch as rows and columns of text, a page at a time."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple

from flowdap.values import static
from flowdap.values.budget import Budget
from flowdap.values.summary import LINE_LIMIT, summarize
from flowdap.values.tables import table_of

MAX_ROWS = 200
MAX_COLUMNS = 100

_READ_SECONDS = 3
_WHOLE_ROW = "value"

_Column = tuple[object, list[object]]
"""A name, and the cells of one page."""


class _Page(NamedTuple):
    row_count: int
    column_count: int
    columns: list[_Column]
    labels: list[object] | None = None


def grid_of(value: object, start: int, count: int) -> dict[str, Any] | None:
    """None unless the value is a batch. Raises OutOfTime if its library is too slow."""
    rows = slice(start, start + min(count, MAX_ROWS))
    page = Budget(_READ_SECONDS, _READ_SECONDS).run(lambda: _page_of(value, rows))
    if page is None:
        return None
    budget = Budget()
    positions = range(page.row_count)[rows]
    return {
        "type": static.type_name(value),
        "rowCount": page.row_count,
        "columnCount": page.column_count,
        "start": start,
        "columns": [_heading(name, budget) for name, _ in page.columns],
        "index": [_heading(label, budget) for label in page.labels or positions],
        "rows": [
            [_cell(cells, offset, budget) for _, cells in page.columns]
            for offset in range(len(positions))
        ],
    }


def _page_of(value: Any, rows: slice) -> _Page | None:
    if table := table_of(value):
        return _of_library(value, table.length(), rows)
    named = _fields_of(value)
    if named and all(_is_column(column) for column in named.values()):
        columns = [(name, _cells(column, rows)) for name, column in _first(named.items())]
        return _Page(max(map(len, named.values())), len(named), columns)
    if not named and static.base_of(value, (list, tuple)):
        return _of_records(len(value), value[rows])
    return None


def _of_library(value: Any, length: int, rows: slice) -> _Page | None:
    if hasattr(type(value), "iloc"):
        part = value.iloc[rows]
        if part.ndim == 1:
            name = _WHOLE_ROW if part.name is None else part.name
            return _Page(length, 1, [(name, part.tolist())], part.index.tolist())
        columns = [(name, part.iloc[:, i].tolist()) for i, name in _first(enumerate(part.columns))]
        return _Page(length, part.shape[1], columns, part.index.tolist())
    if hasattr(type(value), "schema"):
        names = value.schema.names
        columns = [(name, _cells(value.column(i), rows)) for i, name in _first(enumerate(names))]
        return _Page(length, len(names), columns)
    if (dimensions := getattr(value, "ndim", 1)) == 0:
        return None
    if names := getattr(getattr(value, "dtype", None), "names", None):
        return _Page(length, len(names), [(n, _cells(value[n], rows)) for n in _first(names)])
    if dimensions == 2:
        width = value.shape[1]
        return _Page(length, width, [(i, _cells(value[:, i], rows)) for i in _first(range(width))])
    return _Page(length, 1, [(_WHOLE_ROW, _cells(value, rows))])


def _of_records(length: int, items: Iterable[object]) -> _Page:
    """The columns are those that the rows of this page have."""
    records = [_fields_of(item) or {_WHOLE_ROW: item} for item in items]
    names = dict.fromkeys(name for record in records for name in record)
    columns = [(name, [r.get(name, static.MISSING) for r in records]) for name in _first(names)]
    return _Page(length, len(names), columns)


def _fields_of(value: Any) -> Mapping[object, Any]:
    if static.is_a(value, dict):
        return dict(dict.items(value))
    return dict(static.fields(value))


def _is_column(value: object) -> bool:
    if table_of(value):
        return getattr(value, "ndim", 1) > 0 and not hasattr(type(value), "columns")
    return static.is_a(value, list)


def _cells(column: Any, rows: slice) -> list[object]:
    """As Python's own values, which read better than a library's scalars."""
    part = column.iloc[rows] if hasattr(type(column), "iloc") else column[rows]
    if hasattr(part, "to_pylist"):
        return list(part.to_pylist())
    # numpy's `tolist` would unfold whole images, and turn times into bare numbers.
    is_plain = hasattr(part, "tolist") and part.ndim == 1 and part.dtype.kind not in "mM"
    return list(part.tolist() if is_plain else part)


def _first(items: Iterable[Any]) -> Iterable[Any]:
    return islice(items, MAX_COLUMNS)


def _cell(cells: list[object], offset: int, budget: Budget) -> str:
    is_absent = offset >= len(cells) or cells[offset] is static.MISSING
    return "" if is_absent else summarize(cells[offset], budget)


def _heading(label: object, budget: Budget) -> str:
    is_plain = type(label) is str and len(label) <= LINE_LIMIT and label.isprintable()
    return str(label) if is_plain else summarize(label, budget)
