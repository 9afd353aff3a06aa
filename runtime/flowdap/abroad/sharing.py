"""Edits in a process whose modules also serve other jobs.

Each function of an edited module becomes a switch between two twins. This job's calls go to one
that takes the edits, and all others to one with the code that it had.
"""

from __future__ import annotations

import builtins
import marshal
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any

from flowdap import cpython
from flowdap.callables import dissect
from flowdap.copies import content_of, originals
from flowdap.edits import EditError, codes, heap
from flowdap.edits.editor import Editor
from flowdap.edits.prepared import VERSION, Prepared
from flowdap.edits.stage import Stage
from flowdap.probes import compile_quietly
from flowdap.wire import messages

if TYPE_CHECKING:
    from flowdap.abroad.guest import Guest

_SWITCH = """
{async_}def switch(*args, **kwargs):
    choose = "<choose>"
    hide_current_frame = "<hide>"
    try:
        return {await_}choose()(*args, **kwargs)
    except BaseException as error:
        hide_current_frame(error)
        raise
"""


class GuestEditor(Editor):
    def __init__(self, guest: Guest) -> None:
        super().__init__(guest.fixes.versions, guest.breakpoints.store.original, guest.fixes.fetch)
        self._guest = guest
        self._twins: dict[FunctionType, FunctionType] = {}
        """This job's, by the switch that leads to it and by itself."""
        self._switches: dict[int, tuple[FunctionType, CodeType]] = {}
        """By the id of a switch's code: its function, and the code that others run."""
        self._added: dict[int, tuple[heap.Namespace, set[str]]] = {}

    def read(self, filename: str) -> bytes | None:
        if filename in self.versions.modules and (text := content_of(filename)):
            return text
        sent: bytes | None = self._guest.request(messages.ReadSource(originals[filename]))
        if not self._guest.is_connected:
            raise EditError(f"{filename} is not on this machine, and the coordinator is gone")
        return sent or content_of(filename)

    def prepare(self, revisions: Iterable[Mapping[str, Any]]) -> Prepared:
        prepared = super().prepare(revisions)
        prepared.heap = [self._twins.get(each, each) for each in prepared.heap]
        return prepared

    def editable(self, function: FunctionType) -> FunctionType:
        is_common = self._guest.is_shared and not heap.is_copy(function.__globals__)
        if is_common and function not in self._twins:
            self._split(function)
        return self._twins.get(function, function)

    def permit(self, stage: Stage) -> None:
        """A new global harms no other job. A change to what is there would."""
        if stage.is_copy or not self._guest.is_shared:
            return
        _, own = self._added.setdefault(id(stage.namespace), (stage.namespace, {VERSION}))
        for name in sorted(stage.touched - own):
            root = name.partition(".")[0]
            if root not in own and (root in stage.namespace or hasattr(builtins, root)):
                raise EditError(
                    f"{stage.namespace['__name__']}.{name} also serves other jobs on the "
                    "cluster's workers. Put the change inside a function, or give it a new name"
                )
        own |= stage.touched

    def undo(self) -> None:
        for function, theirs in self._switches.values():
            _set_code(function, theirs)
            if vars(function).get("__wrapped__") is self._twins[function]:
                del vars(function)["__wrapped__"]
        for namespace, names in self._added.values():
            for name in names:
                namespace.pop(name, None)
        self._switches, self._added = {}, {}

    def unswitched(self, code: CodeType) -> CodeType:
        return self._switches[id(code)][1] if id(code) in self._switches else code

    def _split(self, function: FunctionType) -> None:
        guest, code = self._guest, function.__code__
        # A copy at every depth, which neither edits nor the constants of `code` lead to.
        theirs = _twin(function, marshal.loads(marshal.dumps(guest.pristine(code))))
        ours = _twin(function, code)

        def choose() -> FunctionType:
            is_agents = threading.get_ident() in cpython.hidden_threads  # as for `%all`
            return ours if is_agents or guest.owns(cpython.get_frame(1)) else theirs

        switch = _switch(code, choose)
        with guest.lock:
            self._twins |= {function: ours, ours: ours}
            self._switches[id(switch)] = function, theirs.__code__
            vars(function).setdefault("__wrapped__", ours)
            _set_code(function, switch)
            for route in guest.routes:
                if route.anatomy.entry is function:
                    route.anatomy = dissect(route.function)


def _twin(function: FunctionType, code: CodeType) -> FunctionType:
    namespace, closure = function.__globals__, function.__closure__
    twin = FunctionType(code, namespace, function.__name__, function.__defaults__, closure)
    twin.__kwdefaults__, twin.__qualname__ = function.__kwdefaults__, function.__qualname__
    return twin


def _switch(code: CodeType, choose: Callable[[], FunctionType]) -> CodeType:
    is_async = bool(code.co_flags & cpython.CO_COROUTINE)
    source = _SWITCH.format(async_="async " * is_async, await_="await " * is_async)
    _, switch = codes.walk(compile_quietly(source, "exec"))
    switch = codes.with_free_variables(switch, tuple(f".{name}" for name in code.co_freevars))
    helpers = {"<choose>": choose, "<hide>": cpython.hide_current_frame}
    return switch.replace(co_consts=tuple(helpers.get(each, each) for each in switch.co_consts))


def _set_code(function: FunctionType, code: CodeType) -> None:
    with warnings.catch_warnings(action="ignore"):  # a generator's switch is no generator
        function.__code__ = code
