"""What a data frame's `meta` promises, where Dask rejects a result or plans on a falsehood."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from flowdap.contracts import Broken, Contract
from flowdap.snapshots.arrays import dtypes_of

_MAX_NAMES = 8
_NUMERIC = "iuf"
_UNCHECKED = "Dask passes the text on unchecked, while later steps are planned for numbers."
_REJECTED = "Dask fails the task."


class NumberContract(Contract):
    """One value of a series that `meta` calls numeric."""

    dtype: str

    @property
    def quick_test(self) -> str:
        return "value.__class__ is not ''.__class__"

    def check(
        self, value: object, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Broken | None:
        if type(value) is not str:
            return None
        return Broken("WrongType", f"{self.dtype}, as `meta` says", "a str", _UNCHECKED)


class _OfTable(Contract):
    """Its check looks at the value alone, and costs less than the way round through the agent."""

    @property
    def quick_test(self) -> str:
        return "contract.is_fine(value)"

    def is_fine(self, value: object) -> bool:
        try:
            return self.check(value, (), {}) is None
        except Exception:
            return False


class SeriesContract(_OfTable):
    """A partition of a series."""

    dtype: str | None
    """If the user has declared a numeric one."""

    def check(
        self, value: Any, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Broken | None:
        pandas = sys.modules["pandas"]
        if type(value) is pandas.DataFrame and len(value):
            return Broken("WrongType", "a Series, as `meta` says", "a DataFrame", _REJECTED)
        if self.dtype and type(value) is pandas.Series and _is_text(value):
            return Broken("WrongType", f"{self.dtype}, as `meta` says", "text", _UNCHECKED)
        return None


class FrameContract(_OfTable):
    """A partition of a data frame."""

    columns: tuple[str | int, ...]
    numbers: tuple[tuple[str | int, str], ...]
    """The columns that the user has declared numeric, and their types."""

    def check(
        self, value: Any, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Broken | None:
        pandas = sys.modules["pandas"]
        declared = "a DataFrame, as `meta` says"
        if value is None:
            return Broken("WrongType", declared, "None", "Dask makes it an empty partition.")
        # Dask asks `meta` for the series' name, and a column may answer to that.
        if type(value) is pandas.Series and len(value) and "name" not in self.columns:
            return Broken("WrongType", declared, "a Series", _REJECTED)
        if type(value) is not pandas.DataFrame or not len(value):
            return None
        found = plain_columns(value)
        if found is not None and not _are_alike(found, self.columns):
            return _wrong_columns(self.columns, found)
        if found != self.columns or not self.numbers:
            return None
        # To take a column out costs far more than to look at its type.
        typed = zip(found, dtypes_of(value), strict=True)
        doubtful = {name for name, dtype in typed if dtype.kind not in _NUMERIC}
        for name, dtype in self.numbers:
            if name in doubtful and _is_text(value[name]):
                declared = f"{dtype} in the column {name!r}, as `meta` says"
                return Broken("WrongType", declared, "text", _UNCHECKED)
        return None


class GroupContract(_OfTable):
    """A group may lack a column, which another may bring. None may add one."""

    columns: tuple[str | int, ...]

    def check(
        self, value: Any, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Broken | None:
        if type(value) is not sys.modules["pandas"].DataFrame or not len(value):
            return None
        found = plain_columns(value)
        if found is None or set(map(str, found)) <= set(map(str, self.columns)):
            return None
        return _wrong_columns(self.columns, found)


def for_row(meta: Any, *, is_declared: bool) -> Contract | None:
    is_series = type(meta) is sys.modules["pandas"].Series
    dtype = _numeric(meta.dtype) if is_series and is_declared else None
    return NumberContract(dtype) if dtype else None


def for_partition(meta: Any, *, is_declared: bool) -> Contract | None:
    """Types that Dask has guessed from made-up rows are no promise of the user's."""
    pandas = sys.modules["pandas"]
    if type(meta) is pandas.Series:
        return SeriesContract(_numeric(meta.dtype) if is_declared else None)
    if type(meta) is not pandas.DataFrame or (columns := plain_columns(meta)) is None:
        return None
    typed = zip(columns, map(_numeric, meta.dtypes), strict=True) if is_declared else ()
    return FrameContract(columns, tuple((name, dtype) for name, dtype in typed if dtype))


def for_group(meta: Any, *, is_declared: bool) -> Contract | None:
    columns = plain_columns(meta) if type(meta) is sys.modules["pandas"].DataFrame else None
    return None if columns is None else GroupContract(columns)


def plain_columns(frame: Any) -> tuple[str | int, ...] | None:
    """None for labels that Dask compares in ways of its own, such as NaN."""
    columns = tuple(frame.columns.tolist())
    return columns if {str, int}.issuperset(map(type, columns)) else None


def _are_alike(found: Sequence[object], declared: Sequence[object]) -> bool:
    return found == declared or list(map(str, found)) == list(map(str, declared))


def _wrong_columns(declared: Sequence[object], found: Sequence[object]) -> Broken:
    """Names that were not declared are only counted: after a pivot they are data."""
    known = [name for name in found if name in declared]
    parts = [_listed(known)] if known or not found else []
    if spare := len(found) - len(known):
        parts.append(f"{spare:,} undeclared column{'s' * (spare > 1)}")
    promised = f"{_listed(declared)}, as `meta` says"
    return Broken("WrongColumns", promised, " and ".join(parts), _REJECTED)


def _listed(columns: Sequence[object]) -> str:
    more = f" and {len(columns) - _MAX_NAMES} more" if len(columns) > _MAX_NAMES else ""
    return f"the columns {list(columns[:_MAX_NAMES])}{more}"


def _numeric(dtype: Any) -> str | None:
    return str(dtype) if dtype.kind in _NUMERIC else None


def _is_text(series: Any) -> bool:
    """Judged by the first value, so that the cost does not grow with the partition."""
    return series.ndim == 1 and len(series) > 0 and type(series.iloc[0]) is str
