"""What lies in Dask's graphs in place of a UDF."""

import operator
import sys
import threading
import weakref
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from flowdap import abroad, cpython, origins, udfs
from flowdap.callables import Function, Wrappers, dissect
from flowdap.contracts import Contract
from flowdap.engines.dask import tasks

_wrappers = Wrappers()


class _Door(threading.local):
    """What a call of the stand-in comes to. For the length of a task, that is the gate itself."""

    def __init__(self, first_call: Function) -> None:
        self.call = first_call


class StandIn(udfs.Travelling):
    """It has the UDF's name, signature and token. It stays a stand-in on every trip."""

    have_arrived = False
    """Some stand-in has been unpickled in this process."""

    def __init__(self, function: Function, udf: udfs.Udf, name: str, edits: int) -> None:
        super().__init__(function, udf)
        self.__name__ = name
        self._edits = edits
        self._gate: Function | None = None
        """Held so that later tasks find it built."""
        self._door = _Door(partial(_enter, weakref.ref(self)))

    if not TYPE_CHECKING:
        # A method would put a frame between the engine's loop and the gate, for every row.
        __call__ = property(operator.attrgetter("_door.call"))

    @property
    def udf(self) -> udfs.Udf:
        return self._udf

    def gate(self) -> Function:
        """What to call in the current task."""
        gate = self._gate = udfs.gated(self.__wrapped__, self._udf)
        return gate

    def admit(self, args: tuple[object, ...]) -> Function:
        """What to call with these arguments, which are the first in this task or outside any."""
        gate = self.gate()
        if tasks.current.task is not None:
            tasks.current.undo.append(partial(setattr, self._door, "call", self._door.call))
            self._door.call = gate
        return gate

    def __dask_tokenize__(self) -> object:
        shipping = udfs.is_shipping.set(False)
        try:
            token = sys.modules["dask.tokenize"].normalize_token(self.__wrapped__)
        finally:
            udfs.is_shipping.reset(shipping)
        return salted(token, self._edits)

    def __reduce__(self) -> tuple[Any, ...]:
        if not udfs.is_shipping.get():  # it may be loaded where there is no flowdap
            if self._edits and (marks := self._marks()):
                return staticmethod, (self.__wrapped__,), marks
            return operator.getitem, ((self.__wrapped__,), 0)
        udf, passport = self._udf, abroad.passport
        if passport is None:
            parts = type(self), udf, self.__name__, self._edits, self._luggage()
            return _arrive, (*parts, self.__wrapped__)
        if udf.run not in (None, passport.run):  # the scheduler has gone on to debug another job
            return operator.getitem, ((udfs.gated(self.__wrapped__, udf),), 0)
        udf = udf._replace(run=passport.run, has_neighbours=True)
        make = partial(_arrive, type(self), udf, self.__name__, self._edits, self._luggage())
        return passport.stand_in(self.__wrapped__, make, self._marks())

    def __deepcopy__(self, memo: object) -> "StandIn":
        return self

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def _luggage(self) -> dict[str, object]:
        return {}

    def _marks(self) -> dict[str, object]:
        """What the UDF must keep of its stand-in where there is no flowdap."""
        return {}


class PartitionStandIn(StandIn):
    """A bag's partition is a list, or an iterator where Dask has fused the step before."""

    exists = False
    """This process has made or unpickled one."""

    def __init__(self, function: Function, udf: udfs.Udf, name: str, edits: int) -> None:
        super().__init__(function, udf, name, edits)
        PartitionStandIn.exists = True

    def admit(self, args: tuple[object, ...]) -> Function:
        if len(args) == 1 and isinstance(args[0], Iterator):
            return udfs.gated(self.__wrapped__, self._udf._replace(draws=True, count_rows=None))
        return self.gate()


class ImpliedStandIn(StandIn):
    """For an argument that the user left as None, which is what Dask's key is made from."""

    def __dask_tokenize__(self) -> None:
        return None


class FrameStandIn(StandIn):
    """Outside a task, Dask calls a data frame's UDFs only on rows that it has made up."""

    _token: object = None

    def promise(self, contract: Contract | None) -> None:
        self._udf = self._udf._replace(contract=contract)

    def admit(self, args: tuple[object, ...]) -> Function:
        if tasks.current.task is None:
            return partial(call_unobserved, self.__wrapped__)
        return super().admit(args)

    def __dask_tokenize__(self) -> object:
        # The scheduler lowers the plan again, and has to arrive at the client's keys.
        if self._token is None:
            self._token = super().__dask_tokenize__()
        return self._token

    def _luggage(self) -> dict[str, object]:
        return {"_token": self._token}

    def _marks(self) -> dict[str, object]:
        return {"__dask_tokenize__": partial(operator.getitem, (self.__dask_tokenize__(),), 0)}


def stand_in(function: Any, form: type[StandIn] = StandIn, /, **traits: Any) -> Any:
    """A new stand-in, if `function` is the user's own and is not handed over from inside a UDF."""
    assert udfs.debugger is not None
    if not is_wanted(function):
        return function
    udf = udfs.declare(function, locate=tasks.locate, **traits)
    name = sys.modules["dask.utils"].funcname(function)
    return form(function, udf, name, udfs.debugger.count_edits())


def for_task(function: Any, kind: str, *, is_unary: bool) -> Any:
    """One stand-in serves all the tasks that a function is submitted for."""
    assert udfs.debugger is not None
    if udfs.debugger.is_in_udf(cpython.get_frame()):
        return function
    arguments = udfs.ROW_ALONE if is_unary else None
    make = partial(stand_in, function, kind=kind, arguments=arguments, shares_arguments=True)
    purpose: Hashable = kind, is_unary, udfs.debugger.count_edits()
    return _wrappers.get(function, purpose, make)


def is_wanted(function: Any) -> bool:
    assert udfs.debugger is not None
    if not callable(function) or isinstance(function, StandIn) or udfs.debugger.is_shared:
        return False
    if hasattr(type(function), "__dask_graph__"):  # a delayed function is part of the graph
        return False
    udfs.debugger.settle()
    entry = dissect(function).entry
    return (
        entry is not None
        and origins.is_users(entry.__code__.co_filename)
        # Workers tell a coroutine function by its type, and run it on their event loop.
        and not entry.__code__.co_flags & cpython.CO_COROUTINE
        and not udfs.debugger.is_in_udf(cpython.get_frame())
    )


def salted(token: object, edits: int) -> object:
    """An imported function's token is its name, so results from before an edit would be reused.

    So would those of another run's edit, on a cluster that keeps them.
    """
    assert udfs.debugger is not None
    return (token, udfs.debugger.run_folder, edits) if edits else token


def call_unobserved(function: Callable[..., object], /, *args: Any, **kwargs: Any) -> object:
    assert udfs.debugger is not None
    try:
        with udfs.debugger.unobserved():
            return function(*args, **kwargs)
    except BaseException as error:
        cpython.hide_current_frame(error)
        raise


def _enter(reference: "weakref.ref[StandIn]", /, *args: Any, **kwargs: Any) -> object:
    assert udfs.debugger is not None
    try:
        with udfs.debugger.unobserved():
            function = reference().admit(args)  # type: ignore[union-attr]
        return function(*args, **kwargs)
    except BaseException as error:
        cpython.hide_current_frame(error)
        raise


def _arrive(
    form: type[StandIn],
    udf: udfs.Udf,
    name: str,
    edits: int,
    luggage: dict[str, object],
    function: Function,
) -> StandIn:
    StandIn.have_arrived = True
    vars(arrived := form(function, udf, name, edits)).update(luggage)
    return arrived
