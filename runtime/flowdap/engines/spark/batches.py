"""Counting the rows of batches and groups, and what Spark is given for one that is skipped."""

import json
from importlib import import_module
from typing import Any, NamedTuple

rows_due = 0
"""How many rows a scalar UDF was last given, and so has to give. Spark calls them in turn."""


def rows_of_columns(*columns: Any, **named: Any) -> int:
    return len(next(iter((*columns, *named.values())), ()))


def note_rows_due(*columns: Any, **named: Any) -> int:
    global rows_due
    rows_due = rows_of_columns(*columns, **named)
    return rows_due


def rows_of_item(item: Any) -> int:
    """An iterator gives a tuple for a UDF of several columns."""
    return len(item[0] if type(item) is tuple else item)


def rows_of_group(*key_and_group: Any) -> int:
    return len(key_and_group[-1])


def rows_of_cogroup(*key_and_groups: Any) -> int:
    return sum(map(len, key_and_groups[-2:]))


def empty_frame(*_args: object) -> object:
    return import_module("pandas").DataFrame()


# These are tuples, and hold their type as JSON, so that every task's copy is equal.


class PandasNulls(NamedTuple):
    declared: str

    def __call__(self, *columns: Any, **named: Any) -> object:
        pandas, declared = import_module("pandas"), json.loads(self.declared)
        nulls = pandas.Series([None] * rows_of_columns(*columns, **named), dtype=object)
        if isinstance(declared, dict) and declared["type"] == "struct":
            return pandas.DataFrame({field["name"]: nulls for field in declared["fields"]})
        return nulls


class ArrowNulls(NamedTuple):
    declared: str

    def __call__(self, *columns: Any, **named: Any) -> object:
        length = rows_of_columns(*columns, **named)
        return import_module("pyarrow").nulls(length, _arrow_type(self.declared))


class EmptyTable(NamedTuple):
    declared: str

    def __call__(self, *_args: object) -> object:
        return import_module("pyarrow").schema(list(_arrow_type(self.declared))).empty_table()


def _arrow_type(declared: str) -> Any:
    parsed = import_module("pyspark.sql.types")._parse_datatype_json_string(declared)
    return import_module("pyspark.sql.pandas.types").to_arrow_type(parsed, timezone="UTC")
