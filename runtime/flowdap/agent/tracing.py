"""Line events, for the moments that probes cannot serve. They are off while a job runs.

They are needed to step, to pause a row in its middle, and to reach frames that are running code
which lacks a new breakpoint.
"""

import sys
import threading
import weakref
from collections.abc import Callable, Collection, Container
from functools import cached_property, partial
from types import CodeType, FrameType
from typing import Any, Literal, Protocol

from flowdap import cpython, origins
from flowdap.agent.gate import is_gate

Exit = Literal["return", "yield", "raise"]

Sentry = Callable[[FrameType | None], bool]
"""Says whether it wants to see the frame's line again. None is for any line that may come."""


class Listener(Protocol):
    def on_line(self, frame: FrameType, offset: int) -> None: ...
    def on_exit(self, frame: FrameType, how: Exit) -> None: ...
    def on_raise(self, frame: FrameType, error: BaseException) -> None: ...
    def is_shown(self, code: CodeType) -> bool: ...
    def lacks_probe(self, code: CodeType, line: int) -> bool: ...
    def running_frames(self) -> dict[int, list[FrameType]]: ...
    def own_threads(self) -> Container[int]: ...


class Tracer(Protocol):
    def follow(self, everything: bool) -> None:
        """Switches events for all shown code, on all threads, on or off."""

    def watch(self, codes: Collection[CodeType]) -> None:
        """Replaces the code objects whose lines are reported in any case."""

    def catch(self, exceptions: bool) -> None:
        """Switches events for exceptions, on all threads, on or off."""

    def post(self, sentry: Sentry | None) -> bool:
        """Has it see each line before the listener does. False if some could slip past it."""

    def prepare(self) -> None:
        """Does what it can ahead of a first use, with no effect on the job."""

    def close(self) -> None:
        """For good. An event would break a finalizer that runs after our modules are cleared."""


if sys.version_info >= (3, 12):
    _monitoring = sys.monitoring
    _events = _monitoring.events

    class MonitoringTracer:
        _TOOLS = 4, 3, 5, 2, 1, 0  # the unassigned first, and last the slot that a pdb would want
        _LINES = _events.LINE | _events.JUMP

        def __init__(self, listener: Listener) -> None:
            self._listener = listener
            self._everything = self._exceptions = self._is_closed = False
            self._watched: Collection[CodeType] = ()
            self._sentry: Sentry | None = None
            self._restarts = 0

        def follow(self, everything: bool) -> None:
            everything = everything and bool(self._listener.own_threads())
            if everything != self._everything:
                self._everything = everything
                self._set_events()

        def catch(self, exceptions: bool) -> None:
            if exceptions != self._exceptions:
                self._exceptions = exceptions
                self._set_events()

        def post(self, sentry: Sentry | None) -> bool:
            if sentry or self._sentry:
                self._sentry = sentry
                self._set_events()
            return not self._is_closed

        def prepare(self) -> None:
            pass  # the job may yet want the tool's slot

        def close(self) -> None:
            self._is_closed = True
            if self._restarts:
                self._set_callbacks()

        def _set_events(self) -> None:
            self._restart()
            all_code = self._LINES | _events.PY_RETURN | _events.PY_UNWIND
            events = all_code * self._everything | _events.RAISE * self._exceptions
            _monitoring.set_events(self._tool, events | self._LINES * bool(self._sentry))

        def watch(self, codes: Collection[CodeType]) -> None:
            # While everything is followed, no shown line has been switched off.
            if (codes or self._watched) and not self._everything:
                self._restart()
            for code in codes:
                _monitoring.set_local_events(self._tool, code, self._LINES | _events.PY_RETURN)
            kept = set(map(id, codes))
            for code in self._watched:
                if id(code) not in kept:
                    _monitoring.set_local_events(self._tool, code, 0)
            self._watched = codes

        @cached_property
        def _tool(self) -> int:
            by_name = {_monitoring.get_tool(each): each for each in reversed(self._TOOLS)}
            if "flowdap" in by_name:  # an earlier job's agent had it
                return by_name["flowdap"]
            _monitoring.use_tool_id(by_name[None], "flowdap")
            return by_name[None]

        def _restart(self) -> None:
            if not self._restarts:
                self._set_callbacks()
            self._restarts += 1
            _monitoring.restart_events()

        def _set_callbacks(self) -> None:
            callbacks: dict[int, Callable[..., object]] = {
                _events.LINE: self._on_line,
                _events.JUMP: self._on_jump,
                _events.PY_RETURN: self._on_return,
                _events.PY_UNWIND: self._on_unwind,
                _events.RAISE: self._on_raise,
            }
            for event, each in callbacks.items():
                _monitoring.register_callback(self._tool, event, None if self._is_closed else each)

        def _on_line(self, code: CodeType, line: int) -> object:
            frame = cpython.get_frame(1)
            return self._report(frame, line, frame.f_lasti)

        def _on_jump(self, code: CodeType, source: int, target: int) -> object:
            # LINE stays silent when a loop fits on one line.
            line = _line_at(code, target) if target <= source else None
            if line is None or line != _line_at(code, source):
                return _monitoring.DISABLE
            return self._report(cpython.get_frame(1), line, target)

        def _report(self, frame: FrameType, line: int, offset: int) -> object:
            restarts, listener, code = self._restarts, self._listener, frame.f_code
            is_guarded = (sentry := self._sentry) and sentry(frame)
            if listener.is_shown(code) and (self._everything or listener.lacks_probe(code, line)):
                listener.on_line(frame, offset)
                return None
            # If events were restarted meanwhile, the verdict is out of date.
            return _monitoring.DISABLE if restarts == self._restarts and not is_guarded else None

        def _on_return(self, code: CodeType, offset: int, value: object) -> object:
            frame = cpython.get_frame(1)
            if origins.is_ours(code.co_filename) and not is_gate(frame):
                return _monitoring.DISABLE
            if threading.get_ident() not in cpython.hidden_threads:
                self._listener.on_exit(frame, "return")
            return None

        def _on_unwind(self, code: CodeType, offset: int, error: BaseException) -> None:
            self._listener.on_exit(cpython.get_frame(1), "raise")

        def _on_raise(self, code: CodeType, offset: int, error: BaseException) -> None:
            if self._listener.is_shown(code):
                self._listener.on_raise(cpython.get_frame(1), error)

    def _line_at(code: CodeType, offset: int) -> int | None:
        return next(line for start, end, line in code.co_lines() if start <= offset < end)


class SettraceTracer:
    """For 3.11, where tracing slows a whole thread. So each leaves it as soon as it can."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._everything = self._exceptions = self._is_closed = False
        self._followed: Container[int] = ()
        self._watched: dict[int, CodeType] = {}
        self._outermost: dict[int, FrameType] = {}
        """By thread: the watched frame that will be the last to return."""
        self._suspended: list[weakref.ref[Any]] = []
        self._sentry: Sentry | None = None
        self._has_stirred = False
        self._stir_hook = self._on_stir  # one object, to be known again by its address

    def follow(self, everything: bool) -> None:
        self._followed = self._listener.own_threads() if everything else ()
        self._everything = bool(self._followed)
        self._tell_new_threads()
        if self._everything:
            self._switch_on()

    def catch(self, exceptions: bool) -> None:
        self._exceptions = exceptions
        self._tell_new_threads()
        if exceptions:
            self._switch_on()

    def post(self, sentry: Sentry | None) -> bool:
        """Only in a process at rest, as a thread that comes from native code is not traced."""
        self._has_stirred = False
        if sentry and (self._is_closed or not cpython.profile_if_at_rest(self._stir_hook)):
            return False
        if sentry and self._has_stirred:  # no thread can run between this test and the next line
            return False
        self._sentry = sentry
        return True

    def prepare(self) -> None:
        cpython.prepare_to_reach_threads()

    def close(self) -> None:
        self._is_closed = True
        if sys.gettrace() == self._on_call:  # finalizers run on this thread
            sys.settrace(None)

    def watch(self, codes: Collection[CodeType]) -> None:
        self._watched = {id(code): code for code in codes}
        self._suspended = list(map(weakref.ref, cpython.suspended_in(codes)))
        self._outermost = {
            ident: frame
            for ident, frames in (self._listener.running_frames() if codes else {}).items()
            for frame in frames
            if id(frame.f_code) in self._watched
        }
        self._tell_new_threads()
        if self._outermost or self._suspended:
            self._switch_on()

    def _tell_new_threads(self) -> None:
        if threading.gettrace() in (None, self._on_call):  # a tracer of the job's own comes first
            is_needed = self._everything or self._exceptions or self._suspended
            threading.settrace(self._on_call if is_needed else None)

    def _switch_on(self) -> None:
        if self._is_closed:
            return
        cpython.trace_all_threads(self._on_call)
        for frames in self._listener.running_frames().values():
            for frame in frames:
                if self._enlist(frame):
                    frame.f_trace = self._on_event

    def _enlist(self, frame: FrameType) -> bool:
        wants_lines = self._everything or id(frame.f_code) in self._watched
        if wants_lines or (self._exceptions and self._listener.is_shown(frame.f_code)):
            frame.f_trace_lines = wants_lines
            return True
        return False

    def _is_needed_here(self) -> bool:
        if (ident := threading.get_ident()) in cpython.hidden_threads:
            return False
        if ident in self._followed or self._exceptions or ident in self._outermost:
            return True
        return any(cpython.frame_of(generator()) for generator in self._suspended)

    def _leave_if_idle(self) -> None:
        if not self._is_needed_here():
            sys.settrace(None)
            if self._is_needed_here():  # another thread has asked in between
                sys.settrace(self._on_call)

    def _on_stir(self, *_: object) -> None:
        self._has_stirred = True
        if sentry := self._sentry:
            sentry(None)
        sys.setprofile(None)

    def _on_call(self, frame: FrameType, event: str, arg: object) -> Callable[..., Any] | None:
        self._leave_if_idle()
        return self._on_event if self._enlist(frame) else None

    def _on_event(self, frame: FrameType, event: str, arg: Any) -> None:
        try:
            self._dispatch(frame, event, arg)
        except BaseException:
            frame.f_trace = _WhenDropped(partial(self._resume_tracing, frame))
            raise
        self._leave_if_idle()
        if frame.f_code.co_cellvars or frame.f_code.co_freevars:
            # The interpreter is about to write the last snapshot of the variables back, which
            # would undo what other frames did to shared cells since. So take a fresh one.
            frame.f_locals  # noqa: B018

    def _dispatch(self, frame: FrameType, event: str, arg: Any) -> None:
        if event == "return":
            if self._outermost.get(threading.get_ident()) is frame:
                self._outermost.pop(threading.get_ident(), None)
            self._listener.on_exit(frame, _EXITS.get(cpython.current_opname(frame), "raise"))
        elif not self._listener.is_shown(frame.f_code):
            return
        elif event == "line":
            self._listener.on_line(frame, frame.f_lasti)
        elif event == "exception" and self._exceptions:
            self._listener.on_raise(frame, arg[1].with_traceback(arg[2]))

    def _resume_tracing(self, frame: FrameType) -> None:
        sys.settrace(self._on_call)
        frame.f_trace = self._on_event


class _WhenDropped:
    """When a trace function raises, 3.11 ends tracing, and then drops the frame's `f_trace`."""

    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action

    def __call__(self, *_: object) -> None:
        pass

    def __del__(self) -> None:
        self._action()


_EXITS: dict[str, Exit] = {"RETURN_VALUE": "return", "YIELD_VALUE": "yield"}


def create(listener: Listener) -> Tracer:
    if sys.version_info >= (3, 12):
        return MonitoringTracer(listener)
    else:  # noqa: RET505 (lets the type checker skip one branch)
        return SettraceTracer(listener)
