"""Which parts of its input a function can get at, and what it does with them."""

from collections.abc import Sequence
from types import CodeType
from typing import Any

from flowdap.probes.bytecode import disassemble
from flowdap.probes.usage import Access, operations

_Operation = tuple[str, Any]

_PICK_MEMBERS = frozenset({"copy", "count", "get", "index", "items", "keys", "values"})
_TAKE_MEMBERS = frozenset(
    {"all", "any", "dict", "enumerate", "list", "max", "min", "set", "sorted", "sum", "tuple"}
)
_UNPACK = frozenset(
    {"DICT_MERGE", "DICT_UPDATE", "GET_ITER", "LIST_EXTEND", "UNPACK_EX", "UNPACK_SEQUENCE"}
)
_MAX_DEPTH = 6


class Reach:
    """The uses of one value. They read as described only if it is a plain container or record."""

    def __init__(self, *, escapes: bool = False) -> None:
        self.escapes = escapes
        """Goes to code that may do anything with it and with all that it holds."""
        self.measured = False
        """Is asked for its length, its truth, or whether it contains something."""
        self.grows = False
        """Is appended to."""
        self.is_required = True
        """Is never asked for with `get`."""
        self.written: set[Access] = set()
        self.rearranged = False
        """Loses a key, or has one set that is not a constant."""
        self.members: dict[Access, Reach] = {}
        self.each: Reach | None = None
        """The uses that any of its members may be put to."""

    def member(self, access: Access) -> "Reach":
        return self.members.setdefault(access, Reach())

    def any_member(self) -> "Reach":
        self.each = self.each or Reach()
        return self.each


def reach_of(code: CodeType | None, parameters: Sequence[str]) -> list[Reach]:
    listing = code and operations(code, disassemble(code))
    reaches = []
    for name in parameters:
        reach = Reach()
        if code and listing and name in code.co_varnames:
            _Reader(code, listing).variable(code.co_varnames.index(name), reach, 0)
        else:
            reach.escapes = True
        reaches.append(reach)
    return reaches


class _Reader:
    """Ignores the order of statements: a variable is taken to hold all that it ever holds."""

    def __init__(self, code: CodeType, listing: list[_Operation]) -> None:
        self._code = code
        self._listing = listing
        self._open: set[int] = set()

    def variable(self, slot: int, reach: Reach, depth: int) -> None:
        # `node = node.next` leads back to a variable that is being followed, and has no end.
        names = self._code.co_varnames
        if slot in self._open or slot >= len(names) or names[slot] in self._code.co_cellvars:
            reach.escapes = True
            return
        self._open.add(slot)
        for index, operation in enumerate(self._listing):
            if operation == ("LOAD", slot):
                self._follow(index + 1, reach, depth, self._listing[index - 1])
        self._open.remove(slot)

    def _follow(self, index: int, reach: Reach, depth: int, before: _Operation) -> None:
        """Notes what happens from `index` on to the value that is then on top of the stack."""

        def pick(access: Access, length: int) -> None:
            reach.member(access).is_required &= length < 3
            self._follow(index + length, reach.member(access), depth + 1, before)

        match self._listing[index : index + 4] if depth < _MAX_DEPTH else []:
            case [("constant", str() | int() as key), ("subscript", _), *_]:
                pick(Access("item", key), 2)
            case [("method", "get"), ("constant", str() | int() as key), ("call", 1), *_]:
                pick(Access("item", key), 3)
            case [("method", "get"), ("constant", str() as key), ("constant", _), ("call", 2)]:
                pick(Access("item", key), 4)
            case [("attribute", name), *_]:
                pick(Access("attribute", name), 1)
            case [("constant", str() | int() as key), ("STORE_SUBSCR", _), *_]:
                reach.written.add(Access("item", key))
            case [("constant", str() | int() as key), ("COPY", 2), ("COPY", 2), ("subscript", _)]:
                _augment(reach, Access("item", key))
            case [("set attribute", name), *_]:
                reach.written.add(Access("attribute", name))
            case [("COPY", 1), ("attribute", name), *_]:
                _augment(reach, Access("attribute", name))
            case [("constant" | "LOAD", _), ("STORE_SUBSCR" | "DELETE_SUBSCR", _), *_]:
                reach.rearranged = True
            case [("method", "append" | "extend"), *_]:
                reach.grows = True
            case [("STORE", slot), *_]:
                self.variable(slot, reach, depth + 1)
            case [("GET_ITER", _), ("FOR_ITER", _), ("STORE", slot), *_]:
                self.variable(slot, reach.any_member(), depth + 1)
            case [("constant" | "LOAD", _), ("subscript", _), *_]:
                reach.any_member().escapes = True
            case [("method", name), *_] if name in _PICK_MEMBERS:
                reach.any_member().escapes = True
            case [("call", 1), *_] if before[0] == "function" and before[1] in _TAKE_MEMBERS:
                reach.any_member().escapes = True
            case [(name, _), *_] if name in _UNPACK:
                reach.any_member().escapes = True
            case [("call", 1), *_] if before == ("function", "len"):
                reach.measured = True
            case [("RETURN_VALUE", _), *_] | [("constant", None), ("IS_OP", _), *_]:
                pass
            case [(name, _), *_] if name.startswith("POP_JUMP") and name.endswith("NONE"):
                pass
            case [(name, _), *_] if name.startswith(("POP_JUMP", "TO_BOOL", "CONTAINS_OP")):
                reach.measured = True
            case _:
                reach.escapes = True


def _augment(reach: Reach, access: Access) -> None:
    """As in `row["tags"] += more`, which changes the member in place and then stores it."""
    reach.written.add(access)
    reach.member(access).escapes = True
