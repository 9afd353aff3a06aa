"""Compares, merges and rewrites the contents that facets read. None of them is changed in place."""

import sys
from collections.abc import Callable
from difflib import SequenceMatcher
from operator import is_
from typing import Any

from flowdap.snapshots.arrays import ARRAY, TABLE, object_blocks
from flowdap.snapshots.facets import DICT, Facet


class Entangled(Exception):
    """One change cannot be told apart from the other."""


def same(facet: Facet, one: Any, other: Any) -> bool:
    """Whether they hold the very same members, or else the same bytes."""
    if facet is ARRAY:
        return one is other or (same_layout(one, other) and _same_cells(one, other))
    if facet is TABLE:
        return _same_table(one, other)
    if type(one) is dict:
        return _identical(one, other) and _identical(one.values(), other.values())
    if type(one) is set:
        return set(map(id, one)) == set(map(id, other))
    return _identical(one, other) if type(one) is list else bool(one == other)


def same_layout(one: Any, other: Any) -> bool:
    return bool(one.shape == other.shape and one.dtype == other.dtype)


def replaced(facet: Facet, contents: Any, swap: Callable[[Any], Any]) -> Any:
    """With each member swapped, other than those that are found by their hash."""
    if type(contents) is dict:
        return {key: swap(member) for key, member in contents.items()}
    if type(contents) is list:
        return list(map(swap, contents))
    if facet in (ARRAY, TABLE) and any(swap(m) is not m for m in facet.members(contents)):
        contents = contents.copy()
        for array in object_blocks(contents) if facet is TABLE else [contents]:
            for index in sys.modules["numpy"].ndindex(array.shape):
                array[index] = swap(array[index])
    return contents


def merged(facet: Facet, base: Any, before: Any, after: Any) -> Any:
    """`base`, with the change that led from `before` to `after`."""
    if same(facet, base, before):
        return after
    if facet is ARRAY:
        return _merged_array(base, before, after)
    if facet is TABLE:
        return _merged_table(base, before, after)
    if type(base) is dict:
        kept = {key: member for key, member in base.items() if key in after or key not in before}
        return kept | {k: v for k, v in after.items() if k not in before or before[k] is not v}
    if type(base) is set:
        return base - (before - after) | (after - before)
    return type(base)(_merged_list(list(base), list(before), list(after)))


def _identical(one: Any, other: Any) -> bool:
    return len(one) == len(other) and all(map(is_, one, other))


def _same_cells(one: Any, other: Any) -> bool:
    if one.dtype.kind == "T":  # the bytes of these strings are kept elsewhere
        return bool(one.tolist() == other.tolist())
    return bool(one.tobytes() == other.tobytes())


def _same_table(one: Any, other: Any) -> bool:
    if not all(a.identical(b) for a, b in zip(one.axes, other.axes, strict=True)):
        return False
    if not same(DICT, one.attrs, other.attrs):
        return False
    if one.ndim == 1:
        return one.name is other.name and _same_column(one, other)
    return all(_same_column(one.iloc[:, i], other.iloc[:, i]) for i in range(one.shape[1]))


def _same_column(one: Any, other: Any) -> bool:
    if one.dtype == other.dtype == object:
        return _same_cells(one.to_numpy(), other.to_numpy())
    return bool(one.equals(other))


def _merged_list(base: list[Any], before: list[Any], after: list[Any]) -> list[Any]:
    in_base = _alignment(before, base)
    result = [[member] for member in base] + [[]]
    for tag, start, end, first, last in _edits(before, after):
        if tag == "equal":
            continue
        places = [in_base[index] for index in range(start, end) if index in in_base]
        for place in places:
            result[place] = []
        following = (in_base[index] for index in range(end, len(before)) if index in in_base)
        place = places[0] if places else next(following, len(base))
        result[place][:0] = after[first:last]
    return [member for members in result for member in members]


def _alignment(changed: list[Any], base: list[Any]) -> dict[int, int]:
    """Where each place in a list was before the UDF changed it, if it was there."""
    if len(changed) == len(base) and sorted(map(id, changed)) == sorted(map(id, base)):
        return dict(zip(_by_identity(changed), _by_identity(base), strict=True))
    places: dict[int, int] = {}
    for _, start, end, first, last in _edits(changed, base):
        places.update(zip(range(start, end), range(first, last), strict=False))
    return places


def _by_identity(members: list[Any]) -> list[int]:
    return sorted(range(len(members)), key=lambda index: id(members[index]))


def _edits(one: list[Any], other: list[Any]) -> list[tuple[str, int, int, int, int]]:
    if len(one) == len(other):
        pairs = enumerate(zip(one, other, strict=True))
        return [("equal" if a is b else "replace", i, i + 1, i, i + 1) for i, (a, b) in pairs]
    return list(SequenceMatcher(None, list(map(id, one)), list(map(id, other))).get_opcodes())


def _merged_array(base: Any, before: Any, after: Any) -> Any:
    if not (same_layout(base, before) and same_layout(base, after)):
        raise Entangled
    if base.dtype == object:
        changed = sys.modules["numpy"].frompyfunc(is_, 2, 1)(before, after) == 0
    else:
        changed = (before != after) & ((before == before) | (after == after))  # NaN stays NaN
    result = base.copy()
    result[changed] = after[changed]
    return result


def _merged_table(base: Any, before: Any, after: Any) -> Any:
    if not all(axis.is_unique for table in (base, before, after) for axis in table.axes):
        raise Entangled
    result = base.drop(index=before.index.difference(after.index), errors="ignore")
    if base.ndim == 1:
        return _merged_column(result, before, after)
    if not after.index.isin(before.index).all():
        raise Entangled
    result = result.drop(columns=before.columns.difference(after.columns), errors="ignore")
    for label, column in after.items():
        if label in before and _same_column(before[label].loc[after.index], column):
            continue
        if label in before and label in result:
            column = _merged_column(result[label], before[label], column)
        result[label] = column
    return result


def _merged_column(base: Any, before: Any, after: Any) -> Any:
    if base.index.equals(before.index) and _same_column(base, before):
        return after
    cells, old = dict(base.items()), dict(before.items())
    for label, cell in after.items():
        if label not in old or not _same_cell(old[label], cell):
            cells[label] = cell
    dtype = object if object in (base.dtype, after.dtype) else None
    column = type(base)(cells, name=base.name, dtype=dtype).rename_axis(base.index.names)
    if column.dtype != base.dtype == after.dtype:
        column = column.astype(base.dtype)
    return column


def _same_cell(one: Any, other: Any) -> bool:
    pandas = sys.modules["pandas"]
    if one is other or not all(map(pandas.api.types.is_scalar, (one, other))):
        return one is other
    missing = pandas.isna(one), pandas.isna(other)
    return all(missing) if any(missing) else bool(one == other)
