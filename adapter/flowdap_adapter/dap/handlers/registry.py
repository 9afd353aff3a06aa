"""Which handler takes which request."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeVar

from flowdap_adapter.dap.connection import Json
from flowdap_adapter.dap.session import Session

_Function = TypeVar("_Function", bound=Callable[[Session, Any], Awaitable[Json | None]])


class Handler(NamedTuple):
    arguments: type
    run: Callable[[Session, Any], Awaitable[Json | None]]


HANDLERS: dict[str, Handler] = {}


def handles(command: str) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        HANDLERS[command] = Handler(function.__annotations__["args"], function)
        return function

    return register
