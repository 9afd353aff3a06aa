"""What a worker does from its first batch to its last, whichever executor brings them."""

import sys
from collections.abc import Callable
from contextlib import suppress

from flowdap import udfs
from flowdap.workflow import batches
from flowdap.workflow.operators import Operator
from flowdap.workflow.outbox import Outbox, Sender
from flowdap.workflow.trail import Trail


class Shift:
    """For one thread, on which the UDF then runs."""

    def __init__(
        self, operator: Operator, sender: Sender, on_error: Callable[[BaseException], object]
    ) -> None:
        self._out = Outbox(sender, on_error)
        self._trail = Trail(operator)
        self._work = operator.start(self._out)
        self._marks = udfs.task_marks()

    def take(self, port: int, payload: bytes) -> None:
        """Returns only once the output has found room, which keeps every queue bounded."""
        self._marks.begin()
        rows, pickled = batches.unpack(payload)
        self._trail.arrived(pickled, len(rows))
        self._work.take(port, rows)
        self._out.flush()
        self._marks.end()

    def finish(self) -> None:
        self._marks.begin()
        self._trail.ended()
        self._work.finish()
        self._out.close()
        self._marks.end()


def tidy_up() -> None:
    """For a worker that may be killed next."""
    udfs.flush()
    for stream in sys.stdout, sys.stderr:
        with suppress(Exception):
            stream.flush()
