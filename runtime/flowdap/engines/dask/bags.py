"""`dask.bag`."""

import inspect
import operator
from collections.abc import Callable, Sized
from functools import partial
from typing import Any

from flowdap import udfs
from flowdap.callables import dissect
from flowdap.engines.dask.stand_ins import ImpliedStandIn, PartitionStandIn, StandIn, stand_in
from flowdap.engines.dask.streams import stream
from flowdap.engines.fitting import Fitting

_MODULE = "dask.bag.core"
_PAIR = ("total", "row")

# Each takes the arguments of Dask's function, by name, and puts stand-ins among them.
_Substitute = Callable[[dict[str, Any]], None]

# Two branches of a graph are handed the same rows, and threads may run them at once.
_stand_in = partial(stand_in, shares_arguments=True)


def hook(fitting: Fitting) -> None:
    for path, (takes, substitute) in _ENTRANCES.items():
        fitting.around(_MODULE, path, partial(_hand_over, fitting, substitute), takes=takes)
    fitting.around(_MODULE, "map_chunk", _map_chunk, takes="f iters iter_kwarg_keys kwargs")


def _hand_over(
    fitting: Fitting,
    substitute: _Substitute,
    original: Callable[..., object],
    /,
    *args: Any,
    **kwargs: Any,
) -> object:
    with fitting.probing():
        if call := _bind(original, args, kwargs):
            substitute(call.arguments)
            args, kwargs = call.args, call.kwargs
    return original(*args, **kwargs)


def _bind(function: Callable[..., object], args: Any, kwargs: Any) -> inspect.BoundArguments | None:
    try:
        call = inspect.signature(function).bind(*args, **kwargs)
    except TypeError:  # the user's mistake, and Dask's to report
        return None
    call.apply_defaults()
    return call


def _map_chunk(
    original: Callable[..., object],
    f: object,
    iters: list[Any],
    iter_kwarg_keys: object = None,
    kwargs: object = None,
) -> object:
    if isinstance(f, StandIn) and len(iters) == 1 and not iter_kwarg_keys and not kwargs:
        return stream(f, iters[0])
    return original(f, iters, iter_kwarg_keys, kwargs)


def _map(given: dict[str, Any]) -> None:
    is_unary = len(given["args"]) == 1 and not given["kwargs"]
    traits = {"arguments": udfs.ROW_ALONE, "streams": True} if is_unary else {}
    given["func"] = _stand_in(given["func"], kind="map", **traits)


def _starmap(given: dict[str, Any]) -> None:
    given["func"] = _stand_in(given["func"], kind="starmap")


def _filter(given: dict[str, Any]) -> None:
    given["predicate"] = _stand_in(
        given["predicate"], kind="filter", arguments=udfs.ROW_ALONE, count_output=operator.truth
    )


def _remove(given: dict[str, Any]) -> None:
    given["predicate"] = _stand_in(
        given["predicate"],
        kind="remove",
        arguments=udfs.ROW_ALONE,
        skip=_true,
        count_output=operator.not_,
    )


def _map_partitions(given: dict[str, Any]) -> None:
    iterates = _is_generator_function(given["func"])
    given["func"] = _stand_in(
        given["func"],
        PartitionStandIn,
        kind="map_partitions",
        iterates=iterates,
        skip=_no_rows,
        count_rows=_count_rows,
        count_output=None if iterates else len,
    )


def _reduction(given: dict[str, Any]) -> None:
    for name in "perpartition", "aggregate":
        given[name] = _stand_in(
            given[name], PartitionStandIn, kind="reduction", skip=None, count_rows=_count_rows
        )


def _fold(given: dict[str, Any]) -> None:
    given["combine"] = _combiner(given["combine"] or given["binop"], StandIn, "fold")
    given["binop"] = _folder(given["binop"], "fold")


def _foldby(given: dict[str, Any]) -> None:
    given["key"] = _key(given["key"])
    if given["combine"] is not None:
        given["combine"] = _combiner(given["combine"], StandIn, "foldby")
    elif isinstance(implied := _combiner(given["binop"], ImpliedStandIn, "foldby"), ImpliedStandIn):
        given["combine"] = implied
    given["binop"] = _folder(given["binop"], "foldby")


def _accumulate(given: dict[str, Any]) -> None:
    given["binop"] = _folder(given["binop"], "accumulate")


def _distinct(given: dict[str, Any]) -> None:
    given["key"] = _key(given["key"])


def _folder(function: object, kind: str) -> object:
    return _stand_in(function, kind=kind, arguments=_PAIR, accumulates=True, skip=udfs.total_so_far)


def _combiner(function: object, form: type[StandIn], kind: str) -> object:
    """Its row is the total of a whole partition, which a skip would lose."""
    return _stand_in(function, form, kind=kind, arguments=_PAIR, accumulates=True, skip=None)


def _key(function: object) -> object:
    return _stand_in(function, kind="key", arguments=udfs.ROW_ALONE, skip=None)


def _is_generator_function(function: Any) -> bool:
    anatomy = dissect(function)
    return not anatomy.decorated and inspect.isgeneratorfunction(anatomy.entry)


def _count_rows(partition: Sized, /, *_args: object, **_kwargs: object) -> int:
    return len(partition)


def _no_rows(*_args: object, **_kwargs: object) -> list[object]:
    return []


def _true(_row: object) -> bool:
    return True


_ENTRANCES: dict[str, tuple[str, _Substitute]] = {
    "bag_map": ("func args kwargs", _map),
    "map_partitions": ("func", _map_partitions),
    "Bag.starmap": ("self func", _starmap),
    "Bag.filter": ("self predicate", _filter),
    "Bag.remove": ("self predicate", _remove),
    "Bag.reduction": ("self perpartition aggregate", _reduction),
    "Bag.fold": ("self binop combine", _fold),
    "Bag.foldby": ("self key binop initial combine", _foldby),
    "Bag.accumulate": ("self binop", _accumulate),
    "Bag.distinct": ("self key", _distinct),
}
