"""Ties the agent's parts together, and runs the control thread that always answers."""

import itertools
import os
import threading
import warnings
from collections.abc import Iterable
from contextlib import suppress
from types import CodeType, FrameType

from flowdap import cpython, origins
from flowdap.agent import gate, tracing
from flowdap.agent.breakpoints import Breakpoints
from flowdap.agent.inspector import Inspector
from flowdap.agent.reactions import Reactions
from flowdap.agent.reports import Reporter
from flowdap.agent.threads import JobThread, Threads
from flowdap.agent.traffic import Traffic
from flowdap.callables import Function
from flowdap.udfs import Udf
from flowdap.wire import messages
from flowdap.wire.handshake import Invitation
from flowdap.wire.link import Link

REPORT_SECONDS = 0.25


class Agent:
    """It dials in when the process first runs something of the user's, and not before."""

    def __init__(self, run_folder: str) -> None:
        self._run_folder = run_folder
        self._seats: dict[str, gate.Seats] = {}
        self._is_on_its_own = False
        self.reactions = Reactions(self)
        self.breakpoints = Breakpoints(self.reactions)
        self._tracer = tracing.create(self.reactions)
        self._begin_process(inherited=None)

    def _begin_process(self, inherited: FrameType | None) -> None:
        self.lock = threading.RLock()
        self.threads = Threads(inherited)
        self._link: Link | None = None
        self._inspector = Inspector(self)
        self._reporter = Reporter(self.threads, self.reactions.is_shown)
        self.traffic = Traffic(
            self.threads,
            self._tracer,
            self.lock,
            is_shown=self.reactions.is_shown,
            send=self.send,
            report=self.flush,
        )

    # For engines and import hooks

    def wrap(self, function: Function, udf: Udf) -> Function:
        seats = self._seats.get(udf.name) or self._seats.setdefault(udf.name, gate.Seats(udf.name))
        return gate.build(gate.Route(function, udf), seats, self.reactions.attend)

    def adopt(self, code: CodeType) -> CodeType:
        """Code of a module or a function has been loaded. Returns what to run in its place."""
        if self._link is None and not origins.is_users(code.co_filename):
            return code
        with self.threads.current(), self.lock:
            self.connect()
            return self.breakpoints.adopt(code)

    def pristine(self, code: CodeType) -> CodeType:
        return self.breakpoints.store.pristine(code)

    def notify(self, text: str) -> None:
        with self.threads.current():
            self.connect()
            self.send(messages.Notice(text))

    def is_in_udf(self, frame: FrameType) -> bool:
        return any(map(gate.is_gate, cpython.stack(frame)))

    def adopt_running(self, frame: FrameType) -> None:
        """A module has begun to run, with code that we had no chance to replace."""
        self.adopt(frame.f_code)
        with self.threads.current(), self.lock:
            self._watch_outdated()

    def flush(self) -> None:
        with self.threads.current(), self.lock:
            if self._link and (report := self._reporter.news(self.traffic.orders.serial)):
                self.send(report)

    def before_fork(self) -> None:
        self.threads.current().busy += 1
        self.lock.acquire()
        if self._link and threading.active_count() == 1:
            # The warning would be about the control thread, whose state is safe under the lock.
            warnings.filterwarnings("ignore", r".*multi-threaded, use of fork", DeprecationWarning)

    def after_fork_in_parent(self) -> None:
        self.lock.release()
        self.threads.current().busy -= 1

    def after_fork_in_child(self) -> None:
        """The child keeps the probes that it inherits, and nothing else."""
        self._tracer.follow(False)
        if self._link:
            self._link.close()
        for thread in self.threads:
            thread.call_to_attention()
            for seat in thread.seats:
                seat.rows = 0
        self._begin_process(inherited=cpython.get_frame())
        with self.threads.current():
            self._watch_outdated()

    # For the agent's other parts

    @property
    def is_connected(self) -> bool:
        return self._link is not None

    def connect(self) -> bool:
        """Whether there is a coordinator. The first call brings its whole desired state."""
        with self.lock:
            if self._link is None and not self._is_on_its_own:
                try:
                    self._dial()
                except OSError:
                    self._let_go()
            return self.is_connected

    def send(self, message: object) -> None:
        if link := self._link:
            with suppress(OSError):  # the control thread sees it too, and lets the job go
                link.send(message)

    def seat(self, thread: JobThread, seat: gate.Seat) -> None:
        if seat not in thread.seats:
            with self.lock:
                thread.seats.append(seat)

    def void_proofs(self) -> None:
        with self.lock:
            self.breakpoints.void_proofs()
            self._after_change()

    # The control thread

    def _dial(self) -> None:
        link = self._link = Link(Invitation.load(self._run_folder))
        link.send(messages.Hello(os.getpid()))
        while not isinstance(message := link.receive(), messages.Orders):
            self._handle(message)
        self._handle(message)
        cpython.start_hidden_thread(lambda: self._serve(link))

    def _serve(self, link: Link) -> None:
        try:
            while True:
                if (message := link.receive(REPORT_SECONDS)) is None:
                    self.flush()
                else:
                    self._handle(message)
        except OSError:
            pass
        finally:
            self._let_go()

    def _handle(self, message: object) -> None:
        match message:
            case messages.Welcome():
                self.breakpoints.just_my_code = message.just_my_code
                self._reporter.lists_main_thread = message.is_driver
                if message.stop_on_entry:
                    self.traffic.step_to_next_line(self.threads.current(), None, "entry")
            case messages.SetBreakpoints(breakpoints):
                self._set_breakpoints(breakpoints)
            case messages.Orders():
                self.traffic.obey(message)
            case messages.Release(ticket):
                self.traffic.release(ticket)
            case messages.Ask(identifier, messages.Ping()):
                self.flush()
                self.send(messages.Answer(identifier))
            case _:
                self._inspector.handle(message)

    def _set_breakpoints(self, breakpoints: Iterable[messages.Breakpoint]) -> None:
        with self.lock:
            running = itertools.chain(*self.threads.running_frames().values())
            self.breakpoints.replace(breakpoints, running)
            self._after_change()

    def _after_change(self) -> None:
        for thread in self.threads:
            thread.call_to_attention()
        self._watch_outdated()

    def _watch_outdated(self) -> None:
        self._tracer.watch(self.breakpoints.store.outdated())

    def _let_go(self) -> None:
        """Without a coordinator the job runs on, undebugged."""
        with self.lock:
            link, self._link, self._is_on_its_own = self._link, None, True
            if link:
                link.close()
            self._set_breakpoints([])
            for thread in self.threads:
                thread.step = None
            self.traffic.obey(messages.Orders())
            self.traffic.release(None)
