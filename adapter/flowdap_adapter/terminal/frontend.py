"""Follows a job by its events: progress while it runs, and a prompt while it is stopped."""

import asyncio
import os
import signal
from collections.abc import Coroutine
from contextlib import suppress
from typing import TypeVar

from flowdap_adapter.dap.connection import Json
from flowdap_adapter.terminal.answers import Answers
from flowdap_adapter.terminal.breakpoints import Breakpoints
from flowdap_adapter.terminal.commands import Interpreter, Quit
from flowdap_adapter.terminal.display import Display
from flowdap_adapter.terminal.filters import Filters
from flowdap_adapter.terminal.link import Link, Refused
from flowdap_adapter.terminal.progress import ProgressLine
from flowdap_adapter.terminal.screen import Screen
from flowdap_adapter.terminal.stop import Stop
from flowdap_adapter.wording import waits_for_attach

_T = TypeVar("_T")

_PAUSE_SECONDS = 1
"""A second Ctrl-C ends the job only after this, so that a double tap loses no work."""


class Frontend:
    def __init__(self, link: Link, screen: Screen, answers: Answers, *, is_guest: bool) -> None:
        self.breakpoints = Breakpoints(link)
        self.filters = Filters(link)
        self.is_initialized = asyncio.Event()
        self.exit_code: int | None = None
        self.left_by: signal.Signals | None = None
        self._link = link
        self._screen = screen
        self._answers = answers
        self._is_guest = is_guest
        self._waits_for_attach = False
        self._display = Display(screen, self.breakpoints)
        self._interpreter = Interpreter(screen, self.breakpoints, self.filters, self._display)
        self._progress = ProgressLine(link, screen)
        self._stop: Stop | None = None
        self._has_stopped = asyncio.Event()
        self._is_done = asyncio.Event()
        self._has_let_go = False
        self._pausing: asyncio.Task[None] | None = None

    def choose_on_error(self, asked: str | None) -> Json:
        """The launch keys for `--on-error`, given who is there to answer a stop."""
        on_error = asked or ("fail" if self._answers.have_run_out else "stop")
        self._waits_for_attach = asked == "stop"
        self.filters.on_error = on_error
        return {"onError": on_error, "recordStops": self._answers.can_run_out}

    async def follow(self) -> None:
        """Returns when the job has ended, or the user or a signal says to leave."""
        with suppress(Quit):
            await _until(self._is_done, self._follow())
        self._is_done.set()
        self._stop_pausing()

    def on_event(self, name: str, body: Json) -> None:
        match name:
            case "initialized":
                self.is_initialized.set()
            case "stopped":
                self._leave_stop()
                self._stop_pausing()
                self._stop = Stop(self._link, body)
                self._has_stopped.set()
            case "continued":
                self._leave_stop()
            case "output" if body.get("category") == "console":
                # With nobody at the prompt, stderr is a log, which must never quote a row.
                for_a_log = self._answers.have_run_out and body.get("data", {}).get("withoutData")
                self._screen.note(for_a_log or body["output"])
            case "output":
                self._screen.write(body["output"])
            case "breakpoint" if changed := self.breakpoints.by_id(body["breakpoint"]["id"]):
                changed.status = body["breakpoint"]
                if changed.has_failed:  # a term is checked only once the job declares its UDFs
                    self._screen.note(f"{changed} cannot stop. {changed.why_pending}")
            case "exited":
                self.exit_code = body["exitCode"]
            case "terminated":
                self._leave_stop()
                self._is_done.set()

    def handle_signals(self) -> None:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGINT, self._interrupt)
        loop.add_signal_handler(signal.SIGTSTP, self._suspend)
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                loop.add_signal_handler(number, self._leave, number)

    async def _follow(self) -> None:
        while True:
            if not self._has_stopped.is_set():
                if self._answers.have_run_out:
                    self._link.post("flowdap/standAside")
                await _until(self._has_stopped, self._progress.show())
                await self._has_stopped.wait()
            self._has_stopped.clear()
            if self._stop and not self._stop.is_over.is_set():
                await self._converse(self._stop)

    async def _converse(self, stop: Stop) -> None:
        if self._answers.have_run_out and self._must_wait(stop):
            await self._attempt(self._wait_for_attach(stop))
        elif not self._has_let_go:
            show = self._display.bare_stop if self._answers.have_run_out else self._display.stop
            await self._attempt(show(stop))
        while not stop.is_over.is_set():
            if self._answers.have_run_out and self._is_guest:
                raise Quit
            if self._answers.have_run_out:
                leave = self._wait_for_attach if self._must_wait(stop) else self._let_go
                await self._attempt(leave(stop))
            # Only the wait for a line ends with the stop: a command may well outlast it.
            elif (line := await _until(stop.is_over, self._answers.next(stop))) is not None:
                await self._attempt(self._interpreter.run(stop, line))

    async def _attempt(self, action: Coroutine[None, None, None]) -> None:
        try:
            await action
        except Refused as refusal:
            self._screen.error(str(refusal))

    async def _let_go(self, stop: Stop) -> None:
        if not self._has_let_go:
            self._has_let_go = True
            self._screen.note("No terminal and no commands left: letting the job finish.")
            if not self._waits_for_attach:
                await self.filters.stop_stopping()
            await self.breakpoints.remove(list(self.breakpoints))
        await stop.resume()

    def _must_wait(self, stop: Stop) -> bool:
        return self._waits_for_attach and stop.event["reason"] == "exception"

    async def _wait_for_attach(self, stop: Stop) -> None:
        job, threads = await self._link.request("flowdap/status"), await stop.threads()
        why = (await stop.exception())["exceptionId"]
        await self._link.request("flowdap/standAside")
        self._screen.note(waits_for_attach(threads[stop.thread], why, job["id"]))
        await stop.is_over.wait()

    def _leave_stop(self) -> None:
        if self._stop:
            self._stop.is_over.set()

    # Signals

    def _interrupt(self) -> None:
        if self._screen.is_terminal:
            self._screen.line()  # after the ^C
        if self._is_done.is_set():
            return
        if self._stop and not self._stop.is_over.is_set():
            self._link.cancel_requests()
        elif self._answers.have_run_out or (self._pausing and self._pausing.done()):
            self._leave(signal.SIGINT)
        elif not self._pausing:
            self._pausing = asyncio.create_task(self._pause())

    async def _pause(self) -> None:
        self._link.post("pause", threadId=0)  # no thread in particular
        await asyncio.sleep(_PAUSE_SECONDS)
        then = "leaves" if self._is_guest else "ends"
        self._screen.note(f"The job has not paused yet. Ctrl-C again {then} it.")

    def _stop_pausing(self) -> None:
        if self._pausing:
            self._pausing.cancel()
            self._pausing = None

    def _suspend(self) -> None:
        self._progress.erase()
        os.kill(os.getpid(), signal.SIGSTOP)

    def _leave(self, number: signal.Signals) -> None:
        self.left_by = self.left_by or number
        self._is_done.set()


async def _until(event: asyncio.Event, work: Coroutine[None, None, _T]) -> _T | None:
    """The work's result, or None if the event comes first. Either way the work has wound up."""
    working, waiting = asyncio.create_task(work), asyncio.create_task(event.wait())
    try:
        await asyncio.wait([working, waiting], return_when=asyncio.FIRST_COMPLETED)
    finally:
        waiting.cancel()
        working.cancel()
        await asyncio.wait([working])
    return None if working.cancelled() else working.result()
