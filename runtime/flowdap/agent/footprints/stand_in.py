"""What it takes for a spy to pass for the function that it watches."""

import functools
from types import BuiltinFunctionType, FrameType, ModuleType
from typing import Any

from flowdap.callables import Function
from flowdap.cpython import hide_current_frame

# A warning's `stacklevel` does not count a frame whose file has these two words in its name.
_UNCOUNTED_FILE = "<flowdap, as unseen as importlib._bootstrap>"


class StandIn:
    """Like a built-in, it never becomes a method. It equals the original, for the sake of
    `os.supports_dir_fd`, and is pickled by its public name."""

    __slots__ = ("__call__", "__dict__", "__weakref__", "_address")
    __wrapped__: Function

    def __init__(self, owner: ModuleType, name: str, spy: Function) -> None:
        self.__call__, self._address = spy, f"{owner.__name__}:{name}"
        functools.update_wrapper(self, getattr(owner, name))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Never a Python function, which cloudpickle would take apart."""
        is_builtin = isinstance(self.__wrapped__, BuiltinFunctionType)
        return BuiltinFunctionType if is_builtin else StandIn

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce__(self) -> tuple[Any, ...]:
        import pkgutil

        return pkgutil.resolve_name, (self._address,)


def uncounted(spy: Function) -> Function:
    """A library that warns its caller then skips the spy."""
    spy.__code__ = spy.__code__.replace(co_filename=_UNCOUNTED_FILE)
    return spy


def call_from(caller: FrameType, function: Function, args: Any, kwargs: Any) -> object:
    """A built-in's warning names the innermost frame, so this makes one just like the caller's."""
    code = compile("function(*args, **kwargs)", caller.f_code.co_filename, "eval")
    code = code.replace(co_firstlineno=caller.f_lineno or 1)
    try:
        return eval(code, caller.f_globals, {"function": function, "args": args, "kwargs": kwargs})
    except BaseException as error:
        hide_current_frame(error)
        hide_current_frame(error)  # the likeness
        raise
