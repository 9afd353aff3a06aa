"""The new values for one namespace, worked out beside it."""

import ast
import builtins
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import CodeType
from typing import Any, Protocol

from flowdap.edits import EditError, Skipped, Undefined, codes, heap, imports, members, syntax
from flowdap.edits.heap import Namespace
from flowdap.edits.outline import Definition, Statement, qualify
from flowdap.edits.revision import Step, Text

Action = Callable[[], object]


class Surroundings(Protocol):
    def stage_of(self, module: str, *, for_copy: bool) -> "Stage | None": ...
    def fetch(self, module: str, name: str) -> Namespace: ...


class Stage:
    def __init__(
        self,
        text: Text,
        namespace: Namespace,
        filename: str,
        steps: list[Step],
        around: Surroundings,
    ) -> None:
        self.text, self.outline, self.namespace = text, text.outline, namespace
        self.filename, self.is_copy = filename, heap.is_copy(namespace)
        self.awaited: set[str] = set()
        self.notes: list[str] = []
        self.has_run_code = False
        self._around, self._steps = around, steps
        self._added = {name for step in steps for name in step["added"]}
        self._changed = frozenset(name for step in steps for name in step["changed"])
        self._removed = {name for step in steps for name in step["removed"]}
        self._stale: frozenset[str] | None = None
        self._copied: dict[str, tuple[Stage, str]] = {}
        self._values: Namespace = {}
        self._writes: Namespace = {}
        self._under_way: set[str] = set()

    @property
    def stale(self) -> frozenset[str]:
        """The names whose values are not those of a fresh run."""
        if self._stale is None:
            self._stale = self._changed  # for modules that import each other
            self._copied = dict(self._stale_copies())
            self._stale = self.outline.ripple(self._changed.union(self._copied))
        return self._stale

    @property
    def touched(self) -> frozenset[str]:
        """The globals that the edit binds, and the members of classes that it binds or removes."""
        return self.stale | self._added | {name for name in self._removed if "." in name}

    def bind(self) -> list[Action]:
        """Works out the new and changed names. Returns what to do to classes."""
        actions: list[Action] = []
        for name in sorted(self.stale | self._added, key=self._line):
            binders = self._binders(name)
            with self.when_defined():
                if binders and binders[0].owner:
                    actions += members.bind(self, name, binders)
                elif "." in name or not (binders or name in self._copied):
                    continue
                elif name in self.namespace or (name in self._added and not self.is_copy):
                    self._write(name)
                elif not (self.is_copy or name in self._copied):
                    raise Undefined(name)
        if not self.is_copy:
            self.awaited.update(self._signatures_to_come())
        for name in self._removed:
            actions += members.remove(self, name)
        return actions

    def publish(self) -> None:
        self.namespace.update(self._writes)

    @contextmanager
    def when_defined(self) -> Iterator[None]:
        try:
            yield
        except Undefined as error:
            self.awaited.add(error.name)

    def provide(self, code: CodeType) -> None:
        """Gives a copied namespace the globals that new code needs."""
        for name in codes.globals_used(code) if self.is_copy else ():
            if name in self._writes or name in self._under_way:
                continue
            if name in self.namespace:
                self._import_submodules(name)
            elif self._may_define(name):
                with self.when_defined():
                    self._write(name)

    def value(self, name: str) -> Any:
        """As in a fresh run, but for state."""
        if name not in self._values:
            is_new = name in self.stale or name in self._added
            if name in self._copied:
                stage, there = self._copied[name]
                self._values[name] = stage.value(there)
            elif is_new and (binders := self._binders(name)):
                self._define(name, binders)
            elif "." in name:
                owner, _, attribute = name.rpartition(".")
                [base, *_] = heap.classes_of(self.namespace, owner) or [self.value(owner)]
                return getattr(base, members.mangle(base, attribute))
            elif name in self.namespace:
                return self.namespace[name]
            elif not self._may_define(name) and hasattr(builtins, name):
                return getattr(builtins, name)
            elif self.is_copy:
                self._recover(name)
            elif name in self.outline.binders:
                raise Undefined(name)
            else:
                raise NameError(f"name {name!r} is not defined")
        return self._values[name]

    def assume(self, name: str, value: object) -> None:
        self._values[name] = value

    def lend(self, hidden: Namespace) -> None:
        """Globals that only rewritten code reads."""
        self._writes |= hidden

    def evaluate(self, node: ast.expr, owner: str) -> Any:
        resolve = partial(self.outline.resolve, owner)
        names = syntax.reads(node)
        inputs = tuple(sorted(n for n in names if "." not in n or self._is_fresh(resolve(n))))
        formula = self.text.formula(node, inputs, self.filename)
        if any(isinstance(each, ast.Lambda) for each in ast.walk(node)):
            self.provide(formula)
        with self.blaming(node):
            return eval(formula, self.namespace)(*(self.value(resolve(n)) for n in inputs))

    def defaults(self, definition: Definition, kept: Namespace) -> tuple[Any, Any]:
        """`__defaults__` and `__kwdefaults__`. Those in `kept` stay, unless they are stale."""
        values = {}
        for name, node in syntax.defaults(definition.node).items():
            names = self.outline.reads(definition.owner, node)
            local = names & syntax.variables(definition.enclosing)
            if name in kept and not (names - local) & self.stale:
                values[name] = kept[name]
            elif local:
                reason = (
                    f"the default of {name} needs {min(local)} from a call that has been made. "
                    "Use a constant"
                )
                raise self.outline.refusal(node, reason)
            else:
                values[name] = self.evaluate(node, definition.owner)
        arguments = definition.node.args
        positional = [each.arg for each in arguments.posonlyargs + arguments.args]
        by_position = tuple(values.pop(name) for name in positional if name in values)
        return by_position or None, values or None

    def _write(self, name: str) -> None:
        try:
            self._writes[name] = self.value(name)
        except Skipped:
            if not any(isinstance(each.node, ast.Try) for each in self._binders(name)):
                raise

    def _signatures_to_come(self) -> Iterator[str]:
        """A top level that is still running will define these with their old defaults."""
        for move in (each for step in self._steps for each in step["functions"].values()):
            if move["to"] and not move["same_signature"]:
                name = syntax.root(self.text.definition(move["to"]).qualname)
                if name not in self.namespace and self._binders(name):
                    yield name

    def _import_submodules(self, name: str) -> None:
        """cloudpickle imports only those that the old code used."""
        for each in self._binders(name):
            if isinstance(each.node, ast.Import):
                with self.blaming(each.node):
                    __import__(each.node.names[0].name)

    def _line(self, name: str) -> int:
        return min((each.node.lineno for each in self._binders(name)), default=0)

    def _is_fresh(self, name: str) -> bool:
        return name in self.stale or name in self._added

    def _binders(self, name: str) -> list[Statement]:
        is_main = self.namespace.get("__name__") == "__main__"
        return [e for e in self.outline.binders.get(name, ()) if is_main or not e.main_only]

    def _may_define(self, name: str) -> bool:
        if self._binders(name):
            return True
        is_hidden = "*" in self.outline.binders or name in self.outline.state
        return is_hidden and not hasattr(builtins, name)

    def _stale_copies(self) -> Iterator[tuple[str, tuple["Stage", str]]]:
        package = self.namespace.get("__package__")
        for alias, node in self.outline.imports:
            target = imports.target(node, package)
            for module in imports.modules(node, package):
                stage = self._around.stage_of(module, for_copy=self.is_copy)
                for name in stage.stale if stage else ():
                    assert stage
                    if alias == "*":
                        if not name.startswith("_") and name not in self.outline.binders:
                            yield name, (stage, name)
                    elif f"{module}.{name}.".startswith(f"{target}."):
                        copy = alias + f"{module}.{name}".removeprefix(target)
                        if len(self._binders(copy)) < 2:
                            yield copy, (stage, name)

    def _recover(self, name: str) -> None:
        """A global that did not travel with the functions."""
        self.has_run_code = True
        module = self.namespace.get("__name__", "")
        loaded = heap.module_namespace(module) or {}
        binders = self._binders(name)
        kinds = {each.kind for each in binders}
        is_plain = kinds == {"function"} or (
            kinds == {"constant"} and name not in self.outline.handled
        )
        if name in loaded and loaded.get("__file__") == self.namespace.get("__file__", ""):
            self._values[name] = loaded[name]
        elif kinds == {"import"} or (is_plain and not self.outline.is_state(name)):
            try:
                self._define(name, binders)
            except EditError:
                self._values |= self._around.fetch(module, name)
                if name not in self._values:
                    raise
        else:
            self._values |= self._around.fetch(module, name)
        if name not in self._values:
            raise Undefined(name)

    def _define(self, name: str, binders: list[Statement]) -> None:
        if name in self._under_way:
            reason = f"{name} is defined in terms of itself. Give the new value a new name"
            raise self.outline.refusal(binders[0].node, reason)
        self._under_way.add(name)
        try:
            for each in binders:
                with self.blaming(each.node):
                    self._values |= self._run(each)
        finally:
            self._under_way.discard(name)
        if name not in self._values:
            raise Skipped(f"the optional import of {name} failed. Give it a stand-in")
        if self.is_copy and "." not in name:
            self._writes[name] = self._values[name]  # it may be recursive

    def _run(self, statement: Statement) -> Namespace:
        node = getattr(statement.node, "whole", statement.node)
        if isinstance(node, ast.Assign | ast.AnnAssign):
            assert node.value
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            value = self.evaluate(node.value, statement.owner)
            names = [qualify(statement.owner, e.id) for e in getattr(target, "elts", [target])]
            return dict(zip(names, value if hasattr(target, "elts") else [value], strict=True))
        if isinstance(node, ast.Try):
            for alias, inner in self.outline.imports:
                if alias in statement.names and self._from_same_edit(inner):
                    reason = f"{alias} changes in this edit too. Import it outside the try"
                    raise self.outline.refusal(inner, reason)
        if isinstance(node, ast.ImportFrom) and (stage := self._from_same_edit(node)):
            return {statement.names[0]: stage.value(node.names[0].name)}
        code = self.text.statement(node, self.filename)
        defined: Namespace = {}
        inputs = {
            name: self.value(name)
            for name in syntax.reads(node)
            if name in self.outline.binders and "." not in name and name not in statement.names
        }
        self.provide(code)
        absent = {k: v for k, v in (self._writes | self._values).items() if k not in self.namespace}
        with _lending(self.namespace, absent | inputs):
            exec(code, self.namespace, defined)
        return {qualify(statement.owner, name): value for name, value in defined.items()}

    def _from_same_edit(self, node: ast.stmt) -> "Stage | None":
        if not isinstance(node, ast.ImportFrom):
            return None
        module, name = imports.source(node, self.namespace.get("__package__")), node.names[0].name
        stage = self._around.stage_of(module, for_copy=False)
        return stage if stage and stage._is_fresh(name) else None

    @contextmanager
    def blaming(self, node: ast.stmt | ast.expr) -> Iterator[None]:
        """Around any of the user's code that an edit has to run."""
        self.has_run_code = True
        try:
            yield
        except EditError:
            raise
        except (Exception, SystemExit) as error:
            raise self.outline.refusal(node, f"{type(error).__name__}: {error}") from error


@contextmanager
def _lending(namespace: Namespace, values: Namespace) -> Iterator[None]:
    """A class body or a decorator reads the very globals that its functions will keep."""
    lent = {k: v for k, v in values.items() if k not in namespace or namespace[k] is not v}
    before = {name: namespace[name] for name in lent if name in namespace}
    namespace.update(lent)
    try:
        yield
    finally:
        namespace.update(before)
        for name in lent.keys() - before.keys():
            namespace.pop(name, None)
