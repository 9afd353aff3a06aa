"""Where a step ends."""

from collections.abc import Iterable
from types import FrameType

from flowdap import cpython
from flowdap.agent.gate import is_gate
from flowdap.wire.messages import StepKind

_ASYNC = cpython.CO_COROUTINE | cpython.CO_ASYNC_GENERATOR


class Step:
    def __init__(
        self, serial: int | None, kind: StepKind, stack: Iterable[FrameType], reason: str = "step"
    ) -> None:
        """`stack` begins at the frame that steps. If it is empty, any line ends the step."""
        self.serial = serial
        self.reason = reason
        self.awaits_call = False
        """It ends at the start of the thread's next call: the next row's, or a retry."""
        self.has_left = False
        """The job runs meanwhile."""
        self._kind = kind
        self.frames: list[FrameType] = []
        """Those of the stack that have not returned, as far as the gate."""
        for frame in stack:
            self.frames.append(frame)
            if is_gate(frame):
                break

    def ends_at(self, frame: FrameType) -> bool:
        """Whether the line that `frame` is about to run ends the step."""
        if self.awaits_call:
            return False
        if self._kind == StepKind.IN:
            # An event loop interleaves other calls, which are not this step's.
            chain = [each for each in self.frames if each.f_code.co_flags & _ASYNC]
            return not chain or frame in self.frames or chain[-1] in cpython.stack(frame)
        return frame in self.frames[self._kind == StepKind.OUT :]

    def awaits(self, gate_frame: FrameType) -> bool:
        """An event loop may begin other calls while the one to be restarted unwinds."""
        is_retry = gate_frame in self.frames or gate_frame.f_back in self.frames  # as of a sweep
        return self.awaits_call and (self.has_left or is_retry)

    def note_exit(self, frame: FrameType) -> bool:
        """Whether `frame` was one that the step began in or under."""
        if frame not in self.frames:
            return False
        del self.frames[: self.frames.index(frame) + 1]
        if self._kind == StepKind.OUT:
            self._kind = StepKind.OVER
        return True
