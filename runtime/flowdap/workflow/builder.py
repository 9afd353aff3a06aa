"""The user's side: a `Workflow` and its streams."""

from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Any

from flowdap import udfs
from flowdap.callables import Function
from flowdap.workflow import operators
from flowdap.workflow.encoding import Row
from flowdap.workflow.operators import KeyBy, Operator, UserFunction
from flowdap.workflow.plan import Node, graph_of, outline_of, plan_for
from flowdap.workflow.sources import Rows, Source

if TYPE_CHECKING:
    import networkx

Key = Callable[[Row], Hashable]

_running: list["Workflow"] = []


class Workflow:
    """A dataflow. Nothing runs until `run`, or a stream's `collect`."""

    def __init__(self, name: str = "workflow") -> None:
        self.name = name
        self._nodes: list[Node] = []

    @property
    def graph(self) -> "networkx.MultiDiGraph[Node]":
        """The nodes so far. An edge's key is its position among its target's inputs."""
        return graph_of(self._nodes)

    def source(
        self, rows: Rows, *, name: str | None = None, workers: int = 1, unique: str | None = None
    ) -> "Stream":
        """The rows of an iterable, or of a function that returns one, read in the driver."""
        if not (callable(rows) or isinstance(rows, Iterable) or hasattr(rows, "__getitem__")):
            raise TypeError(f"source() needs an iterable or a function, not {type(rows).__name__}")
        if workers != 1:
            raise ValueError("a source is read by the driver alone, so its workers must be 1")
        name = name or str(getattr(rows, "__name__", "source"))
        return self._add(Node(name, Source(rows), unique=unique))

    def run(self, *, executor: str = "processes") -> None:
        """Runs every operator to its end."""
        self._execute(None, executor)

    def _add(self, node: Node) -> "Stream":
        self._nodes.append(node)
        return Stream(self, node)

    def _declare(self, f: Function, name: str | None, kind: str, **traits: Any) -> UserFunction:
        """Declares a function of the node that is about to be added."""
        if not callable(f):
            raise TypeError(f"expected a function, not {type(f).__name__}")
        takes_row_alone = kind != "reduce_by"  # a total may hold rows that the UDF has seen
        udf = udfs.declare(
            f,
            name=name,
            identity=(self.name, len(self._nodes), kind),
            kind=kind,
            arguments=udfs.ROW_ALONE if takes_row_alone else ("total", "row"),
            carries=True,
            private_rows=takes_row_alone,
            **{"skip": None, **traits},
        )
        return UserFunction(f, udf)

    def _execute(self, collected: Node | None, executor: str) -> list[Row]:
        from flowdap.workflow.driver import execute  # of no use to a worker

        _running.append(self)
        try:
            outline = outline_of(self._nodes)
            if len(_running) > 1:  # another run may give the same row to a UDF of the same name
                outline = [each.replace(unique=None) for each in outline]
            udfs.report_plan(outline)
            return execute(plan_for(self.graph, collected), executor)
        finally:
            _running.remove(self)


class Stream:
    """The rows that leave one node. It may feed any number of operators."""

    def __init__(self, flow: Workflow, node: Node) -> None:
        self._flow = flow
        self.node = node

    def map(self, f: Function, *, name: str | None = None, workers: int = 1) -> "Stream":
        """`f(row)` for each row."""
        udf = self._flow._declare(f, name, "map", skip=udfs.no_row, sweeps=True)
        return self._then(udf.name, operators.Map(udf), workers)

    def filter(self, f: Function, *, name: str | None = None, workers: int = 1) -> "Stream":
        """The rows for which `f(row)` is true."""
        udf = self._flow._declare(f, name, "filter", skip=udfs.null, count_output=bool)
        return self._then(udf.name, operators.Filter(udf), workers)

    def flat_map(self, f: Function, *, name: str | None = None, workers: int = 1) -> "Stream":
        """Every item that `f(row)` returns or yields."""
        udf = self._flow._declare(f, name, "flat_map", iterates=True, skip=udfs.nothing)
        return self._then(udf.name, operators.FlatMap(udf), workers)

    def map_batches(
        self, f: Function, size: int = 1000, *, name: str | None = None, workers: int = 1
    ) -> "Stream":
        """Every item of `f(rows)`, for lists of `size` rows. A worker's last may be shorter."""
        _require_positive("size", size)
        udf = self._flow._declare(
            f, name, "map_batches", iterates=True, skip=udfs.nothing, count_rows=len
        )
        return self._then(udf.name, operators.MapBatches(udf, size), workers)

    def join(
        self,
        other: "Stream",
        key: Key,
        other_key: Key | None = None,
        *,
        name: str | None = None,
        workers: int = 1,
    ) -> "Stream":
        """A `(left, right)` pair for every two rows with equal keys."""
        left = self._flow._declare(key, name, "key")
        right = left if other_key is None else self._flow._declare(other_key, name, "other_key")
        key_by = KeyBy((left, right))
        join = operators.Join([_ancestry(self) | {left.name}, _ancestry(other) | {right.name}])
        return self._then(name or "join", join, workers, other, key_by=key_by)

    def union(self, other: "Stream", *, name: str | None = None, workers: int = 1) -> "Stream":
        """The rows of both streams."""
        union = operators.Union([_ancestry(self), _ancestry(other)])
        return self._then(name or "union", union, workers, other)

    def reduce_by(
        self, key: Key, f: Function, initial: Any, *, name: str | None = None, workers: int = 1
    ) -> "Stream":
        """`(key, total)` pairs. Each total starts as a copy of `initial`, then `f(total, row)`."""
        key_by = KeyBy((self._flow._declare(key, None, "key"),))
        udf = self._flow._declare(
            f, name, "reduce_by", accumulates=True, skip=operators.total_without
        )
        return self._then(udf.name, operators.Reduce(udf, initial), workers, key_by=key_by)

    def sink(self, f: Function, *, name: str | None = None, workers: int = 1) -> None:
        """Calls `f` on each row, in a worker, when the workflow is run."""
        udf = self._flow._declare(f, name, "sink", skip=udfs.null)
        self._then(udf.name, operators.Sink(udf), workers)

    def collect(self, *, executor: str = "processes") -> list[Row]:
        """Runs the operators that lead to this stream, and returns its rows."""
        return self._flow._execute(self.node, executor)

    def _then(
        self,
        name: str,
        operator: Operator,
        workers: int,
        *others: "Stream",
        key_by: KeyBy | None = None,
    ) -> "Stream":
        _require_positive("workers", workers)
        for other in others:
            if not isinstance(other, Stream):
                raise TypeError(f"{name} needs another stream, not {type(other).__name__}")
            if other._flow is not self._flow:
                raise ValueError(f"{name} needs two streams of the same Workflow")
        inputs = tuple(stream.node for stream in (self, *others))
        own = (each.name for work in (operator, key_by) for each in operators.functions_of(work))
        names = frozenset(own).union(*(each.udfs for each in inputs))
        return self._flow._add(Node(name, operator, inputs, workers, key_by, udfs=names))


def _ancestry(stream: object) -> frozenset[str]:
    return stream.node.udfs if isinstance(stream, Stream) else frozenset()


def _require_positive(parameter: str, value: object) -> None:
    if not isinstance(value, int) or value < 1:
        raise ValueError(f"{parameter} must be a whole number of at least 1, not {value!r}")
