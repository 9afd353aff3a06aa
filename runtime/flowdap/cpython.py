"""Every private corner of CPython that flowdap relies on, and how it differs by version."""

import _blake2
import _frozen_importlib
import _imp
import _operator
import _signal  # type: ignore[import-not-found]
import _thread
import _warnings
import builtins
import ctypes
import dis
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Collection, Container, Iterator
from functools import cache, cached_property
from itertools import accumulate, chain, compress, repeat, takewhile, tee
from operator import attrgetter, call
from types import (
    AsyncGeneratorType,
    CodeType,
    CoroutineType,
    FrameType,
    FunctionType,
    GeneratorType,
)
from typing import Any
from weakref import WeakValueDictionary

LOAD_ATTR_HAS_FLAG_BIT = sys.version_info >= (3, 12)
LOAD_FAST_SKIPS_CHECK = sys.version_info >= (3, 12)
LOAD_BOUND_VARIABLE = "LOAD_FAST_BORROW" if sys.version_info >= (3, 14) else "LOAD_FAST"
RETURN_GENERATOR_COUNTS_ITS_PUSH = sys.version_info >= (3, 13)
FINISHED_LOOP_SKIPS_POP_TOP = sys.version_info[:2] == (3, 13)
THROW_REPORTS_ITS_LINE = sys.version_info >= (3, 13)
LOCALS_WRITE_THROUGH = sys.version_info >= (3, 13)
PENDING_ERROR_STALLS_TRACING = sys.version_info < (3, 12)

CO_OPTIMIZED = 0x1
CO_GENERATOR = 0x20
CO_COROUTINE = 0x80
CO_ASYNC_GENERATOR = 0x200
CO_SUSPENDS = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR

DISALLOWS_INSTANCES, IMMUTABLE_TYPE, HEAP_TYPE = 1 << 7, 1 << 8, 1 << 9
"""Among a type's `__flags__`."""

_FRAME_ATTRIBUTES: dict[type, str] = {
    GeneratorType: "gi_frame",
    CoroutineType: "cr_frame",
    AsyncGeneratorType: "ag_frame",
}

# Where idle threads are. These call nothing that blocks but a lock, a queue or a descriptor.
_WAITS = {
    ("concurrent.futures.thread", "_worker"),
    ("multiprocessing.connection", "_recv"),
    ("multiprocessing.queues", "get"),
    ("multiprocessing.synchronize", "__enter__"),
    ("selectors", "select"),
    ("socket", "readinto"),
    ("threading", "_wait_for_tstate_lock"),
    ("threading", "wait"),
}
# A signal's handler may raise in the profiler, and a condition would then not take back its lock.
_MAIN_WAITS = _WAITS - {("threading", "wait")}
_PROFILING = attrgetter("thread_id", "c_profilefunc", "c_profileobj", "tracing")

RUNPY_READERS = ("_get_code_from_file",)

# All but those that a thread brings on itself, and the one that asks for a dump of the stacks.
_JOBS_SIGNALS = signal.valid_signals() - {
    *(signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT),
    signal.SIGURG,
}

other_builtins: WeakValueDictionary[int, dict[str, Any]] = WeakValueDictionary()
"""Namespaces that stand in for the builtins of some functions."""
_frozen_functions: set[FunctionType] = set()
hidden_threads: set[int] = set()

# As in `hashlib` and `hmac`, whose import would have every worker load OpenSSL.
blake2b = _blake2.blake2b
compare_digest = _operator._compare_digest

get_frame = sys._getframe

_UNCOLLECTED = {
    True: (gc.disable, sys._current_frames, gc.enable),
    False: (gc.isenabled, sys._current_frames),
}


def _frames_uncollected() -> dict[int, FrameType]:
    """3.11 may collect garbage while it has the list of threads locked, and hang (gh-106883).

    All steps run in one instruction, or another thread could switch the collector in between.
    Only an audit hook of the job's can break into them.
    """
    was_on = gc.isenabled()
    steps = chain.from_iterable(map(_UNCOLLECTED.__getitem__, map(call, [gc.isenabled])))
    try:
        return [*map(call, steps)][1]  # type: ignore[return-value]  # a variable would make a cycle
    except BaseException:
        if was_on:
            gc.enable()
        raise


frames_by_thread = sys._current_frames if sys.version_info >= (3, 12) else _frames_uncollected


def stack(frame: FrameType | None, short_of: Container[FrameType] = ()) -> Iterator[FrameType]:
    """A frame and its callers, innermost first."""
    while frame is not None and frame not in short_of:
        yield frame
        frame = frame.f_back


def is_function(code: CodeType) -> bool:
    return bool(code.co_flags & CO_OPTIMIZED)


def hide_current_frame(error: BaseException) -> None:
    """Drops the frame that caught `error` from its traceback. A bare `raise` keeps it out."""
    if error.__traceback__ is not None:
        error.__traceback__ = error.__traceback__.tb_next


def start_hidden_thread(target: Callable[[], object]) -> int:
    """Starts a daemon thread that `threading.enumerate` does not show to the job."""

    def run() -> None:
        hidden_threads.add(ident := _thread.get_ident())
        try:
            target()
        finally:
            hidden_threads.discard(ident)

    # It inherits the mask. A signal that the job has blocked must wait, not land on this thread.
    mask = _signal.pthread_sigmask(signal.SIG_BLOCK, _JOBS_SIGNALS)
    try:
        return _thread.start_new_thread(run, ())
    finally:
        _signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def stay_untraced() -> None:
    """No tracer or profiler hears of this thread again, and so none slows it."""
    get_state = ctypes.pythonapi["PyThreadState_Get"]
    get_state.restype = ctypes.c_void_p
    ctypes.pythonapi.PyThreadState_EnterTracing(ctypes.c_void_p(get_state()))


def thread_name(ident: int) -> str:
    thread = threading._active.get(ident)  # type: ignore[attr-defined]
    return thread.name if thread else "thread"


def is_held_here(lock: threading.RLock) -> bool:
    return bool(lock._is_owned())  # type: ignore[attr-defined]


def run_in_background(target: Callable[[], object]) -> None:
    """On a hidden thread or, when there is none to be had, here. Early 3.12 has none at exit."""
    try:
        start_hidden_thread(target)
    except RuntimeError:
        target()


def run_on_empty_stack(target: Callable[[], object]) -> None:
    """Waits for it. For a thread that is near the limit of recursion."""
    ended = _thread.allocate_lock()
    ended.acquire()

    def run() -> None:
        try:
            target()
        finally:
            ended.release()

    run_in_background(run)
    ended.acquire()


def files_under_import_lock() -> Iterator[str]:
    """Those of finders and path hooks, which run while no other thread can begin an import."""
    for each in (*sys.meta_path, *sys.path_hooks):
        if code := getattr(getattr(each, "find_spec", each), "__code__", None):
            yield code.co_filename


def guard_warnings_at_fork() -> None:
    """3.14 has a lock for warnings, which stays locked in a child if another thread had it."""
    if acquire := getattr(_warnings, "_acquire_lock", None):
        release = _warnings._release_lock  # type: ignore[attr-defined]
        os.register_at_fork(before=acquire, after_in_parent=release, after_in_child=release)


def drop_orphaned_imports() -> None:
    """After a fork: forgets imports that other threads had begun, or repeating one would hang."""
    locks = _frozen_importlib._module_locks  # type: ignore[attr-defined]
    for name, reference in list(locks.items()):
        if (lock := reference()) and lock.owner != _thread.get_ident():
            del locks[name]
            if getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False):
                del sys.modules[name]


def raw_environment() -> dict[bytes, bytes]:
    """To read it runs no Python code, and so leaves no footprint."""
    return dict(os.environb._data)  # type: ignore[attr-defined]


def keep_for_ever(value: object) -> None:
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


def raise_in_thread(ident: int, error: type[BaseException] | None) -> None:
    """Raises `error` at that thread's next bytecode. None withdraws one that is still pending."""
    pending = None if error is None else ctypes.py_object(error)
    set_pending = ctypes.pythonapi.PyThreadState_SetAsyncExc
    set_pending(ctypes.c_ulong(ident), pending)
    if PENDING_ERROR_STALLS_TRACING:
        # One flag now says that some thread has an error pending. Until one is delivered, every
        # traced thread spins at its next call, so deliver one here, with no call on the way. The
        # other thread raises the flag again when it next takes the GIL.
        try:  # noqa: SIM105
            set_pending(ctypes.c_ulong(_thread.get_ident()), ctypes.py_object(_Delivered))
        except _Delivered:
            pass


class _Delivered(BaseException):
    pass


def set_local(frame: FrameType, name: str, value: object) -> None:
    if LOCALS_WRITE_THROUGH:
        frame.f_locals[name] = value
        return
    frame.f_locals[name] = value
    ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)


def drop_copy_of_local(frame: FrameType, name: str) -> None:
    """Before 3.13, `f_locals` is a copy that keeps old values alive. On the frame's own thread."""
    if not LOCALS_WRITE_THROUGH:
        frame.f_locals.pop(name, None)


def replace_constant(code: CodeType, index: int, value: object) -> None:
    """Changes a constant in place, so that frames already running `code` load the new one."""
    keep_for_ever(value)  # the old one too: a frame may have borrowed it
    address = id(code.co_consts) + tuple.__basicsize__ + index * tuple.__itemsize__
    ctypes.c_void_p.from_address(address).value = id(value)


@cache
def cache_entries(opname: str) -> int:
    """How many code units of inline cache follow an instruction."""
    entries = dis._inline_cache_entries  # type: ignore[attr-defined]
    count: int = entries.get(opname, 0) if isinstance(entries, dict) else entries[dis.opmap[opname]]
    return count


def traceback_frames(error: BaseException) -> list[tuple[FrameType, int]]:
    """The frames that the exception has left, innermost first, and the line at which it did."""
    frames, traceback = [], error.__traceback__
    while traceback is not None:
        frame = traceback.tb_frame
        frames.append((frame, traceback.tb_lineno or frame.f_code.co_firstlineno))
        traceback = traceback.tb_next
    return frames[::-1]


def current_opname(frame: FrameType) -> str:
    """Before 3.13, a frame that has called another may point at the instruction's inline cache."""
    return dis.opname[frame.f_code.co_code[: frame.f_lasti + 1 : 2].rstrip(b"\0")[-1]]


def exception_entries(code: CodeType) -> list[Any]:
    """The exception table, as records of `start`, `end`, `target`, `depth` and `lasti`."""
    entries: list[Any] = dis._parse_exception_table(code)  # type: ignore[attr-defined]
    return entries


@cache
def freeze_heap() -> None:
    """Has the collector pass over all that exists at the first call.

    A search of the heap passes over it too, so the functions are kept for `functions_in`.
    """
    _frozen_functions.update(functions_in(bool))
    gc.freeze()


def functions_in(is_wanted: Callable[[str], object]) -> list[FunctionType]:
    """The live functions whose `co_filename` is wanted."""
    # Every function refers to the builtins, and this search leaves the heap's pages clean.
    referrers = gc.get_referrers(vars(builtins), *other_builtins.values())
    found = (each for each in referrers if type(each) is FunctionType)
    functions = [*_frozen_functions, *(each for each in found if each not in _frozen_functions)]
    filenames = list(map(attrgetter("__code__.co_filename"), functions))
    wanted = set(filter(is_wanted, set(filenames)))
    return list(compress(functions, map(wanted.__contains__, filenames)))


def suspended_in(codes: Collection[CodeType]) -> list[Any]:
    """The generators and coroutines that run one of `codes`."""
    codes = [code for code in codes if code.co_flags & CO_SUSPENDS]
    referrers = gc.get_referrers(*codes) if codes else []
    return [each for each in referrers if type(each) in _FRAME_ATTRIBUTES]


def frame_of(suspended: object) -> FrameType | None:
    """None once the generator or coroutine has finished."""
    frame: FrameType | None = getattr(suspended, _FRAME_ATTRIBUTES.get(type(suspended), ""), None)
    return frame


def trace_all_threads(function: Callable[..., Any]) -> None:
    """`sys.settrace` for every thread, this one included. Only 3.11 needs it, or allows it."""
    states = _thread_states()
    states.set_each(states.set_trace, states.walk(), states.trace_trampoline, function)


def profile_if_at_rest(function: Callable[..., Any]) -> bool:
    """For 3.11. Whether `function` is sure to be called before the job does anything more.

    So it is if each thread is in a known wait, and takes `function` as its profiler. A thread of
    native code cannot be given one, and a call that is no mere wait could yet start such a thread.
    """
    tops = frames_by_thread()
    count = len(tops)
    for ident in hidden_threads.intersection(tops):
        del tops[ident]
    states, fit = _thread_states(), set[tuple[int, int | None, int | None, int]]()
    for ident, top in tops.items():
        waits = _MAIN_WAITS if ident == threading.main_thread().ident else _WAITS
        if (top.f_globals.get("__name__"), top.f_code.co_name) not in waits:
            return False
        # It has no profiler but this one. Nor is it inside a tracer, where it would call none.
        fit |= {(ident, None, None, 0), (ident, states.profile_trampoline, id(function), 0)}
    addresses, same = tee(states.walk())
    chosen = compress(addresses, map(fit.__contains__, map(_PROFILING, map(states.at, same))))
    return (
        states.set_each(states.set_profile, chosen, states.profile_trampoline, function)
        == len(tops)
        and not _imp.lock_held()
        and _count_system_threads() == count
        and tops.items() <= frames_by_thread().items()  # none has moved on meanwhile
    )


def prepare_to_reach_threads() -> None:
    """For 3.11. The first use of the above would take several times as long as the next."""
    _thread_states().profile_trampoline  # noqa: B018
    _count_system_threads()


def _count_system_threads() -> int | None:
    try:  # a folder has two links, and one more for each folder in it
        return os.stat("/proc/self/task").st_nlink - 2
    except OSError:
        return None


class _ThreadStates:
    """Those of 3.11. No bytecode may run during a walk, or another thread could free one."""

    def __init__(self) -> None:
        pointer = ctypes.c_void_p

        class ThreadState(ctypes.Structure):
            _fields_ = (
                ("links", pointer * 3),
                ("counters", ctypes.c_int * 5),
                ("tracing", ctypes.c_int),
                ("tracing_what", ctypes.c_int),
                ("cframe", pointer),
                ("c_profilefunc", pointer),
                ("c_tracefunc", pointer),
                ("c_profileobj", pointer),
                ("others", pointer * 8),
                ("thread_id", ctypes.c_ulong),
            )

        self.at = ThreadState.from_address
        self.set_trace = _api("_PyEval_SetTrace", pointer, pointer, ctypes.py_object)
        self.set_profile = _api("_PyEval_SetProfile", pointer, pointer, ctypes.py_object)
        self._interpreter = _api("PyInterpreterState_Get")()
        self._head = _api("PyInterpreterState_ThreadHead", pointer)
        self._next = _api("PyThreadState_Next", pointer, pointer)  # ignores the second argument
        self._own = _api("PyThreadState_Get")

    def walk(self) -> Iterator[int]:
        head = map(self._head, [self._interpreter])
        return takewhile(bool, accumulate(chain(head, repeat(None)), self._next))

    def set_each(
        self, setter: Any, states: Iterator[int], trampoline: int, function: object
    ) -> int:
        """Says how many there were."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return len(list(map(setter, states, repeat(trampoline), repeat(function))))
        finally:
            if collecting:
                gc.enable()

    @cached_property
    def trace_trampoline(self) -> int:
        """The C function that calls a tracer in Python."""
        sys.settrace(lambda *_: None)
        return int(self.at(self._own()).c_tracefunc)

    @cached_property
    def profile_trampoline(self) -> int:
        """Only a hidden thread may ask, as it loses its profiler."""
        sys.setprofile(lambda *_: None)
        trampoline: int = self.at(self._own()).c_profilefunc
        sys.setprofile(None)
        return trampoline


_thread_states = cache(_ThreadStates)


def _api(name: str, *arguments: Any) -> Any:
    """A function of the C API, whose result is taken as an address."""
    return ctypes.PYFUNCTYPE(ctypes.c_void_p, *arguments)((name, ctypes.pythonapi))
