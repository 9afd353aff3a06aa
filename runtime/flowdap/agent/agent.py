"""Ties the agent's parts together, behind the seam that engines and import hooks call."""

import itertools
import os
import sys
import threading
import warnings
import weakref
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from types import CodeType, FrameType, FunctionType
from typing import TYPE_CHECKING, Any

from flowdap import cpython, origins
from flowdap.agent import calls, gate, tracing
from flowdap.agent.breaches import Breaches
from flowdap.agent.breakpoints import Breakpoints
from flowdap.agent.clocks import Meter
from flowdap.agent.control import Control
from flowdap.agent.failures import Failures
from flowdap.agent.fixes import Fixes
from flowdap.agent.keeper import Keeper
from flowdap.agent.marks import Marks
from flowdap.agent.reactions import Reactions
from flowdap.agent.reports import Reporter
from flowdap.agent.routes import Route, Seat, Seats
from flowdap.agent.testament import Testament
from flowdap.agent.threads import JobThread, Threads
from flowdap.agent.traffic import Traffic
from flowdap.callables import Anatomy, Function, Wrappers
from flowdap.copies import originals, text_behind
from flowdap.edits import version_of_source
from flowdap.udfs import Label, ReadColumns, Udf
from flowdap.wire import blackbox, messages
from flowdap.wire.handshake import Invitation
from flowdap.wire.link import Link

if TYPE_CHECKING:
    from flowdap.agent.spans.spans import Spans
    from flowdap.agent.timekeeper import Timekeeper

_EVERY_IDENT = range(1 << 64)


class Agent:
    """It dials in when the process first runs something of the user's, and not before."""

    is_shared = False
    """Other jobs may run their code in this process."""
    _fixes_class = Fixes

    def __init__(self, run_folder: str) -> None:
        self.run_folder = run_folder
        self._control = Control(self)
        self._seats: dict[Hashable, Seats] = {}
        self.reactions = Reactions(self)
        self.fixes = self._fixes_class(self)
        self.failures = Failures(self)
        self.breaches = Breaches(self)
        self.breakpoints = Breakpoints(self.reactions, self.fixes)
        self.routes: weakref.WeakSet[Route] = weakref.WeakSet()
        self._gates = Wrappers()
        self._awaits_graph = False
        self._missing: set[str] = set()
        self._keeper = Keeper(self)
        self._tracer = tracing.create(self.reactions)
        self._begin_process(inherited=None)

    def _begin_process(self, inherited: FrameType | None) -> None:
        self.lock = threading.RLock()
        self.threads = Threads(inherited)
        self.testament = Testament(self, self.run_folder)
        self.timekeeper: Timekeeper | None = None
        self._reporter = Reporter(self.threads, self.reactions.is_shown, self._vacate)
        self.traffic = Traffic(
            self.threads,
            self._tracer,
            self.lock,
            is_shown=self.reactions.is_shown,
            is_connected=lambda: self.is_connected,
            send=self.send,
            report=self.flush,
        )

    # For engines and import hooks

    def wrap(self, function: Function, udf: Udf) -> Function:
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and udf.locate and (location := udf.locate()):  # a task has unpickled it
            self.keep_batch(Label(location=list(location.items())), b"")
        if not self.is_connected:
            with self.threads.current():
                self.connect()
        thread = None if udf.roams or udf.shares_arguments else threading.get_ident()
        return self._gates.get(function, (udf, thread), lambda: self._build_gate(function, udf))

    def _build_gate(self, function: Function, udf: Udf) -> Function:
        key = udf.name, udf.counts_input, udf.counts_output
        seats = self._seats.get(key) or self._seats.setdefault(key, Seats(udf))
        route = Route(function, udf, is_timed=bool(self.timekeeper and self.timekeeper.times(udf)))
        with self.threads.current(), self.lock:
            self.routes.add(route)
        return gate.build(route, seats, self._keeper)

    def note_declared(self, udf: Udf, anatomy: Anatomy) -> None:
        with self.threads.current():
            code = anatomy.entry and anatomy.entry.__code__
            place = code and self.place_of(code, code.co_firstlineno)
            traits = udf.carries, udf.counts_input, anatomy.fixed_parameters is not None
            self._describe_job(messages.Declared(udf.name, udf.bare_name, udf.kind, place, *traits))

    def note_plan(self, operators: Sequence[messages.Operator]) -> None:
        with self.threads.current():
            self._describe_job(messages.Planned(operators))

    def note_columns(self, read: ReadColumns) -> None:
        if self.timekeeper and self.timekeeper.tracker:
            self.timekeeper.tracker.note_planned(read())

    def note_cluster(self, name: str) -> None:
        with self.threads.current():
            self._describe_job(messages.UsesCluster(name))

    def _describe_job(self, message: object) -> None:
        self.connect()
        self.send(message)
        if self._awaits_graph:
            self.request(messages.Settle())

    def note_missing(self, module: str, python: str, path: list[str]) -> None:
        thread = self.threads.current()
        if not (thread.busy or self._reporter.is_driver or module in self._missing):
            self._missing.add(module)
            with thread:
                if text := self.request(messages.CompareImports(module, python, path)):
                    self.notify(text)

    def traced_udfs(self) -> Mapping[int, str]:
        """By term, the UDF that it names."""
        if not self.is_connected:
            with self.threads.current():
                self.connect()
        return {term.id: term.udf for term in self.spans.terms.values()} if self.spans else {}

    def lend_globals(self, carried: dict[str, Any], names: Iterable[str]) -> None:
        if not self._reporter.is_driver:
            self.fixes.lend(carried, names)

    def adopt(self, code: CodeType, earlier: bytes | None = None) -> CodeType:
        """A module's code has been loaded from its file. Returns what to run in its place.

        `earlier` is what the file held just before, in case it has been saved meanwhile.
        """
        is_users = origins.is_users(code.co_filename)
        if not is_users and (self.breakpoints.just_my_code or not self.is_connected):
            return code
        with self.threads.current(), self.lock:
            text = text_behind(code, earlier) if is_users else None
            self.connect()
            if text is not None:
                self.fixes.versions.register(code, version_of_source(text))
                self.send(messages.Loaded(originals[code.co_filename], text))
            return self.breakpoints.adopt(code)

    def adopt_loaded(self, codes: list[CodeType], text: bytes, is_cell: bool) -> None:
        """Code of one file, with that text, which was loaded unseen."""
        with self.lock:
            for code in codes:
                self.fixes.versions.register(code, version_of_source(text))
            for code in codes[:1]:
                self.send(messages.Loaded(originals[code.co_filename], text, is_cell))

    def land(self, code: CodeType, version: str | None) -> CodeType:
        """A function's code has been unpickled. Returns what to run in its place."""
        with self.threads.current(), self.lock:
            self.connect()
            if version:
                self.fixes.versions.register(code, version)
                self.fixes.arrivals += 1
            return self.breakpoints.adopt(code)

    def ships(self, code: CodeType) -> bool:
        """Whether the code is to be debugged on other machines."""
        return origins.is_users(code.co_filename)

    def version_of(self, code: CodeType) -> str | None:
        return self.fixes.versions.of(self.breakpoints.store.original(code))

    def first_version(self, code: CodeType) -> CodeType:
        return self.fixes.first_version(self.breakpoints.store.original(code))

    def unobserved(self) -> JobThread:
        """Nothing stops meanwhile, not even a step into the libraries that a hook uses."""
        return self.threads.current()

    def settle(self) -> None:
        if self.fixes.generation:
            with self.threads.current():
                self.fixes.settle()

    def count_edits(self) -> int:
        return self.fixes.generation

    def on_uncaught(self, error: BaseException) -> None:
        if self._reporter.is_driver and (thread := self.free_thread(cpython.get_frame())):
            with thread:
                self.failures.on_uncaught(thread, error)

    def pristine(self, code: CodeType) -> CodeType:
        return self.breakpoints.store.pristine(code)

    def notify(self, text: str) -> None:
        with self.threads.current():
            self.connect()
            self.send(messages.Notice(text))

    def is_in_udf(self, frame: FrameType) -> bool:
        return any(map(gate.is_gate, cpython.stack(frame)))

    def adopt_running(self, frame: FrameType, earlier: bytes | None) -> None:
        """A module has begun to run, with code that we had no chance to replace."""
        self.adopt(frame.f_code, earlier)
        with self.threads.current(), self.lock:
            self._watch_outdated()

    def flush(self, *, is_last: bool = False) -> None:
        with self.threads.current(), self.lock:
            if self.spans and (unknown := self.spans.downstream.news()):
                self.send(unknown)
            if self.is_connected and (report := self._reporter.news(self.traffic.orders.serial)):
                self.send(report)
            if self.timekeeper:
                self.timekeeper.send_news(is_last=is_last)

    def task_marks(self) -> Marks:
        return Marks(self, self.threads.current())

    def idle(self) -> Meter:
        return self.threads.current().idle

    def keep_batch(self, label: Label, payload: bytes | bytearray) -> None:
        self.testament.keep_batch(label, payload)

    def dismiss(self, pid: int) -> None:
        for each in [pid] if pid else blackbox.pids(self.run_folder):
            with suppress(OSError):
                if pid or os.getpgid(each) == os.getpgrp():
                    blackbox.dismiss(self.run_folder, each)

    def at_exit(self) -> None:
        self.flush(is_last=True)
        self.testament.dismiss()  # daemon threads may be in the middle of rows
        if self._reporter.is_driver:
            with self.threads.current(), suppress(KeyboardInterrupt):
                self.request(messages.Leaving(has_failed=hasattr(sys, "last_value")))
        with self.threads.current(), self.lock:
            self.compile_breakpoints()
            self._tracer.close()

    def before_fork(self) -> None:
        self.threads.current().busy += 1
        self.lock.acquire()
        if self.is_connected and threading.active_count() == 1:
            # The warning would be about the control thread, whose state is safe under the lock.
            warnings.filterwarnings("ignore", r".*multi-threaded, use of fork", DeprecationWarning)

    def after_fork_in_parent(self) -> None:
        self.lock.release()
        self.threads.current().busy -= 1

    def after_fork_in_child(self) -> None:
        """The child keeps the probes that it inherits, and nothing else."""
        self._tracer.follow(False)
        self._control.after_fork_in_child()
        for thread in self.threads:
            thread.leave_to_parent()
        self.testament.after_fork_in_child()
        calls.noted.clear()
        cpython.hidden_threads.clear()
        cpython.drop_orphaned_imports()
        self.fixes.reset_lock()
        self._begin_process(inherited=cpython.get_frame())
        with self.threads.current():
            self._watch_outdated()

    # For the agent's other parts

    @property
    def is_connected(self) -> bool:
        return self._control.is_connected

    @property
    def spans(self) -> "Spans | None":
        return self.breakpoints.spans

    def get_spans(self) -> "Spans":
        from flowdap.agent.spans.spans import Spans

        with self.lock:
            self.breakpoints.spans = self.spans or Spans(self, self.run_folder)
            return self.breakpoints.spans

    def connect(self) -> bool:
        return self._control.connect()

    def send(self, message: object) -> None:
        self._control.send(message)

    def request(self, subject: messages.Subject) -> Any:
        return self._control.request(subject)

    def free_thread(self, frame: FrameType) -> JobThread | None:
        """This thread, unless it is working for the debugger: in a condition or an evaluation."""
        if sys.is_finalizing():  # the control thread is gone
            return None
        thread = self.threads.current()
        # A signal's handler can run while it has the lock. A stop then would hold up the agent.
        if thread.busy or cpython.is_held_here(self.lock):
            return None
        callers = self.threads.stack(frame.f_back)
        return None if any(map(self.breakpoints.store.is_in_probe, callers)) else thread

    def own_threads(self) -> Container[int]:
        """The idents of those that are doing the job's work."""
        return _EVERY_IDENT

    def place_of(self, code: CodeType, line: int) -> messages.Place:
        return messages.Place(originals[code.co_filename], self.version_of(code), line)

    def recompile(self, heap: list[FunctionType] | None = None) -> None:
        with self.lock:
            self.breakpoints.recompile(self._running_frames(), heap)
            self._after_change()
            self._tracer.post(None)  # only now, as it makes other threads wait for the above
            self.breakpoints.is_stale = False  # last, as a signal's handler may raise

    def probe(self, functions: Iterable[FunctionType]) -> None:
        with self.lock:
            self.breakpoints.update(functions)

    def seat(self, thread: JobThread, seat: Seat) -> None:
        """The thread is about to begin a call."""
        self.compile_breakpoints()
        if seat not in thread.seats:
            with self.lock:
                self.testament.seat(seat)
                thread.seats.append(seat)
                self.flush()

    def void_proofs(self) -> None:
        with self.lock:
            if self.breakpoints.planner.void_proofs():
                self._after_change()

    # For the control thread

    def dial(self) -> Link:
        link = Link(Invitation.load(self.run_folder))
        link.send(messages.Hello(os.getpid()))
        return link

    def on_hang_up(self) -> None:
        """The line has closed, with or without a farewell. Called once, under the lock."""

    def leave(self) -> None:
        """The job has ended, and this process will outlive it."""

    def welcome(self, message: messages.Welcome) -> None:
        self.breakpoints.just_my_code = message.just_my_code
        self._reporter.is_driver = message.is_driver
        if message.stop_on_entry:
            self.traffic.step_to_next_line(self.threads.current(), None, "entry")

    def set_breakpoints(self, message: messages.SetBreakpoints, *, may_wait: bool = False) -> None:
        """Puts them in force. With `may_wait`, they need not be compiled in yet."""
        with self.lock:
            if message.terms:
                self.get_spans()
            self._awaits_graph = message.awaits_graph
            self.breakpoints.planner.give(message.givens)
            self.breakpoints.replace(message.breakpoints, message.terms, self._running_frames)
            self._call_to_attention()
            if not (may_wait and self._put_off_compiling()):
                self.compile_breakpoints()

    def compile_breakpoints(self) -> None:
        if self.breakpoints.is_stale:
            with self.lock:
                if self.breakpoints.is_stale:
                    self.recompile()

    def prepare_for_breakpoints(self) -> None:
        """Fills caches, as a first breakpoint comes to all workers at once."""
        with self.lock:
            if self.breakpoints.can_wait:
                self.breakpoints.find_originals()
            self._tracer.prepare()

    def set_filters(self, message: messages.SetFilters) -> None:
        with self.lock:
            self.failures.filters = {each.name: each.condition for each in message.filters}
            self.failures.reports_failures = message.reports_failures
            self._tracer.catch("raised" in self.failures.filters)
            self.breaches.warns = message.counts_breaches
            self.breaches.start_afresh()
            if self.breakpoints.check_contracts(self.breaches.are_sought):
                self.recompile()

    def set_timing(self, message: messages.SetTiming) -> None:
        from flowdap.agent.timekeeper import Timekeeper

        self.timekeeper = Timekeeper(self, message)

    def want(self, edits: messages.ApplyEdits) -> None:
        """No call begins from now on until the edits are applied."""
        with self.lock:
            self.fixes.wanted = edits
            originals.look_near(self.fixes.edited_paths)
            self._after_change()

    def _vacate(self, thread: JobThread) -> None:
        if self.timekeeper:
            self.timekeeper.forget(thread)
        self.testament.vacate(thread)

    def _running_frames(self) -> list[FrameType]:
        return list(itertools.chain(*self.threads.running_frames().values()))

    def _put_off_compiling(self) -> bool:
        """It takes a search of the heap, which can wait until code with a breakpoint is to run."""
        if not (self.breakpoints.is_stale and self.breakpoints.can_wait):
            return False
        self.breakpoints.find_originals()
        return self._tracer.post(self._compile_if_reached)

    def _compile_if_reached(self, frame: FrameType | None) -> bool:
        if frame and not self.breakpoints.are_in(frame.f_code.co_filename):
            return False
        if thread := self.free_thread(frame) if frame else self.threads.current():
            with thread:
                try:
                    self.compile_breakpoints()
                except BaseException as error:  # the stack is full, or a signal's handler raised
                    cpython.run_on_empty_stack(self.compile_breakpoints)
                    if not isinstance(error, RecursionError):
                        raise
        return True

    def _after_change(self) -> None:
        self._call_to_attention()
        self._watch_outdated()

    def _call_to_attention(self) -> None:
        for thread in self.threads:
            thread.call_to_attention()

    def _watch_outdated(self) -> None:
        self._tracer.watch(self.breakpoints.store.outdated())
