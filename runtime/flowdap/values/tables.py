"""The values of numpy, pandas and pyarrow, recognised by name so that none is imported.

Everything here but `table_of` and `length` runs the library's code, and belongs under a budget.
"""

from collections.abc import Callable
from functools import partial
from operator import setitem
from typing import Any

from flowdap.values.static import class_field, type_name

_PREVIEW = 50  # more items than one line can hold


class Table:
    """One library's view of rows and columns."""

    row_path = "[{}]"
    fact_names: tuple[str, ...] = ()

    def __init__(self, value: Any, base: Any) -> None:
        self.value = value
        self._base = base

    def length(self) -> int:
        try:
            return int(self._base.__len__(self.value))
        except TypeError:  # an array of no dimensions
            return 0

    def headline(self) -> str:
        """The start of the one-line summary, which `preview` completes."""
        return f"{type_name(self.value)} shape={self.value.shape} columns="

    def preview(self) -> object:
        return self.labels(_PREVIEW)

    def has_short_repr(self) -> bool:
        return False

    def labels(self, limit: int) -> list[Any]:
        """The first keys that a subscript accepts: the names of columns, as a rule."""
        return []

    def labelled(self, position: int) -> object:
        raise IndexError(position)

    def row(self, position: int) -> object:
        return self.value[position]

    def row_setter(self, position: int) -> Callable[[object], None] | None:
        return None


class _NumpyArray(Table):
    fact_names = ("shape", "dtype")

    def headline(self) -> str:
        return f"{type_name(self.value)} shape={self.value.shape} dtype={self.value.dtype} "

    def preview(self) -> object:
        return self.value.flat[:_PREVIEW].tolist()

    def has_short_repr(self) -> bool:
        array = self.value
        return bool(array.size <= 24 and array.nbytes <= 4096 and not array.dtype.hasobject)

    def labels(self, limit: int) -> list[Any]:
        return list(self.value.dtype.names or ())[:limit]

    def labelled(self, position: int) -> object:
        return self.value[self.value.dtype.names[position]]

    def row_setter(self, position: int) -> Callable[[object], None] | None:
        return partial(setitem, self.value, position) if self.value.flags.writeable else None


# pandas is read-only here: a row or a column may be a copy, and a write to it would be lost.
class _DataFrame(Table):
    row_path = ".iloc[{}]"
    fact_names = ("shape", "dtypes", "columns", "index")

    def labels(self, limit: int) -> list[Any]:
        return list(self.value.columns[:limit])

    def labelled(self, position: int) -> object:
        return self.value.iloc[:, position]

    def row(self, position: int) -> object:
        return self.value.iloc[position]


class _Index(Table):
    fact_names: tuple[str, ...] = ("shape", "dtype", "name")

    def headline(self) -> str:
        return f"{type_name(self.value)} shape={self.value.shape} dtype={self.value.dtype} "

    def preview(self) -> object:
        return list(self.value[:_PREVIEW])


class _Series(_Index):
    row_path = ".iloc[{}]"
    fact_names = ("shape", "dtype", "name", "index")

    def preview(self) -> object:
        head = self.value.iloc[:_PREVIEW]
        labels = self.labels(_PREVIEW)
        return dict(zip(labels, head, strict=True)) if labels else list(head)

    def labels(self, limit: int) -> list[Any]:
        # A short Series with names for an index is a row, and reads best as a record.
        labels = list(self.value.index) if self.length() <= 100 else []
        is_record = all(type(x) is str for x in labels) and len(set(labels)) == len(labels)
        return labels[:limit] if is_record else []

    def row(self, position: int) -> object:
        return self.value.iloc[position]

    labelled = row


class _ArrowTable(Table):
    row_path = ".slice({}, 1).to_pylist()[0]"
    fact_names = ("shape", "schema", "column_names")

    def labels(self, limit: int) -> list[Any]:
        return list(self.value.schema.names[:limit])

    def labelled(self, position: int) -> object:
        return self.value.column(position)

    def row(self, position: int) -> object:
        return self.value.slice(position, 1).to_pylist()[0]


class _ArrowArray(Table):
    row_path = "[{}].as_py()"
    fact_names = ("type", "null_count")

    def headline(self) -> str:
        return f"{type_name(self.value)} shape=({self.length()},) type={self.value.type} "

    def preview(self) -> object:
        return self.value.slice(0, _PREVIEW).to_pylist()

    def row(self, position: int) -> object:
        return self.value[position].as_py()


# The package matters: the DataFrames of Spark and Dask would compute to answer these questions.
_TABLES: dict[str, tuple[str, type[Table]]] = {
    "ndarray": ("numpy", _NumpyArray),
    "DataFrame": ("pandas", _DataFrame),
    "Series": ("pandas", _Series),
    "Index": ("pandas", _Index),
    "Table": ("pyarrow", _ArrowTable),
    "RecordBatch": ("pyarrow", _ArrowTable),
    "Array": ("pyarrow", _ArrowArray),
    "ChunkedArray": ("pyarrow", _ArrowArray),
}


def table_of(value: object) -> Table | None:
    lineage = class_field(type(value), "__mro__")
    for base in lineage:
        if known := _TABLES.get(class_field(base, "__name__")):
            package, view = known
            if _package(base) == package:
                # The library's own subclass knows its length best: a MultiIndex has no `_data`.
                return view(value, next(cls for cls in lineage if _package(cls) == package))
    return None


def _package(cls: type) -> str:
    module = class_field(cls, "__module__")
    return module.partition(".")[0] if type(module) is str else ""
