"""What a value holds: a bounded list of named children, and pages of indexed ones."""

from array import array
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from keyword import iskeyword
from operator import setitem
from typing import Any, NamedTuple

from flowdap.values import static
from flowdap.values.budget import Budget, OutOfTime
from flowdap.values.static import COLLECTIONS, MISSING, base_of, is_a
from flowdap.values.summary import LINE_LIMIT, summarize
from flowdap.values.tables import Table, table_of

MAX_NAMED = 1_000
MAX_NAMED_KEYS = 100


class Child(NamedTuple):
    name: str
    value: object
    path: str | None  # the Python suffix that reaches it from its parent
    assign: Callable[[object], None] | None  # an ordinary assignment: it may run user code


def children_of(value: object, budget: Budget) -> "Children | None":
    """None for a leaf. Runs none of the user's code, so every value on a page can be asked."""
    try:
        if table := table_of(value):
            return _TableChildren(table, budget)
        if base := base_of(value, (*COLLECTIONS, array)):
            kind = _DictChildren if is_a(value, dict) else _ItemChildren
            if base.__len__(value):
                return kind(value, base, budget)
        has_attributes = is_a(value, BaseException) or static.attributes(value, MAX_NAMED)
        return Children(value, budget) if has_attributes else None
    except Exception:
        return None


class Children:
    """The attributes of any object. Subclasses add what containers hold.

    Neither listing raises: one that fails gives a single child, `<error>`, that says why.
    """

    count = 0  # of indexed children

    def __init__(self, value: Any, budget: Budget) -> None:
        self._value = value
        self._budget = budget

    def named(self) -> list[Child]:
        return _listing(lambda: self._named()[:MAX_NAMED])

    def page(self, start: int, count: int) -> list[Child]:
        positions = range(max(start, 0), min(start + count, self.count))
        return _listing(lambda: self._page(positions)) if positions else []

    def _named(self) -> list[Child]:
        value = self._value
        found = static.attributes(value, MAX_NAMED)
        if is_a(value, BaseException):
            found["args"] = static.arguments_of(value)
        frozen = _is_frozen(value)
        return [
            Child(name, item, _dotted(name), None if frozen else partial(setattr, value, name))
            for name, item in found.items()
        ]

    def _page(self, positions: range) -> list[Child]:
        return []

    def _keyed(self, key: object, item: object, assign: Callable[[object], None] | None) -> Child:
        name = summarize(key, self._budget)
        exact = static.is_literal(key) and len(name) <= LINE_LIMIT and _is_whole(key, name)
        return Child(name, item, f"[{name}]" if exact else None, assign)


class _ItemChildren(Children):
    """Sequences, sets and the views of a dict."""

    def __init__(self, value: Any, base: Any, budget: Budget) -> None:
        super().__init__(value, budget)
        self._base = base
        self._fields = static.fields(value)
        self.count = 0 if 0 < len(self._fields) <= MAX_NAMED else base.__len__(value)

    def _named(self) -> list[Child]:
        fields = [
            Child(name, item, self._field_path(name, position), None)
            for position, (name, item) in enumerate(self._fields[:MAX_NAMED])
        ]
        return fields + super()._named()

    def _field_path(self, name: str, position: int) -> str:
        # A Row's columns can repeat, or hide behind a method: `row.count` is tuple's.
        names = [field for field, _ in self._fields[:position]]
        hidden = callable(static.class_attribute(type(self._value), name)) or name in names
        return (None if hidden else _dotted(name)) or f"[{position}]"

    def _page(self, positions: range) -> list[Child]:
        value, base = self._value, self._base
        if base in (list, tuple, array):
            items = base.__getitem__(value, slice(positions.start, positions.stop))
        elif base in (set, frozenset, deque):
            items = _window(base.__iter__(value), positions)
        else:  # a view, and that of an OrderedDict hashes keys
            items = self._budget.run(lambda: _window(value, positions))
        indexable, mutable = base in (list, tuple, array, deque), base in (list, array, deque)
        return [
            Child(
                str(position),
                item,
                f"[{position}]" if indexable else None,
                partial(setitem, value, position) if mutable else None,
            )
            for position, item in enumerate(items, positions.start)
        ]


class _DictChildren(Children):
    def __init__(self, value: Any, base: Any, budget: Budget) -> None:
        super().__init__(value, budget)
        self._base = base
        size = dict.__len__(value)
        self.count = size if size > MAX_NAMED_KEYS else 0

    def _named(self) -> list[Child]:
        entries = [] if self.count else self._page(range(MAX_NAMED_KEYS))
        return entries + super()._named()

    def _page(self, positions: range) -> list[Child]:
        value = self._value
        read = partial(_window, self._base.items(value), positions)
        # Walking an OrderedDict hashes its keys.
        entries = self._budget.run(read) if self._base is OrderedDict else read()
        return [self._keyed(key, item, partial(setitem, value, key)) for key, item in entries]


class _TableChildren(Children):
    def __init__(self, table: Table, budget: Budget) -> None:
        super().__init__(table.value, budget)
        self._table = table
        self.count = table.length()

    def _named(self) -> list[Child]:
        facts, columns = self._budget.run(self._read_named)
        return facts + [self._keyed(label, column, None) for label, column in columns]

    def _read_named(self) -> tuple[list[Child], list[tuple[object, object]]]:
        table = self._table
        facts = [Child(n, getattr(table.value, n), f".{n}", None) for n in table.fact_names]
        labels = table.labels(MAX_NAMED)
        return facts, [(label, table.labelled(i)) for i, label in enumerate(labels)]

    def _page(self, positions: range) -> list[Child]:
        table = self._table

        def row(i: int) -> Child:
            return Child(str(i), table.row(i), table.row_path.format(i), table.row_setter(i))

        return self._budget.run(lambda: [row(i) for i in positions])


def _listing(read: Callable[[], list[Child]]) -> list[Child]:
    try:
        return _with_unique_names(read())
    except OutOfTime:
        return [Child("<error>", "listing took too long", None, None)]
    except BaseException as error:
        return [Child("<error>", static.describe_error(error), None, None)]


def _with_unique_names(children: list[Child]) -> list[Child]:
    """Clients tell children apart by name, and different keys can share a repr."""
    seen: dict[str, int] = {}
    for position, child in enumerate(children):
        seen[child.name] = seen.get(child.name, 0) + 1
        if seen[child.name] > 1:
            children[position] = child._replace(name=f"{child.name} #{seen[child.name]}")
    return children


def _window(items: Iterable[Any], positions: range) -> list[Any]:
    return list(islice(items, positions.start, positions.stop))


def _dotted(name: str) -> str | None:
    return f".{name}" if name.isidentifier() and not iskeyword(name) else None


def _is_whole(literal: object, summary: str) -> bool:
    try:
        return repr(literal) == summary
    except ValueError:  # an int of too many digits
        return False


def _is_frozen(value: object) -> bool:
    parameters = static.class_attribute(type(value), "__dataclass_params__")
    return parameters is not MISSING and bool(parameters.frozen)
