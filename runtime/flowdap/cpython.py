"""Every private corner of CPython that flowdap relies on, and how it differs by version."""

import _thread
import dis
import gc
import sys
from collections import deque
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate, chain, repeat, takewhile
from types import CodeType, FrameType
from typing import Any

HAS_MONITORING = sys.version_info >= (3, 12)
LOAD_ATTR_HAS_FLAG_BIT = sys.version_info >= (3, 12)
LOAD_FAST_SKIPS_CHECK = sys.version_info >= (3, 12)
RETURN_GENERATOR_COUNTS_ITS_PUSH = sys.version_info >= (3, 13)
LOCALS_WRITE_THROUGH = sys.version_info >= (3, 13)

CO_OPTIMIZED = 0x1
CO_GENERATOR = 0x20
CO_COROUTINE = 0x80
CO_ASYNC_GENERATOR = 0x200
CO_SUSPENDS = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR

get_frame = sys._getframe
frames_by_thread = sys._current_frames


def stack(frame: FrameType | None) -> Iterator[FrameType]:
    """A frame and its callers, innermost first."""
    while frame is not None:
        yield frame
        frame = frame.f_back


def start_hidden_thread(target: Callable[[], object]) -> int:
    """Starts a daemon thread that `threading.enumerate` does not show to the job."""
    return _thread.start_new_thread(target, ())


def raise_in_thread(ident: int, error: type[BaseException] | None) -> None:
    """Raises `error` at that thread's next bytecode. None withdraws one that is still pending."""
    ctypes = _ctypes()
    pending = None if error is None else ctypes.py_object(error)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(ident), pending)


def set_local(frame: FrameType, name: str, value: object) -> None:
    if LOCALS_WRITE_THROUGH:
        frame.f_locals[name] = value
        return
    ctypes = _ctypes()
    frame.f_locals[name] = value
    ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)


def replace_constant(code: CodeType, index: int, value: object) -> None:
    """Changes a constant in place, so that frames already running `code` load the new one."""
    ctypes = _ctypes()
    # The old value keeps its reference for good: a frame may have borrowed it.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
    address = id(code.co_consts) + tuple.__basicsize__ + index * tuple.__itemsize__
    ctypes.c_void_p.from_address(address).value = id(value)


def cache_entries(opname: str) -> int:
    """How many code units of inline cache follow an instruction."""
    entries = dis._inline_cache_entries  # type: ignore[attr-defined]
    count: int = entries.get(opname, 0) if isinstance(entries, dict) else entries[dis.opmap[opname]]
    return count


def exception_entries(code: CodeType) -> list[Any]:
    """The exception table, as records of `start`, `end`, `target`, `depth` and `lasti`."""
    entries: list[Any] = dis._parse_exception_table(code)  # type: ignore[attr-defined]
    return entries


def trace_all_threads(function: Callable[..., Any]) -> None:
    """`sys.settrace` for every thread, this one included. Only 3.11 needs it, or allows it."""
    ctypes = _ctypes()
    pointer = ctypes.c_void_p

    def api(name: str, *arguments: object) -> Any:
        return ctypes.PYFUNCTYPE(pointer, *arguments)((name, ctypes.pythonapi))

    class ThreadState(ctypes.Structure):  # type: ignore[misc, name-defined]
        _fields_ = (
            ("links", pointer * 3),
            ("counters", ctypes.c_int * 7),
            ("cframe", pointer),
            ("c_profilefunc", pointer),
            ("c_tracefunc", pointer),
        )

    sys.settrace(function)
    trampoline = ThreadState.from_address(api("PyThreadState_Get")()).c_tracefunc
    head = map(api("PyInterpreterState_ThreadHead", pointer), [api("PyInterpreterState_Get")()])
    following = api("PyThreadState_Next", pointer, pointer)  # ignores the second argument
    states = takewhile(bool, accumulate(chain(head, repeat(None)), following))
    set_trace = api("_PyEval_SetTrace", pointer, pointer, ctypes.py_object)
    # No bytecode runs during the walk, so the GIL stays ours and no thread state can be freed.
    collecting = gc.isenabled()
    gc.disable()
    try:
        deque(map(set_trace, states, repeat(trampoline), repeat(function)), maxlen=0)
    finally:
        if collecting:
            gc.enable()


@cache
def _ctypes() -> Any:
    import ctypes  # slow to import, and of no use before the first breakpoint

    return ctypes
