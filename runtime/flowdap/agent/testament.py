"""What a process leaves for the coordinator to find, should it die or hang."""

from __future__ import annotations

import os
from contextlib import suppress
from types import FrameType
from typing import TYPE_CHECKING

from flowdap import origins
from flowdap.agent.blackbox import BlackBox
from flowdap.wire import messages

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent
    from flowdap.agent.routes import Seat
    from flowdap.agent.threads import JobThread
    from flowdap.udfs import Label


class Testament:
    """The box is made at the first row: most processes of a job never see one."""

    def __init__(self, agent: Agent, run_folder: str) -> None:
        self._agent = agent
        self._run_folder = run_folder
        self._pid = os.getpid()
        self._box: BlackBox | None = None
        self._may_open = True
        self._control_thread = 0

    def set_control_thread(self, native_id: int) -> None:
        with self._agent.lock:
            self._control_thread = native_id
            self._announce()

    def seat(self, seat: Seat) -> None:
        if box := self._open():
            box.seat(seat)

    def vacate(self, thread: JobThread) -> None:
        if self._box:
            self._box.vacate(thread.seats)

    def keep_batch(self, label: Label, payload: bytes | bytearray) -> None:
        if box := self._box or self._open():
            box.keep_batch(label, payload)

    def ledger_page(self) -> memoryview | None:
        return self._box.ledger_page() if self._box else None

    def dismiss(self) -> None:
        if self._box:
            self._box.dismiss()

    def close(self) -> None:
        """The line to the coordinator is going, and the process lives on."""
        self._may_open = False
        self.dismiss()

    def before_os_exit(self, status: object, caller: FrameType) -> None:
        # A child that `subprocess` or native code has forked may still have its parent's box.
        if self._box is None or os.getpid() != self._pid or not isinstance(status, int):
            return
        if self._agent.is_in_udf(caller) or origins.is_users(caller.f_code.co_filename):
            self._box.note_exit(status)
        else:
            self._box.dismiss()

    def after_fork_in_child(self) -> None:
        if self._box:
            self._box.leave_to_parent()

    def _open(self) -> BlackBox | None:
        if self._may_open:
            with self._agent.threads.current(), self._agent.lock:
                if self._agent.connect() and self._may_open:
                    self._may_open = False
                    with suppress(OSError):
                        self._box = BlackBox(self._run_folder)
                    self._announce()
        return self._box

    def _announce(self) -> None:
        if box := self._box:
            signal = box.stack_signal if self._control_thread else None
            limit = os.environ.get(messages.HANG_VARIABLE)
            libraries = origins.library_folders()
            self._agent.send(
                messages.Boxed(box.stem, libraries, self._control_thread, signal, limit)
            )
