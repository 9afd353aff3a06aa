"""What is compiled into code, and where it ends up."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from types import FrameType

from flowdap.records import Record


class Probe(ABC):
    """A place in the code, a condition, and what to do when it holds there."""

    line: int
    condition: str | None
    variable: str = ""
    """For a probe whose line is AFTER_CHANGES."""
    names: Mapping[str, object] | None = None
    """Given for a condition of our own. It sees just these, builtins and, at RETURN, `value`."""

    screen: str | None = None
    """A further test that is compiled in where it can be, and spares `fire` when it is false."""
    helpers: Mapping[str, Callable[..., object]] = {}
    """What the screen may call. Each is also given the frame, as its first argument."""

    @abstractmethod
    def fire(self, frame: FrameType) -> None:
        """The frame has reached the line, and the condition holds."""

    # The rest is called only for a probe that has a condition or a screen.

    def check(self, frame: FrameType) -> None:
        """The frame has reached the line, and the condition is yet to be evaluated."""
        raise NotImplementedError

    def fail(self, frame: FrameType, error: BaseException) -> None:
        """The condition raised."""
        raise NotImplementedError

    def find_row(self, frame: FrameType) -> object:
        """What `row` means in the frame."""
        raise NotImplementedError


class Site(Record):
    """Where a probe's instructions are, as values of `f_lasti`."""

    probe: Probe
    offsets: range
    line: int | None
    """At RETURN, that of the `return` statement."""
