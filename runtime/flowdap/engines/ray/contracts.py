"""What Ray Data refuses of a UDF's result. Its own error names neither the line nor the row."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence

from flowdap.contracts import Broken, Contract

_FAILS = "Ray fails the job."
_ROWS = "an iterable of dicts"
_BATCH = "a dict of columns, a pandas.DataFrame or a pyarrow.Table"


class Row(Contract):
    @property
    def quick_test(self) -> str:
        return "type(value) is dict"

    def check(
        self, value: object, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Broken | None:
        if isinstance(value, Mapping):
            return None
        return Broken("WrongType", "a dict for each row", _kind_of(value), _FAILS)


class Rows(Contract):
    @property
    def quick_test(self) -> str:
        return "type(value) is list and {dict}.issuperset(map(type, value))"

    def check(
        self, value: object, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Broken | None:
        # To look into any other iterable could use it up.
        if isinstance(value, Iterable) and type(value) in (list, tuple, dict, str):
            for item in value:
                if not isinstance(item, Mapping):
                    return _not_rows(value, item)
        elif not (isinstance(value, Iterable) or hasattr(type(value), "__getitem__")):
            return Broken("WrongType", _ROWS, _kind_of(value), _FAILS)
        return None


class Batch(Contract):
    def check(
        self, value: object, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Broken | None:
        tables = sys.modules["pandas"].DataFrame, sys.modules["pyarrow"].Table
        if isinstance(value, (*tables, Iterator)) or type(value).__module__.startswith("cudf"):
            return None
        if isinstance(value, Mapping):
            return _check_columns(value) if isinstance(value, dict) else None
        return Broken("WrongType", _BATCH, _kind_of(value), _FAILS)


def _not_rows(value: object, item: object) -> Broken:
    if type(value) is dict:
        return Broken("WrongType", _ROWS, "one dict", "Ray takes its keys for rows, and fails.")
    return Broken("WrongType", _ROWS, f"{_kind_of(value)} that holds {_kind_of(item)}", _FAILS)


def _check_columns(columns: dict[object, object]) -> Broken | None:
    """Columns go by position: the keys may be data, as a `Counter`'s are."""
    is_column = sys.modules["ray.data._internal.numpy_support"]._is_valid_column_values
    for position, column in enumerate(columns.values(), 1):
        if not is_column(column):
            returned = f"{_kind_of(column)} for column {position}"
            return Broken("WrongType", "a list or an array for each column", returned, _FAILS)
    plain = list, sys.modules["numpy"].ndarray
    numbered = enumerate(columns.values(), 1)
    lengths = {len(each): position for position, each in numbered if isinstance(each, plain)}
    if len(lengths) < 2:
        return None
    returned = " and ".join(f"{length:,} in column {at}" for length, at in [*lengths.items()][:2])
    return Broken("WrongLength", "as many values in each column", returned, _FAILS)


def _kind_of(value: object) -> str:
    name = type(value).__name__
    return "None" if value is None else f"{'an' if name[0] in 'aeiouAEIOU' else 'a'} {name}"
