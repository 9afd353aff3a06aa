"""`dask.dataframe`.

The hooks are where expressions are made. Around the public methods they would move the line that
Dask's warnings point to.
"""

import threading
from collections.abc import Callable, Mapping, Sized
from functools import partial
from typing import Any, NamedTuple

from flowdap import udfs
from flowdap.contracts import Contract
from flowdap.engines.dask import contracts
from flowdap.engines.dask.stand_ins import FrameStandIn, call_unobserved, stand_in
from flowdap.engines.fitting import Fitting

_EXPRESSIONS = "dask.dataframe.dask_expr._expr"
_GROUPS = "dask.dataframe.dask_expr._groupby"

_Operands = Mapping[str, Any]
_Traits = dict[str, Any]


class _Step(NamedTuple):
    operand: str
    """The one that holds the UDF."""
    traits: Callable[[_Operands], _Traits | None]
    contract: Callable[..., Contract | None] | None = None


class _Guess(threading.local):
    meta: object = None
    """The last one that Dask has inferred, which it then passes on as if the user had given it."""


_guess = _Guess()


def hook(fitting: Fitting) -> None:
    create = partial(_create, fitting)
    for name in "MapPartitions", "Apply", "Map":
        fitting.around(_EXPRESSIONS, f"{name}.__new__", create, takes="cls")
    fitting.around(_GROUPS, "GroupByApply.__new__", create, takes="cls")
    # These see to made-up rows for functions that have no stand-in, or none yet.
    fitting.around(_EXPRESSIONS, "emulate", _infer, takes="func")
    fitting.around(_GROUPS, "_meta_apply_transform", _infer, takes="obj grp_func")
    fitting.around("pandas.core.apply", "FrameApply.apply_empty_result", _on_empty, takes="self")
    fitting.around("pandas.core.apply", "FrameApply.apply_series_generator", _on_rows, takes="self")


def _create(
    fitting: Fitting, original: Callable[..., Any], kind: Any, /, *args: Any, **kwargs: Any
) -> object:
    step = _STEPS.get(kind.__name__)
    if step is None or kwargs.get("_determ_token"):  # it is being unpickled
        return original(kind, *args, **kwargs)
    made, operands = None, {}
    with fitting.probing():
        operands = dict(zip(kind._parameters, args, strict=False)) | kwargs
        given = operands[step.operand]
        # pandas treats a callable that is also a mapping or a list as the latter.
        is_plain = not any(hasattr(type(given), name) for name in ("keys", "__iter__"))
        if is_plain and (traits := step.traits(operands)) is not None:
            function = stand_in(given, FrameStandIn, **traits)
            made = None if function is given else function
        if made and step.operand in kwargs:
            kwargs[step.operand] = made
        elif made:
            index = kind._parameters.index(step.operand)
            args = *args[:index], made, *args[index + 1 :]
    given_meta = operands.get("meta")
    is_declared = given_meta is not _guess.meta and not _is_left_out(given_meta)
    expression = original(kind, *args, **kwargs)
    if made and step.contract and _is_enforced(operands):
        meta = expression._meta  # Dask's next step too. It may call the UDF, which may raise.
        with fitting.probing():
            made.promise(step.contract(meta, is_declared=is_declared))
    return expression


def _infer(original: Callable[..., object], /, *args: Any, **kwargs: Any) -> object:
    assert udfs.debugger is not None
    with udfs.debugger.unobserved():
        meta = _guess.meta = original(*args, **kwargs)
    return meta


def _on_empty(original: Callable[[Any], object], applying: Any) -> object:
    """For an empty partition pandas makes up a row of its own, and swallows any exception."""
    if isinstance(applying.func, FrameStandIn):
        applying.func = partial(call_unobserved, applying.func.__wrapped__)
    return original(applying)


def _on_rows(original: Callable[[Any], object], applying: Any) -> object:
    """Each row is spared the way through the stand-in."""
    assert udfs.debugger is not None
    if isinstance(applying.func, FrameStandIn):
        with udfs.debugger.unobserved():
            applying.func = applying.func.admit(())
    return original(applying)


def _is_left_out(meta: object) -> bool:
    return meta is None or type(meta).__name__ == "_NoDefault"


def _is_enforced(operands: _Operands) -> bool:
    # With `required_columns`, the optimizer changes both the input and `meta`.
    return operands.get("enforce_metadata", True) and operands.get("required_columns") is None


def _partitions(operands: _Operands) -> _Traits:
    skip = udfs.nothing if _is_enforced(operands) else None  # Dask puts `meta` in its place
    return _batches("map_partitions", skip)


def _overlaps(operands: _Operands) -> _Traits:
    return _batches("map_overlap", None)


def _groups(operands: _Operands) -> _Traits:
    return _batches("groupby.apply", udfs.null) | {"count_output": _count_of_group}


def _batches(kind: str, skip: Callable[..., object] | None) -> _Traits:
    return {
        "kind": kind,
        "skip": skip,
        "count_rows": _count_rows,
        "count_output": len,
        "shares_arguments": True,
    }


def _applied_rows(operands: _Operands) -> _Traits | None:
    options = operands.get("kwargs") or {}
    if "engine" in options:  # it compiles the function
        return None
    is_unary = not operands.get("args") and options.keys() <= {"axis", "result_type", "raw"}
    return {"kind": "apply", "arguments": udfs.ROW_ALONE if is_unary else None, "roams": True}


def _mapped_rows(operands: _Operands) -> _Traits:
    return {"kind": "map", "arguments": udfs.ROW_ALONE, "roams": True}


def _count_rows(partition: Sized, /, *_args: object, **_kwargs: object) -> int:
    return len(partition)


def _count_of_group(result: Any) -> int:
    return len(result) if getattr(result, "ndim", 0) == 2 else int(result is not None)


_STEPS = {
    "MapPartitions": _Step("func", _partitions, contracts.for_partition),
    "MapOverlap": _Step("func", _overlaps),
    "Apply": _Step("function", _applied_rows, contracts.for_row),
    "Map": _Step("arg", _mapped_rows, contracts.for_row),
    "GroupByApply": _Step("func", _groups, contracts.for_group),
}
