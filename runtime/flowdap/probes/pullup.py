"""Evaluates the part of a condition that depends on the row once, before the UDF is called.

A row for which that part is false runs a copy of the UDF without the probe. That is right only if
the part would have had the same value on the probe's line, so it must be free of effects, and
the values that it reads must be unable to change on the way. One of two proofs has to hold:

- Frozen: the parameter is not rebound, and the values are scalars inside tuples.
- Confined: the engine made the row for this UDF alone, the UDF never lets the row or a container
  in it out of its hands, and it writes to the row only after the line.

What the instructions cannot show, such as the type of the row, is checked on each call.
"""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

from flowdap import cpython
from flowdap.callables import Function
from flowdap.probes import RETURN, comparisons, compile_quietly, expressions, kinds
from flowdap.probes.bytecode import disassemble
from flowdap.probes.flow import Flow
from flowdap.probes.probe import Probe
from flowdap.probes.usage import Access, Path, Use, uses_of

_PURE_BUILTINS = frozenset(
    {"abs", "bool", "bytes", "float", "int", "isinstance", "len", "max", "min", "round", "str"}
)
# No `**` or `<<`: on a row that never reaches the line, they could take for ever.
_PURE_SYNTAX = (
    *(ast.BoolOp, ast.boolop, ast.Compare, ast.cmpop, ast.UnaryOp, ast.unaryop, ast.IfExp),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.BitAnd),
    *(ast.Constant, ast.Tuple, ast.List, ast.Set, ast.Subscript, ast.Slice, ast.Load, ast.Call),
)
_ABSENT = object()


class Plan(NamedTuple):
    probes: tuple[Probe, ...]
    """Those that the plain copy goes without."""
    chooser: Callable[[Function, Function], Callable[..., Function]]
    """Given the probed UDF and its plain copy: a function that picks one for a call's arguments."""
    test: str
    """Source of the chooser's test. It may raise."""
    names: Mapping[str, object]
    """The globals of that test. A name means the same in every plan."""
    hopeless: Mapping[Probe, str]
    """Those that a fact rules out, and that fact."""


class _Part(NamedTuple):
    """A conjunct of a condition that reads nothing but one parameter."""

    source: str
    parameter: str
    paths: list[Path]
    names_the_row: bool


def plan(
    code: CodeType,
    parameters: Sequence[str],
    probes: Sequence[Probe],
    *,
    module_names: Mapping[str, object],
    private_rows: bool,
    facts: Sequence[str] = (),
    only_if_cheaper: bool = False,
) -> Plan | None:
    """`code` is the UDF's own, without probes, and `parameters` are those that the engine fills.

    `facts` are true of each `row` as it arrives, if the fields that they compare are scalars.
    """
    if code.co_flags & cpython.CO_SUSPENDS or not parameters:
        return None
    planner = _Planner(code, parameters, module_names, private_rows, facts)
    tests = {probe: test for probe in probes if (test := planner.cannot_fire(probe))}
    if not tests or (only_if_cheaper and all(map(planner.is_cheap_in_place, tests))):
        return None
    source = f"""
def chooser(_probed, _plain):
    def choose({", ".join(f"{name}=_absent" for name in parameters)}, /, *_more, **_named):
        try:
            if {_all(*tests.values())}:
                return _plain
        except Exception:
            pass
        return _probed
    return choose
"""
    exec(compile_quietly(source, "exec"), planner.namespace)
    chooser = planner.namespace.pop("chooser")
    return Plan(tuple(tests), chooser, _all(*tests.values()), planner.namespace, planner.hopeless)


@lru_cache(maxsize=256)
def respelled(test: str, parameters: tuple[str, ...], arguments: tuple[str, ...]) -> str:
    """A plan's test, for calls that bring just `arguments`, by position."""
    spellings = {
        "_more": "(True,)" if len(arguments) > len(parameters) else "()",
        "_named": "()",
        **dict.fromkeys(parameters, "_absent"),
        **dict(zip(parameters, arguments, strict=False)),
    }
    tree = ast.parse(test, mode="eval")
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = spellings.get(node.id, node.id)
    return ast.unparse(tree)


class _Planner:
    def __init__(
        self,
        code: CodeType,
        parameters: Sequence[str],
        module_names: Mapping[str, object],
        private_rows: bool,
        facts: Sequence[str],
    ) -> None:
        self.hopeless: dict[Probe, str] = {}
        self._facts = facts if len(parameters) == 1 else ()
        self._code = code
        self._parameters = parameters
        self._private_rows = private_rows
        self._instructions = disassemble(code)
        self._flow = Flow(self._instructions)
        self._builtins = _PURE_BUILTINS - {*expressions.local_names(code), *module_names}
        self.namespace: dict[str, Any] = {
            "_absent": _ABSENT,
            "_type": type,
            "_dict": dict,
            "_scalars": kinds.SCALARS,
            "_inert": kinds.INERT,
            "_flat": kinds.is_flat,
            "_every": lambda members: all(map(kinds.is_flat, members)),
            "_writable": kinds.PLAINLY_WRITABLE,
        }

    def cannot_fire(self, probe: Probe) -> str | None:
        """Source of a test that is true only for calls in which the probe would stay silent."""
        is_users = probe.condition is not None and probe.line != RETURN
        if not is_users or self.namespace.keys() & self._parameters:
            return None
        earlier = self._flow.before(self._flow.arrivals(probe.line))
        tests = []
        for part in self._parts(expressions.parse(probe.condition or "")):
            uses = uses_of(part.parameter, self._code, self._instructions)
            if uses is None:
                continue
            kinds_so_far = {use.kind for use in uses if use.instruction in earlier}
            if "rebind" in kinds_so_far:
                continue
            proofs = [self._reads(part, mutable=False)]
            escapes = any(use.kind == "take" and not use.path for use in uses)
            if self._private_rows and not escapes and "write" not in kinds_so_far:
                proofs.insert(0, _all(self._reads(part, mutable=True), self._confined(part, uses)))
            alone = [self._is_only_argument()] if part.names_the_row else []
            is_provable = "write" not in kinds_so_far or not any(part.paths)
            is_as_filtered = not any(_may_set(use, path) for use in uses for path in part.paths)
            if is_provable and is_as_filtered and (fact := self._fact_against(part)):
                self.hopeless[probe] = fact
                return _all(*alone, _any(*proofs))
            tests.append(_all(*alone, _any(*proofs), f"not ({part.source})"))
        return _any(*tests) if tests else None

    def is_cheap_in_place(self, probe: Probe) -> bool:
        """Outside a loop, a plain comparison costs less than the checks that its proof needs."""
        condition, arrivals = (
            expressions.parse(probe.condition or ""),
            self._flow.arrivals(probe.line),
        )
        earlier = self._flow.before(arrivals)
        return not (
            probe in self.hopeless
            or any(edge.target in earlier for edge in arrivals)
            or self._respell_row(condition)
            or not self._is_pure_but_for_locals(condition)
        )

    def _is_pure_but_for_locals(self, condition: ast.expr) -> bool:
        kinds = (*_PURE_SYNTAX, ast.Name, ast.Attribute)
        return all(isinstance(node, kinds) for node in ast.walk(condition)) and all(
            self._is_pure(node, []) for node in ast.walk(condition) if isinstance(node, ast.Call)
        )

    def _fact_against(self, part: _Part) -> str | None:
        needed = list(comparisons.implied_by(expressions.parse(part.source), part.parameter))
        for fact in self._facts:
            known = comparisons.implied_by(expressions.parse(fact), expressions.ROW)
            if any(one.excludes(other) for one in known for other in needed):
                return fact
        return None

    def _parts(self, condition: ast.expr) -> Iterator[_Part]:
        is_and = isinstance(condition, ast.BoolOp) and isinstance(condition.op, ast.And)
        for conjunct in condition.values if is_and else [condition]:  # type: ignore[attr-defined]
            names_the_row = self._respell_row(conjunct)
            read: list[tuple[str, Path]] = []
            if self._is_pure(conjunct, read) and len({name for name, _ in read}) == 1:
                paths = [path for _, path in read]
                yield _Part(ast.unparse(conjunct), read[0][0], paths, names_the_row)
            elif any(isinstance(node, ast.Call | ast.NamedExpr) for node in ast.walk(conjunct)):
                return  # it might change what the later parts read

    def _respell_row(self, tree: ast.expr) -> bool:
        rows = [
            node
            for node in ast.walk(tree)
            if isinstance(node, ast.Name) and node.id == expressions.ROW
        ]
        if not rows or expressions.has_own_row(self._code):
            return False
        for node in rows:
            node.id = self._parameters[0]
        return True

    def _is_pure(self, node: ast.AST, read: list[tuple[str, Path]]) -> bool:
        """Whether the expression has no effects, if the paths it adds to `read` are scalars."""
        if (found := comparisons.as_path(node)) and found[0] in self._parameters:
            read.append(found)
            return True
        match node:
            case ast.Name(id=name):
                return name in self._builtins
            case ast.Call(func=ast.Attribute(value=owner, attr=method), args=args, keywords=[]):
                operands = (owner, *args)
                return method[0] != "_" and all(self._is_pure(each, read) for each in operands)
        return isinstance(node, _PURE_SYNTAX) and all(
            self._is_pure(child, read) for child in ast.iter_child_nodes(node)
        )

    def _is_only_argument(self) -> str:
        return _all("not _more", "not _named", *(f"{n} is _absent" for n in self._parameters[1:]))

    def _reads(self, part: _Part, *, mutable: bool) -> str:
        """The condition's paths lead through plain containers to scalars."""
        guards: list[str] = []
        for path in part.paths:
            value = self._walk(part.parameter, path, guards, mutable)
            guards.append(f"_type({value}) in _scalars")
        return _all(*guards)

    def _confined(self, part: _Part, uses: list[Use]) -> str:
        """Nothing that the UDF takes from the row, or gets beside it, can lead back to a row."""
        others = (name for name in self._parameters if name != part.parameter)
        guards = ["not _more", "not _named"]
        guards += (f"({name} is _absent or _inert[_type({name})])" for name in others)
        for _, kind, path in uses:
            if kind == "take":
                value = self._walk(part.parameter, path, guards)
                guards.append(f"(_type({value}) in _scalars or _flat({value}))")
            elif kind == "copy":
                value = self._walk(part.parameter, (*path, Access("get", None)), guards)
                guards.append(f"_every({value.removesuffix('.get(None)')}.values())")
            elif kind in ("write", "return"):
                self._walk(part.parameter, path, guards)
                if kind == "write" and path[-1].kind == "attribute":
                    guards.append(f"_writable[_type({self._walk(part.parameter, path[:-1], [])})]")
        return _all(*guards)

    def _walk(self, value: str, path: Path, guards: list[str], mutable: bool = True) -> str:
        """Source of the value at `path`. Adds the guards under which getting it is harmless."""
        for access in path:
            verdicts = kinds.supporting(access, mutable=mutable)
            name = (
                f"_supports_{id(verdicts) if access.kind == 'attribute' else access.kind}_{mutable}"
            )
            self.namespace[name] = verdicts
            is_dict = f"_type({value}) is _dict or " * (mutable and access.kind != "attribute")
            guards.append(f"({is_dict}{name}[_type({value})])")
            value += _SPELLINGS[access.kind].format(access.key)
        return value


_SPELLINGS = {"item": "[{!r}]", "get": ".get({!r})", "attribute": ".{}"}


def _may_set(use: Use, field: Path) -> bool:
    """Even after the line: a later row of the batch may be the same object, or share a part."""
    keys = [access.key for access in field]
    if use.kind == "write":
        return use.path[-1].key in keys
    taken = [access.key for access in use.path]
    return use.kind == "take" and len(taken) < len(keys) and taken == keys[: len(taken)]


def _all(*tests: str) -> str:
    return " and ".join(dict.fromkeys(tests))


def _any(*tests: str) -> str:
    return f"({' or '.join(tests)})"
