"""The facets of numpy's arrays and pandas's tables, imported when the job brings the first one."""

import sys
from typing import Any

from flowdap.snapshots.facets import BYTES_PER_MEMBER, Facet


def plain(array: Any) -> Any:
    """A view without the overrides of a subclass."""
    ndarray = sys.modules["numpy"].ndarray
    return ndarray.view(array, ndarray)


def _read_array(value: Any) -> Any:
    array = plain(value)
    return array.copy("K") if array.flags.writeable else array


def _write_array(value: Any, contents: Any) -> None:
    plain(value)[...] = contents


def _weigh_array(value: Any) -> int:
    array = plain(value)
    if array.dtype.hasobject:
        return int(array.size)
    return array.nbytes // BYTES_PER_MEMBER if array.flags.writeable else 0


def _objects(array: Any) -> list[object]:
    return array.ravel().tolist() if array.dtype.hasobject else []


def object_blocks(table: Any) -> list[Any]:
    """The arrays behind the columns that hold arbitrary objects."""
    ndarray = sys.modules["numpy"].ndarray
    arrays = (block.values for block in table._mgr.blocks)
    return [array for array in arrays if type(array) is ndarray and array.dtype.hasobject]


def dtypes_of(table: Any) -> list[Any]:
    """Of each column. `dtypes` would build a Series of them."""
    return list(table._mgr.get_dtypes())


def _copies_on_write() -> bool:
    pandas = sys.modules["pandas"]
    return not pandas.__version__.startswith("2.") or pandas.options.mode.copy_on_write is True


def _read_table(value: Any) -> Any:
    # `value.copy()` would call the constructor of a subclass.
    pandas = sys.modules["pandas"]
    base = pandas.Series if issubclass(type(value), pandas.Series) else pandas.DataFrame
    table = object.__new__(base)
    pandas.core.generic.NDFrame.__init__(table, value._mgr)
    _write_table(table, value)
    return table


def _write_table(value: Any, contents: Any) -> None:
    fields = vars(value)
    fields["_mgr"] = contents._mgr.copy(deep=not _copies_on_write())
    fields["_attrs"] = dict(contents._attrs)
    if "_name" in vars(contents):
        fields["_name"] = contents._name
    if "_item_cache" in fields:  # before pandas 3
        fields["_item_cache"] = {}


def _weigh_table(value: Any) -> int:
    copied = 0 if _copies_on_write() else sum(block.values.nbytes for block in value._mgr.blocks)
    return copied // BYTES_PER_MEMBER + sum(int(array.size) for array in object_blocks(value))


def _table_members(table: Any) -> list[object]:
    members = []
    for array in object_blocks(table):
        members += _objects(array)
    return members


ARRAY = Facet(_read_array, _write_array, _weigh_array, _objects)
TABLE = Facet(_read_table, _write_table, _weigh_table, _table_members)
