"""The newest text of a file, and the way to it from each older one."""

import __future__

import ast
import json
from collections.abc import Hashable
from contextlib import suppress
from types import CodeType
from typing import Any, TypedDict

from flowdap.edits import EditError, Versions, codes, supers, syntax
from flowdap.edits.outline import Definition, Outline


class Move(TypedDict):
    """What became of one function."""

    mark: codes.Mark
    to: str | None
    """Its new place. None if it is gone."""
    kept_defaults: list[str]
    same_signature: bool
    is_edited: bool
    """In itself, rather than in its position or in the functions inside it."""
    is_transient: bool
    """Whether a live one can be left behind, as nothing will call it again."""


class Step(TypedDict):
    functions: dict[str, Move]
    added: list[str]
    changed: list[str]
    removed: list[str]


class Revision(TypedDict):
    path: str
    version: str
    source: str
    steps: dict[str, str]
    """By the version that they start from. Each `Step` is JSON already, to be encoded only once."""


class Text:
    """A revision in this process. An unedited file is one with no steps."""

    def __init__(self, revision: Revision, versions: Versions) -> None:
        self.path, self.version = revision["path"], revision["version"]
        self.steps: dict[str, Step] = {
            version: json.loads(step) for version, step in revision["steps"].items()
        }
        self.outline = Outline(self.path, revision["source"])
        self._versions = versions
        self._places = {
            version: codes.Places((at, move["mark"]) for at, move in step["functions"].items())
            for version, step in self.steps.items()
        }
        functions = self.outline.functions.items()
        self.places = codes.Places((at, codes.mark(each.node)) for at, each in functions).of
        self._files: dict[str, dict[str, CodeType]] = {}
        self._compiled: dict[Hashable, CodeType] = {}
        self._futures = sum(
            getattr(__future__, name).compiler_flag
            for each in self.outline.statements
            if getattr(each.node, "module", None) == "__future__"
            for name in set(each.names) & {"annotations"}
        )

    def move(self, code: CodeType, version: str) -> Move | None:
        moves = [self.steps[version]["functions"][at] for at in self._places[version].of(code)]
        if len(moves) > 1:
            ends = {each["to"] and ast.dump(self.definition(each["to"]).node) for each in moves}
            if len(ends) > 1:
                raise EditError(
                    f"{codes.where(code)}: cannot tell which lambda here is which. Put the fix in "
                    "a function that it calls, or restart"
                )
        return moves[0] if moves else None

    def successor(self, code: CodeType, version: str) -> CodeType:
        """The newest code that a frame running old code can make a function of."""
        with suppress(EditError):
            move = self.move(code, version)
            # Such a frame supplies the old defaults.
            if move and move["to"] and move["same_signature"]:
                return self.code(move["to"], code.co_filename, code.co_freevars)
        return code

    def definition(self, place: str) -> Definition:
        return self.outline.functions[place]

    def code(self, place: str, filename: str, free: tuple[str, ...] | None = None) -> CodeType:
        """The new code of a function, for a closure that holds the variables `free`."""
        code = self.compile_file(filename).get(place)
        if code is None:
            raise self.outline.refusal(
                self.definition(place).node,
                "cannot find the code of this function. Give it a line of its own",
            )
        if free is None:
            return code
        key = place, filename, free
        if key not in self._compiled:
            self._compiled[key] = codes.with_free_variables(code, free)
            self._versions.register(self._compiled[key], self.version)
        return self._compiled[key]

    def code_without_cell(self, place: str, filename: str, free: tuple[str, ...]) -> CodeType:
        """As `code`, for a method that gets its class from `supers.hidden_globals`."""
        key = place, filename, free
        if (supers, key) not in self._compiled:
            source, owner = "\n".join(self.outline.lines), self.definition(place).owner
            module = self.compile(supers.rewritten(source, place, owner), filename)
            code = next(each for each in codes.walk(module) if place in self.places(each))
            self._compiled[supers, key] = code = codes.with_free_variables(code, free)
            self._versions.register(code, self.version)
        return self._compiled[supers, key]

    def compile_file(self, filename: str) -> dict[str, CodeType]:
        """Whole, for the sake of closures, name mangling and `__future__`."""
        if filename not in self._files:
            module = self.compile(self.outline.tree, filename)
            found = [(self.places(code), code) for code in codes.walk(module)]
            self._files[filename] = {
                at: code for places, code in found if self._are_alike(places) for at in places
            }
        return self._files[filename]

    def _are_alike(self, places: list[str]) -> bool:
        return len(places) < 2 or len({ast.dump(self.definition(at).node) for at in places}) == 1

    def compile(self, tree: ast.Module | ast.Expression, filename: str) -> CodeType:
        mode = "exec" if isinstance(tree, ast.Module) else "eval"
        try:
            code: CodeType = compile(tree, filename, mode, self._futures, dont_inherit=True)
        except SyntaxError as error:
            raise EditError(f"{self.path}:{error.lineno}: {error.msg}") from None
        self._versions.register(code, self.version, loaded=False)
        return code

    def statement(self, node: ast.stmt, filename: str) -> CodeType:
        if (node, filename) not in self._compiled:
            self._compiled[node, filename] = self.compile(ast.Module([node], []), filename)
        return self._compiled[node, filename]

    def formula(self, node: ast.expr, inputs: tuple[str, ...], filename: str) -> CodeType:
        """Evaluates to a function from `inputs` to the value of `node`.

        So a new constant is worked out from other new ones while the module holds the old, and a
        lambda in it still gets the module's globals.
        """
        key = node, inputs, filename
        if key not in self._compiled:
            parameters = [ast.arg(f"<{name}>") for name in inputs]
            arguments = ast.arguments([], parameters, None, [], [], None, [])
            function = ast.copy_location(ast.Lambda(arguments, _rename(node, inputs)), node)
            tree = ast.fix_missing_locations(ast.Expression(function))
            self._compiled[key] = self.compile(tree, filename)
        return self._compiled[key]


def _rename(node: Any, inputs: tuple[str, ...]) -> Any:
    """A copy that reads parameters in place of `inputs`, except in the bodies of lambdas."""
    if isinstance(node, list):
        return [_rename(each, inputs) for each in node]
    if not isinstance(node, ast.AST):
        return node
    if (name := syntax.dotted(node)) in inputs:
        return ast.copy_location(ast.Name(f"<{name}>", ast.Load()), node)
    fields = {field: _rename(value, inputs) for field, value in ast.iter_fields(node)}
    if isinstance(node, ast.Lambda):
        fields["body"] = node.body
    return ast.copy_location(type(node)(**fields), node)
