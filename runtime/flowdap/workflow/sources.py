"""Sources, which the driver reads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from flowdap.workflow.encoding import Row
from flowdap.workflow.errors import WorkflowError, explain
from flowdap.workflow.outbox import Outbox

Rows = Iterable[Row] | Callable[[], Iterable[Row]]


class Source:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._is_spent = False

    def pour(self, out: Outbox) -> Iterator[None]:
        """Moves every row to `out`, yielding after each batch to give other sources a turn."""
        rows = self._open()
        # None of the user's code runs between the rows of these, so none needs a copy.
        add = out.take_batch if type(rows) in (list, tuple, range) else out.draw_batch
        remaining = iter(rows)
        while add(remaining):
            yield
        out.close()

    def _open(self) -> Iterable[Row]:
        if self._is_spent:
            raise WorkflowError(
                "an earlier run has drawn from this iterator; "
                "give source() a list, or a function that returns the rows"
            )
        self._is_spent = isinstance(self._rows, Iterator)
        if callable(self._rows) and not isinstance(self._rows, Iterable):
            return self._rows()
        return self._rows


def pour_all(sources: Iterable[tuple[str, Source, Outbox]]) -> None:
    """Reads named sources in turns, on the caller's thread: a database cursor may insist on it."""
    turns = deque((name, source.pour(out)) for name, source, out in sources)
    while turns:
        name, pouring = turns.popleft()
        try:
            next(pouring)
        except StopIteration:
            continue
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise failure_of(name, error) from error
        turns.append((name, pouring))


def failure_of(name: str, error: BaseException) -> WorkflowError:
    return WorkflowError(f"source {name!r} failed: {explain(error)}")
