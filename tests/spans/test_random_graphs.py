"""Random graphs, data and conditions, against an oracle that knows every row's ancestors."""

import ast
import itertools
import random
from typing import NamedTuple

import pytest

BODIES = {
    "map": "return (n * 3 + {salt}) % 17",
    "filter": "return (n + {salt}) % 4",
    "flat_map": "return [n, n + {salt}][: n % 3]",
    "reduce_by": "return (total + n) % 17",
}
UDF = """
def {name}({parameters}):
    n = number(row)
    for step in range(n % 3):
        seen = [n + step]
        seen.append(0)  # @{name}
    {body}
"""
HEAD = """
from flowdap import Workflow

def number(row):
    return sum(map(number, row)) if isinstance(row, tuple) else row

def key(row):
    return number(row) % 3
"""


class Row(NamedTuple):
    value: object
    ancestors: frozenset
    """Triples of a UDF, what tells the call from others, and its `n`."""


def number(row):
    return sum(map(number, row)) if isinstance(row, tuple) else row


class Graph:
    """Writes the job, and works out its rows in one process."""

    def __init__(self, rng):
        self.rng, self.udfs, self.steps = rng, [], []
        self.calls = itertools.count()
        data = [rng.randrange(17) for _ in range(rng.randint(6, 12))]
        self.streams = [(f"flow.source({data})", [Row(n, frozenset()) for n in data], set())]
        for kind in ["map", *rng.choices([*BODIES, "union", "join"], k=rng.randint(3, 6))]:
            self.add(kind)

    def add(self, kind):
        rng, last = self.rng, len(self.streams) - 1
        _, rows, upstream = self.streams[last]
        workers = f"workers={rng.randint(1, 2)}"
        if kind in ("union", "join"):
            _, others, more = self.streams[index := rng.randrange(last + 1)]
            if kind == "union" or len(rows) * len(others) > 150:
                source, rows = f"s{last}.union(s{index}, {workers})", rows + others
            else:
                source = f"s{last}.join(s{index}, key, {workers})"
                rows = [
                    Row((a.value, b.value), a.ancestors | b.ancestors)
                    for a, b in itertools.product(rows, others)
                    if number(a.value) % 3 == number(b.value) % 3
                ]
            self.streams.append((source, rows, upstream | more))
            return
        name, body = f"udf{last}", BODIES[kind].format(salt=rng.randrange(9))
        parameters = "total, row" if kind == "reduce_by" else "row"
        self.udfs.append(UDF.format(name=name, parameters=parameters, body=body))
        made, totals = [], {}
        for row in rows:
            n = number(row.value)
            before = totals.get(n % 3, Row(0, frozenset()))
            result = eval(body.removeprefix("return "), {"n": n, "total": before.value})
            ancestors = row.ancestors | {(name, next(self.calls), n)}
            outputs = {"map": [result], "filter": [row.value] * bool(result), "flat_map": result}
            made += [Row(each, ancestors) for each in outputs.get(kind, ())]
            if kind == "reduce_by":
                totals[n % 3] = Row(result, before.ancestors | ancestors)
        made += [Row((key, total.value), total.ancestors) for key, total in totals.items()]
        arguments = f"key, {name}, 0" if kind == "reduce_by" else name
        self.streams.append((f"s{last}.{kind}({arguments}, {workers})", made, upstream | {name}))

    @property
    def source(self):
        streams = (f"s{index} = {each[0]}" for index, each in enumerate(self.streams))
        last = "def last(row):\n    n = number(row)\n    return row  # @last\n\nflow = Workflow()"
        run = f"s{len(self.streams) - 1}.map(last, workers=2).collect()"
        main = f"if __name__ == '__main__':\n    print({run})"
        return "\n".join([HEAD, *self.udfs, last, *streams, main])


def random_condition(rng, udfs, job, depth=2):
    """Its source, and a function from a row to its value, which raises where it is ambiguous."""
    if depth and rng.random() < 0.75:
        (a, one), (b, other) = (random_condition(rng, udfs, job, depth - 1) for _ in range(2))
        return rng.choice(
            [
                (f"({a} and {b})", lambda row: one(row) and other(row)),
                (f"({a} or {b})", lambda row: one(row) or other(row)),
                (f"(not {a} or {b})", lambda row: not one(row) or other(row)),
                (f"not ({a} or {b})", lambda row: not (one(row) or other(row))),
            ]
        )
    udf, limit = rng.choice(udfs), rng.randrange(3, 14)

    def inputs(row):
        return [n for name, _, n in row.ancestors if name == udf]

    def at(row):
        (n,) = inputs(row) or [0]
        return [n + n % 3 - 1] if n % 3 else None

    line = f"line={job.line(udf)}"
    return rng.choice(
        [
            (f"(n > {limit})", lambda row: number(row.value) > limit),
            (f"ever({udf}, n > {limit})", lambda row: any(n > limit for n in inputs(row))),
            (
                f"ever({udf}, seen[0] < {limit}, {line})",
                lambda row: any(n % 3 and n < limit for n in inputs(row)),
            ),
            (f"((at({udf}, seen, {line}) or []) > [{limit}])", lambda r: (at(r) or []) > [limit]),
        ]
    )


@pytest.mark.parametrize("transfer", ["embed", "store"])
@pytest.mark.parametrize("seed", range(6))
def test_both_methods_stop_on_the_rows_that_the_oracle_names(debugger, script, seed, transfer):
    graph = Graph(rng := random.Random(seed))
    job = script(graph.source)
    _, rows, upstream = graph.streams[-1]
    conditions = [random_condition(rng, sorted(upstream), job) for _ in range(8)]
    debugger.launch(job, stateTransfer=transfer)
    set_ = debugger.break_at(job, *(("last", {"condition": text}) for text, _ in conditions))
    stopped = {each["id"]: [] for each in set_}
    for stop in debugger.start().each_stop():
        stopped[stop.body["hitBreakpointIds"][0]].append(stop["row"])

    def holds(test, row):
        try:
            return test(row)
        except ValueError:
            return False

    for (text, test), found in zip(conditions, stopped.values(), strict=True):
        assert sorted(found) == sorted(repr(row.value) for row in rows if holds(test, row)), text
    output = ast.literal_eval(debugger.output())
    assert sorted(map(repr, output)) == sorted(repr(row.value) for row in rows)
    assert "unknown" not in debugger.output("console")
