"""`@ray.remote` functions, and the methods of actors."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from types import MethodType
from typing import Any
from weakref import WeakKeyDictionary

from flowdap import cpython, udfs
from flowdap.callables import Function, class_attribute, dissect
from flowdap.engines.ray import cluster, standins, tasks
from flowdap.engines.ray.internals import FITTING, is_users
from flowdap.udfs import Udf

_MANAGER = "ray._private.function_manager"
_TRACE_ARGUMENT = "_ray_trace_ctx"

_method_udfs: WeakKeyDictionary[Function, Udf] = WeakKeyDictionary()
"""Of the actor classes that have arrived in this process."""


def install() -> None:
    FITTING.around("ray.remote_function", "pickle_dumps", _export, takes="obj error_msg")
    FITTING.around(_MANAGER, "pickle_dumps", _export, takes="obj error_msg")
    FITTING.around(
        _MANAGER,
        "FunctionActorManager._make_actor_method_executor",
        _make_executor,
        takes="self method_name method",
    )


def _export(dumps: Callable[..., bytes], obj: Any, error_msg: str) -> bytes:
    stand_in = None
    if cluster.has_agents:
        with FITTING.probing():
            stand_in = _class_stand_in(obj) if isinstance(obj, type) else _function_stand_in(obj)
    if stand_in is not None:
        # Where it cannot be pickled, Ray is to explain that of the user's own.
        with suppress(Exception), udfs.shipping():
            return dumps(stand_in, error_msg)
    return dumps(obj, error_msg)


def _declare(function: Function, kind: str, **traits: Any) -> Udf:
    is_async_generator = inspect.isasyncgenfunction(function)
    iterates = is_async_generator or inspect.isgeneratorfunction(function)
    return tasks.declare(
        function,
        kind=kind,
        iterates=iterates,
        awaits=is_async_generator or inspect.iscoroutinefunction(function),
        skip=udfs.nothing if iterates else udfs.null,
        **traits,
    )


def _function_stand_in(function: Function) -> udfs.Travelling | None:
    if not is_users(function):
        return None
    udf = _declare(function, "remote", arguments=dissect(function).fixed_parameters)
    return udfs.Travelling(function, udf)


def _class_stand_in(kind: type) -> "_TravellingClass | None":
    methods = {}
    for name, member in inspect.getmembers(kind, inspect.isroutine):
        if not is_users(function := _own_function(member)):
            continue
        if name == "__init__":
            methods[name] = standins.declare_constructor(kind, function)
        elif name == "__call__":
            methods[name] = _declare(function, "method", name=kind.__name__)
        elif not (name.startswith("__") and name.endswith("__")):
            methods[name] = _declare(function, "method")
    return _TravellingClass(kind, methods) if methods else None


class _TravellingClass:
    """Is unpickled as the class itself. Its methods are gated only where Ray calls them."""

    def __init__(self, kind: type, methods: dict[str, Udf]) -> None:
        self._arguments = kind, methods

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, self._arguments


def _arrive(kind: type, methods: dict[str, Udf]) -> type:
    for name, udf in methods.items():
        _method_udfs[_own_function(getattr(kind, name))] = udf
    return kind


def _own_function(method: Any) -> Any:
    """Without its class, and without the wrappers that Ray adds for tracing."""
    method = getattr(method, "__func__", method)
    while inspect.isfunction(method) and method.__code__.co_name == "_resume_span":
        method = vars(method)["__wrapped__"]
    return method


def _make_executor(
    original: Callable[..., Function], manager: Any, method_name: str, method: Function
) -> Function:
    plain = original(manager, method_name, method)
    with FITTING.probing():
        function = _own_function(method)
        if inspect.isfunction(function) and (udf := _method_udfs.get(function)):
            return _gated_executor(plain, method_name, method, udf)
    return plain


def _gated_executor(plain: Function, name: str, method: Function, udf: Udf) -> Function:
    gates: dict[int, Function] = {}

    def bound_to(actor: object) -> Function:
        if inspect.ismethod(method) or isinstance(class_attribute(type(actor), name), staticmethod):
            return method
        return MethodType(_own_function(method), actor)

    def execute(actor: object, /, *args: Any, **kwargs: Any) -> object:
        try:
            if kwargs.get(_TRACE_ARGUMENT) is not None:
                return plain(actor, *args, **kwargs)
            kwargs.pop(_TRACE_ARGUMENT, None)
            if id(actor) not in gates:
                gates[id(actor)] = udfs.gated(bound_to(actor), udf)
            return gates[id(actor)](*args, **kwargs)
        except BaseException as error:
            cpython.hide_current_frame(error)
            raise

    vars(execute).update(vars(plain))  # Ray looks there for the method's kind
    return execute
