"""The line to the coordinator, and the control thread that always answers on it."""

from __future__ import annotations

import itertools
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from flowdap import cpython, origins
from flowdap.wire import messages
from flowdap.wire.framing import WireError
from flowdap.wire.link import Link

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent
    from flowdap.agent.answers import Answerer

REPORT_SECONDS = 0.25


class Control:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._is_on_its_own = False
        self._link: Link | None = None
        self._answerer: Answerer | None = None
        self._request_ids = itertools.count(1)
        self._replies: dict[int, SimpleQueue[Any]] = {}

    def after_fork_in_child(self) -> None:
        if self._link:
            self._link.close()
        self._link, self._answerer, self._replies = None, None, {}

    @property
    def is_connected(self) -> bool:
        return self._link is not None

    def connect(self) -> bool:
        """Whether there is a coordinator. The first call brings its whole desired state."""
        with self._agent.lock:
            if self._link is None and not self._is_on_its_own:
                try:
                    self._dial()
                except (OSError, RuntimeError):  # no coordinator, or no thread to be had
                    self._let_go()
            return self.is_connected

    def send(self, message: object) -> None:
        if link := self._link:
            with suppress(OSError):  # the control thread sees it too, and lets the job go
                try:
                    link.send(message)
                except WireError as error:  # nothing was sent, and somebody may be waiting for it
                    if isinstance(message, messages.Answer):
                        link.send(messages.Answer(message.id, error=f"Cannot show that: {error}."))
                    elif isinstance(message, messages.Request):
                        self._replies.pop(message.id).put(None)

    def request(self, subject: messages.Subject) -> Any:
        """Waits for the coordinator's reply, which is None if it has gone."""
        with self._agent.lock:
            if not self.connect():
                return None
            identifier = next(self._request_ids)
            reply = self._replies[identifier] = SimpleQueue()
        self.send(messages.Request(identifier, subject))
        return reply.get()

    def _dial(self) -> None:
        link = self._link = self._agent.dial()
        while not isinstance(message := link.receive(), messages.Orders):
            self._handle(message)
        self._handle(message)
        cpython.start_hidden_thread(lambda: self._serve(link))

    def _serve(self, link: Link) -> None:
        self._agent.testament.set_control_thread(threading.get_native_id())
        cpython.stay_untraced()
        is_prepared = False
        try:
            while self._link is link:
                match link.receive(REPORT_SECONDS):
                    case messages.SetBreakpoints() as message:
                        self._agent.set_breakpoints(message, may_wait=True)
                    case messages.Ask(identifier, messages.Ping(wants_counts=False)):
                        self.send(messages.Answer(identifier))
                    case None:
                        self._agent.compile_breakpoints()
                        self._agent.flush()
                        if not is_prepared:  # not sooner, as the worker was starting
                            is_prepared = True
                            self._agent.prepare_for_breakpoints()
                    case message:
                        self._agent.compile_breakpoints()  # before a thread moves, or an edit
                        self._handle(message)
        except OSError:
            pass
        finally:
            self._let_go()

    def _handle(self, message: object) -> None:
        match message:
            case messages.Orders():
                self._agent.traffic.obey(message)
            case messages.SetBreakpoints():
                self._agent.set_breakpoints(message)
            case messages.Ask(identifier, messages.Ping()):
                self._agent.flush()
                self.send(messages.Answer(identifier))
            case messages.Welcome():
                self._agent.welcome(message)
            case messages.SetFilters():
                self._agent.set_filters(message)
            case messages.SetTiming():
                self._agent.set_timing(message)
            case messages.ApplyEdits():
                self._agent.want(message)
            case messages.UsersFiles(paths):
                origins.claim(paths)
            case messages.Farewell():
                self._let_go()
                self._agent.leave()
            case messages.Reply(identifier, value):
                self._replies.pop(identifier).put(value)
            case messages.Release(ticket):
                self._agent.traffic.release(ticket)
            case messages.Ask(identifier, messages.LookAtRow() | messages.FindRow() as question):
                from flowdap.agent import witness  # most jobs neither hang nor die

                witness.answer(self._agent, identifier, question)
            case _:
                self._get_answerer().handle(message)

    def _get_answerer(self) -> Answerer:
        if self._answerer is None:
            from flowdap.agent.answers import Answerer  # most workers are never asked anything

            self._answerer = Answerer(self._agent)
        return self._answerer

    def _let_go(self) -> None:
        """Without a coordinator the job runs on, undebugged."""
        with self._agent.lock:
            link, self._link, self._is_on_its_own = self._link, None, True
            self._agent.testament.close()
            if link:
                link.close()
                self._agent.on_hang_up()
            self._agent.set_breakpoints(messages.SetBreakpoints([]))
            self._agent.set_filters(messages.SetFilters([]))
            while self._replies:
                self._replies.popitem()[1].put(None)
            for thread in self._agent.threads:
                thread.step = None
            self._agent.traffic.obey(messages.Orders())
            self._agent.traffic.release(None)
