"""The seam between engines and the agent: all that an engine needs to have its UDFs debugged.

An engine calls `declare` in the driver, and `gated` wherever the UDF will run. Outside a debug
session the UDF comes back untouched.
"""

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple, Protocol

from flowdap.callables import Anatomy, Function, dissect
from flowdap.contracts import Contract
from flowdap.records import Record
from flowdap.wire.messages import ColumnUse, Operator
from flowdap.wording import encodable

ReadColumns = Callable[[], Mapping[str, list[ColumnUse]]]
NameTask = Callable[[], str]

ROW_ALONE = ("row",)
NO_ROW = object()
"""What a skipped row gives where `sweep` is to leave it out."""
SWEEP, STREAM = "__flowdap_sweep__", "__flowdap_stream__"
SWEEPS_FOR_EACH_BATCH = 32
"""To go back and forth at every row would be slower than not to sweep at all."""


def null(*_args: object, **_kwargs: object) -> None:
    """What a skipped row gives where the engine needs one value for each."""


def nothing(*_args: object, **_kwargs: object) -> tuple[()]:
    """What a skipped row gives where the engine iterates over the result."""
    return ()


def no_row(_row: object) -> object:
    return NO_ROW


def total_so_far(total: object, *_args: object) -> object:
    return total


class Udf(NamedTuple):
    """What an engine says of a UDF. It travels to the workers."""

    name: str
    bare_name: str
    """The name without the `_2` that tells namesakes apart."""
    run: str | None = None
    """`late_run`, for a worker that is older than it or serves other runs."""
    kind: str = "task"
    """The engine's own word for it, such as `map` or `pandas_udf`."""
    arguments: tuple[str, ...] | None = None
    """The engine always passes just these, by position or by name, which allows a cheaper gate."""
    sweeps: bool = False
    """The engine may hand a batch to `sweep`. Only for a plain call with known `arguments`."""
    skims: bool = False
    """It sweeps sequences, and cannot name the row of a death, so calls need no count each."""
    sweeps_scalars: bool = False
    """The columns that it sweeps hold only None, bools, numbers and strings."""
    streams: bool = False
    """The engine may draw results from a stream. Only where it `shares_arguments`, for a plain call
    of one argument with no contract."""
    private_rows: bool = False
    """Rows are unpickled for this UDF alone, so no other code of the user's has seen them."""
    locate: Callable[[], Mapping[str, object]] | None = None
    """Called on a worker's thread, at a stop and by `gated`: its partition, task and attempt."""
    iterates: bool = False
    """The engine iterates over the result, so the call lasts until that is exhausted."""
    draws: bool = False
    """The last argument is an iterator, and `row` is the item that was last drawn from it."""
    accumulates: bool = False
    """The first argument is a running total."""
    skip: Callable[..., object] | None = null
    """From a call's arguments, the result that stands for leaving its row out. None if none can."""
    count_rows: Callable[..., int] | None = None
    """For a UDF that takes a batch or a group: from a call's arguments, how many rows that is.
    If it `draws`: from an item."""
    count_output: Callable[[Any], int] | None = None
    """From a result, or an item of it if it `iterates`: how many rows that is, unless it is one."""
    contract: Contract | None = None
    carries: bool = False
    """The engine takes results that are `luggage.Carried`, and keeps `luggage.inbound`."""
    is_copied_per_task: bool = False
    """Each task unpickles the operator anew, so changes to its state do not last."""
    roams: bool = False
    """Any thread may call it. Else only the one that gated it."""
    shares_arguments: bool = False
    """It roams, and calls that overlap may be given the same objects."""
    signals: tuple[type[BaseException], ...] = ()
    """Exceptions by which the UDF speaks to its engine. They are no failures."""
    awaits: bool = False
    """It is known to be `async`, though it may be decorated: a generator if it `iterates`."""
    has_neighbours: bool = False
    """Its worker may run the tasks of other jobs too."""

    @property
    def counts_input(self) -> bool:
        return self.draws or self.count_rows is not None

    @property
    def counts_output(self) -> bool:
        return self.iterates or self.count_output is not None


class Label(NamedTuple):
    """What an engine says of a batch that it keeps. Plain data."""

    finder: str = ""
    """`module:function`. The driver calls it with the payload, the UDF's name, how many calls of
    the batch came before the one that is wanted, and `hints`. It returns a `Found`, or None."""
    hints: Sequence[int] = ()
    location: Sequence[tuple[str, object]] = ()
    remark: str = ""
    """What the user should know of this engine after a death."""


class Found(Record):
    function: Function
    args: Sequence[object]
    kwargs: Mapping[str, object]
    iterates: bool = False
    lacks: str | None = None
    """Why the call cannot be made again, if `args` are not all that it took."""


class TaskMarks(Protocol):
    def begin(self, name: NameTask | None = None) -> bool:
        """The thread has been given work. Until its end, what is not a UDF's time is transfer.

        `name()` is what `Udf.locate` would tell, in words and on any thread. It makes brief tasks
        cheaper to time. Returns False for work that a UDF does within its own task, which goes on.
        """

    def end(self) -> None:
        """The process may be killed as soon as this returns."""


class _Unheeded:
    def begin(self, name: NameTask | None = None) -> bool:
        return False

    def end(self) -> None:
        pass


class Debugger(Protocol):
    run_folder: str
    is_shared: bool

    def wrap(self, function: Function, udf: Udf) -> Function: ...
    def note_declared(self, udf: Udf, anatomy: Anatomy) -> None: ...
    def note_plan(self, operators: Sequence[Operator]) -> None: ...
    def note_columns(self, read: ReadColumns) -> None: ...
    def note_cluster(self, name: str) -> None: ...
    def note_missing(self, module: str, python: str, path: list[str]) -> None: ...
    def traced_udfs(self) -> Mapping[int, str]: ...
    def lend_globals(self, carried: dict[str, Any], names: Iterable[str]) -> None: ...
    def adopt(self, code: CodeType) -> CodeType: ...
    def land(self, code: CodeType, version: str | None) -> CodeType: ...
    def ships(self, code: CodeType) -> bool: ...
    def version_of(self, code: CodeType) -> str | None: ...
    def first_version(self, code: CodeType) -> CodeType: ...
    def settle(self) -> None: ...
    def count_edits(self) -> int: ...
    def unobserved(self) -> AbstractContextManager[None]: ...
    def pristine(self, code: CodeType) -> CodeType: ...
    def is_in_udf(self, frame: FrameType) -> bool: ...
    def notify(self, text: str) -> None: ...
    def flush(self, *, is_last: bool) -> None: ...
    def keep_batch(self, label: Label, payload: bytes | bytearray) -> None: ...
    def task_marks(self) -> TaskMarks: ...
    def idle(self) -> AbstractContextManager[None]: ...
    def dismiss(self, pid: int) -> None: ...


debugger: Debugger | None = None
"""Set at start-up in each process of a debugged job."""

late_run: str | None = None
"""The folder of a run that may have begun after its workers did."""

pickle_by_value: Callable[[object], bytes] | None = None
"""cloudpickle's `dumps`, once the job has imported a copy of it."""

may_take_faulthandler = False
"""It was the engine that enabled faulthandler in this worker, not the job."""

is_shipping = ContextVar("is_shipping", default=False)

_names: dict[tuple[str, Hashable], str] = {}
_owners: dict[str, tuple[str, Hashable]] = {}
"""A name is taken in one step, as threads may declare at the same time."""
_noted: dict[str, tuple[int, bool, CodeType | None]] = {}


def declare(
    function: Function, *, name: str | None = None, identity: Hashable = None, **traits: Any
) -> Udf:
    """Names a UDF. One `identity`, by default its place in the source, keeps one name.

    `traits` are the other fields of `Udf`.
    """
    if debugger is not None:
        debugger.settle()
    anatomy = dissect(function)
    bare_name = encodable(str(name or anatomy.name))
    if identity is None and anatomy.entry is not None:
        code = _first_code(anatomy.entry)
        # What a wrapper wraps tells apart the functions behind one decorator.
        wrapped = (_place(_first_code(each)) for each in anatomy.enclosed_functions)
        identity = _place(code), *wrapped
        if name is None and code.co_name == "<lambda>" and bare_name.startswith("lambda_"):
            bare_name = f"lambda_{code.co_firstlineno}"
    key = bare_name, identity
    if key not in _names:
        candidates = itertools.chain([bare_name], (f"{bare_name}_{n}" for n in itertools.count(2)))
        _names[key] = next(each for each in candidates if _owners.setdefault(each, key) == key)
    udf = Udf(_names[key], bare_name, late_run, **traits)
    entry: CodeType | None = anatomy.entry and _first_code(anatomy.entry)
    # Code compares by value. It is held, so that its id is not used again.
    noted = id(entry), anatomy.fixed_parameters is None, entry
    if debugger is not None and _noted.get(udf.name) != noted:
        _noted[udf.name] = noted
        debugger.note_declared(udf, anatomy)
    return udf


def report_plan(operators: Sequence[Operator]) -> None:
    """Adds to the job's graph. Each operator comes after its inputs."""
    if debugger is not None:
        debugger.note_plan(operators)


def report_columns(read: ReadColumns) -> None:
    """`read` gives what the plan has each UDF do to columns. Only a recorded run calls it."""
    if debugger is not None:
        debugger.note_columns(read)


def _first_code(function: Any) -> CodeType:
    """Names survive edits, which move code and with it a lambda's own name."""
    code: CodeType = function.__code__
    return debugger.first_version(code) if debugger else code


def _place(code: CodeType) -> Hashable:
    place = code.co_filename, code.co_qualname, code.co_firstlineno
    if code.co_name != "<lambda>":
        return place
    constants = (each for each in code.co_consts if not isinstance(each, CodeType))
    return *place, code.co_linetable, code.co_code, *constants  # it may share its line


def gated(function: Function, udf: Udf) -> Function:
    """What the engine calls in place of `function`, in this process."""
    join(udf.run)
    return function if debugger is None else debugger.wrap(function, udf)


def join(run: str | None) -> None:
    if run and debugger is None:
        from flowdap import joining

        joining.join(run)


def can_sweep(gate: Function) -> bool:
    return type(gate) is FunctionType and SWEEP in vars(gate)


def sweep(gate: Function, emit: Callable[[Any], None], *columns: Iterable[object]) -> None:
    """Emits what `map` would give. `emit` is a list's `append`, or as quick and as sure."""
    quickly: Any = vars(gate)[SWEEP] if can_sweep(gate) else None
    iterators = [*map(iter, columns)]
    try:
        for _ in range(SWEEPS_FOR_EACH_BATCH if quickly else 0):
            if (left := quickly(columns=iterators, emit=emit, single=gate)) is None:
                return
            if left and (result := gate(*left)) is not NO_ROW:
                emit(result)
        # Not `map`, which would take a UDF's StopIteration for the end.
        if len(iterators) == 1:
            for row in iterators[0]:
                if (result := gate(row)) is not NO_ROW:
                    emit(result)
        else:
            for arguments in zip(*iterators, strict=False):
                if (result := gate(*arguments)) is not NO_ROW:
                    emit(result)
    except BaseException as error:
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        raise


class Travelling:
    """Stands in for a UDF that the engine will pickle, and is unpickled as the gated UDF."""

    def __init__(self, function: Function, udf: Udf) -> None:
        self.__wrapped__ = function
        self._udf = udf

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return gated(self.__wrapped__, self._udf)(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return gated, (self.__wrapped__, self._udf)


@contextmanager
def shipping() -> Iterator[None]:
    """Code that cloudpickle writes meanwhile is bound for workers, and takes probes on arrival."""
    token = is_shipping.set(True)
    try:
        yield
    finally:
        is_shipping.reset(token)


def keep_batch(label: Label, payload: bytes | bytearray = b"") -> None:
    """The main thread's next calls come from this batch. It costs one copy of the bytes."""
    if debugger is not None:
        debugger.keep_batch(label, payload)


def task_marks() -> TaskMarks:
    """For this thread's tasks. An engine whose tasks can be brief should keep them."""
    return _Unheeded() if debugger is None else debugger.task_marks()


def idle() -> AbstractContextManager[None]:
    """Around a task's wait for other tasks, which is no transfer."""
    return nullcontext() if debugger is None else debugger.idle()


def dismiss(pid: int) -> None:
    """The engine is about to end this worker or, given 0, its own process group. It is no death."""
    if debugger is not None:
        debugger.dismiss(pid)


def flush() -> None:
    """Reports this process's row counts now. For a worker that is about to exit."""
    if debugger is not None:
        debugger.flush(is_last=True)
