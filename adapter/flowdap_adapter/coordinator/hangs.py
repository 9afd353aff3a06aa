"""Reports, once, a row that stays in flight for too long. It changes nothing in the job."""

from __future__ import annotations

import asyncio
import math
import os
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

from flowdap.wire import messages
from flowdap_adapter.coordinator import flights
from flowdap_adapter.coordinator.blackbox import BlackBox
from flowdap_adapter.coordinator.flights import Flight
from flowdap_adapter.coordinator.stops import ThreadKey
from flowdap_adapter.errors import Refusal

if TYPE_CHECKING:
    from flowdap_adapter.coordinator.coordinator import Coordinator

_DEFAULT_SECONDS = 30.0
_REPORTS_FOR_EACH_UDF = 5
_GIL_SECONDS = 2
"""An agent that is silent for this long is taken to be shut out by native code."""
_DUMP_SECONDS = 0.25

_Row = tuple[ThreadKey, int, int]
"""A thread, its slot, and how many calls had ended there."""


class Hangs:
    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator
        self._limit = _DEFAULT_SECONDS
        self._ages: dict[_Row, float] = {}
        self._reports: Counter[str] = Counter()
        self._looking: set[asyncio.Task[None]] = set()
        self._has_started = False

    def start(self, setting: str | None) -> None:
        """`setting` is as the job's environment has it."""
        if self._has_started:
            return
        self._has_started = True
        try:
            self._limit = _seconds(setting) if setting else _DEFAULT_SECONDS
        except ValueError:
            self._coordinator.say(
                f"{messages.HANG_VARIABLE} must be a number of seconds, or 0 for never, "
                f"not {setting!r}. Going on with {_DEFAULT_SECONDS:g}."
            )
        if self._limit:
            self._tick()

    def _tick(self) -> None:
        job = self._coordinator
        if job.is_ending:
            return
        interval = min(max(self._limit / 4, 0.05), 1)
        asyncio.get_running_loop().call_later(interval, self._tick)
        before, self._ages = self._ages, {}
        for agent in job.deaths.boxes:
            for flight in job.deaths.flights_of(agent):
                row = _row_of(flight)
                is_running = row in before and not self._is_paused(flight)
                age = self._ages[row] = before.get(row, 0) + interval * is_running
                if age >= self._limit:
                    self._ages[row] = -math.inf
                    task = asyncio.create_task(self._look_into(flight))
                    self._looking.add(task)
                    task.add_done_callback(self._looking.discard)

    def _is_paused(self, flight: Flight) -> bool:
        queue = self._coordinator.queue
        is_stepping = queue.running_step is not None
        return queue.holds_job or is_stepping or queue.stop_of(flight.thread.key) is not None

    async def _look_into(self, flight: Flight) -> None:
        job, (agent, thread) = self._coordinator, flight.thread.key
        if self._reports[flight.udf] >= _REPORTS_FOR_EACH_UDF or agent not in job.deaths.boxes:
            return
        box, remark = job.deaths.boxes[agent], ""
        flights.add_batch([flight], box)
        try:
            question = messages.LookAtRow(thread, job.deaths.is_attended)
            if (testimony := await job.ask_agent(agent, question, _GIL_SECONDS)) is None:
                if _row_of(flight) in self._ages:  # a generator that waits for its consumer, say
                    self._ages[_row_of(flight)] = 0
                return
            flight.hear(testimony)
        except Refusal:
            if agent not in job.deaths.boxes:
                return
            remark = "Its process does not answer: native code may be keeping the GIL."
            await _take_stack(flight, box)
            await job.deaths.find_row(flight)
        self._reports[flight.udf] += 1
        left = _REPORTS_FOR_EACH_UDF - self._reports[flight.udf]
        if left >= 0 and not job.is_ending:
            headline = (
                f"Still running after {self._limit:g} s: {flight.who} in {flight.udf}, "
                f"at {flight.which_row}."
            )
            last = "" if left else f"No more slow rows of {flight.udf} will be reported."
            job.say(*flight.report(headline, remark, last))


async def _take_stack(flight: Flight, box: BlackBox) -> None:
    if box.notice.stack_signal is None:
        return
    offset = box.dumped_bytes
    with suppress(OSError):
        # Given a thread's id, Linux delivers to that thread, so no call of the job's is cut short.
        os.kill(box.notice.control_thread, box.notice.stack_signal)
        for _ in range(8):
            await asyncio.sleep(_DUMP_SECONDS)
            flight.frames = box.dump_from(offset).stacks.get(flight.thread.state.ident, [])
            if flight.frames:
                break


def _row_of(flight: Flight) -> _Row:
    return flight.thread.key, flight.slot, flight.counts.ended


def _seconds(text: str) -> float:
    if not 0 <= (seconds := float(text)) < math.inf:
        raise ValueError(text)
    return seconds
