"""What is known of the rows that reach a Workflow's UDFs, from its filters and its unique fields.

A condition that contradicts it need not be evaluated. It holds only until the user changes the
course of the job.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from flowdap.probes.comparisons import as_path
from flowdap.wire.messages import Fact, Given
from flowdap_adapter.coordinator.dataflow import Dataflow
from flowdap_adapter.coordinator.sources import Sources, read


class Givens:
    def __init__(self, dataflow: Dataflow, sources: Sources) -> None:
        self._dataflow, self._sources = dataflow, sources
        self._are_trusted = True
        self._matched: defaultdict[str, dict[Fact, None]] = defaultdict(dict)

    def distrust(self) -> None:
        self._are_trusted = False

    def note_match(self, udf: str, fact: Fact) -> None:
        self._matched[udf][fact] = None

    def forget_matches(self) -> None:
        """In a new run, every row is yet to come."""
        self._matched.clear()

    def hold(self, udf: str, fact: Fact) -> bool:
        return any(each.udf == udf and fact in each.facts for each in self.for_agents())

    def for_agents(self) -> list[Given]:
        """Worked out each time, as a file may have been saved meanwhile."""
        carried = (name for name, udf in self._dataflow.udfs.items() if udf.carries)
        known = (name for name in carried if name not in self._dataflow.ambiguous)
        givens = map(self._given_to, known) if self._are_trusted else ()
        return [each for each in givens if each.facts or each.unique]

    def _given_to(self, udf: str) -> Given:
        facts: list[Fact] = []
        node, passed = udf, {udf}
        while len(inputs := self._dataflow.inputs_of(node)) == 1 and inputs[0] not in passed:
            passed.add(node := inputs[0])
            if (test := self._test_of(node)) is None:
                unique = self._dataflow.unique.get(node)
                return Given(udf, [*self._matched[udf], *facts] if unique else facts, unique)
            facts.append(Fact(test, f"the filter {node} lets through only rows where {test}"))
        return Given(udf, facts, None)

    def _test_of(self, node: str) -> str | None:
        udf = None if node in self._dataflow.ambiguous else self._dataflow.udfs.get(node)
        if not (udf and udf.kind == "filter" and udf.is_bare and udf.place):
            return None
        text = self._sources.texts_of(udf.place.path).get(udf.place.version or "")
        is_saved = text == read(udf.place.path)  # a worker that starts later may import that
        return returned_at(text, udf.place.line) if text and is_saved else None


@lru_cache(maxsize=256)
def returned_at(text: bytes, line: int) -> str | None:
    """What the function on this line returns, in terms of `row`, if it only reads and compares."""
    with suppress(SyntaxError, ValueError):  # also for several functions on the line
        ((parameter, test),) = _functions_at(ast.parse(text), line)
        if test and _only_compares(test, parameter):
            for node in ast.walk(test):
                if isinstance(node, ast.Name):
                    node.id = "row"
            return ast.unparse(test)
    return None


def _functions_at(tree: ast.AST, line: int) -> Iterator[tuple[str, ast.expr | None]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda | ast.FunctionDef) and node.lineno == line:
            parameter = node.args.args[0].arg if node.args.args else ""
            match node.body:
                case [ast.Return(test)] | [ast.Expr(ast.Constant()), ast.Return(test)]:
                    yield parameter, test
                case body:
                    yield parameter, body if isinstance(body, ast.expr) else None


def _only_compares(test: ast.expr, parameter: str) -> bool:
    match test:
        case ast.BoolOp(_, values):
            return all(_only_compares(each, parameter) for each in values)
        case ast.Compare(left, _, others):
            return all(_only_compares(each, parameter) for each in (left, *others))
    if found := as_path(test):
        return found[0] == parameter
    with suppress(ValueError, TypeError):
        ast.literal_eval(test)
        return not any(isinstance(each, ast.Name) for each in ast.walk(test))
    return False
