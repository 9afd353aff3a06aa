"""Probes against the interpreter's own account of which lines ran."""

import asyncio
import importlib.util
import io
import sys
import types
from pathlib import Path

import pytest

from flowdap.probes import ENTRY, expressions
from flowdap.probes.bytecode import assemble, disassemble
from flowdap.probes.flow import Flow
from flowdap.probes.probe import Probe
from flowdap.probes.splice import splice


class Recorder(Probe):
    def __init__(self, log, line, condition=None):
        self.log, self.line, self.condition = log, line, condition

    def fire(self, frame):
        self.log.append((frame.f_code.co_qualname, frame.f_lineno))

    def check(self, frame):
        if expressions.evaluate(self.condition, frame, self.find_row):
            self.fire(frame)

    def fail(self, frame, error):
        self.log.append((frame.f_code.co_qualname, frame.f_lineno, type(error)))

    def find_row(self, frame):
        return {"id": 7}


def nested(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from nested(constant)


def probe_every_line(code, log, condition):
    constants = [
        probe_every_line(each, log, condition) if isinstance(each, types.CodeType) else each
        for each in code.co_consts
    ]
    lines = {line for *_, line in code.co_lines() if line}
    probes = [Recorder(log, line, condition) for line in lines]
    return splice(code.replace(co_consts=tuple(constants)), probes)[0]


def compiled(module):
    path = Path(__file__).with_name("tricky.py") if module == "tricky" else None
    path = path or Path(importlib.util.find_spec(module).origin)
    return compile(path.read_bytes(), f"<{module}>", "exec")


def run(code, exercise):
    module = types.ModuleType("copy_under_test")
    exec(code, vars(module))
    return exercise(module)


def traced(code, exercise):
    log = []

    def trace(frame, event, arg):
        if frame.f_code.co_filename != code.co_filename:
            return None
        if event == "line" and frame.f_lineno:
            log.append((frame.f_code.co_qualname, frame.f_lineno))
        return trace

    sys.settrace(trace)
    try:
        return run(code, exercise), log
    finally:
        sys.settrace(None)


def use_argparse(module):
    parser = module.ArgumentParser(prog="p", exit_on_error=False)
    parser.add_argument("files", nargs="+")
    parser.add_argument("-n", type=int, choices=range(3))
    with pytest.raises(module.ArgumentError):
        parser.parse_args(["a", "-n", "x"])
    return vars(parser.parse_args(["a", "b", "-n", "2"])), parser.format_help()


def use_configparser(module):
    parser = module.ConfigParser()
    parser.read_string("[a]\nx = 1\ny = %(x)s2\n  more\n# note\n[b]\nz: yes\n")
    written = io.StringIO()
    parser.write(written)
    return parser["a"]["y"], parser.getint("b", "absent", fallback=3), written.getvalue()


def use_contextlib(module):
    @module.asynccontextmanager
    async def opened():
        yield await asyncio.sleep(0, "resource")

    async def main():
        async with module.AsyncExitStack() as stack:
            return await stack.enter_async_context(opened())

    with module.ExitStack() as stack:
        stack.enter_context(module.suppress(KeyError))
        stack.callback({}.pop, "absent")
    return asyncio.run(main())


TEXT = "It is a truth universally acknowledged, that a row in possession of a bug\tmust be late. "
EXERCISES = {
    "argparse": use_argparse,
    "configparser": use_configparser,
    "contextlib": use_contextlib,
    "difflib": lambda m: list(m.ndiff(TEXT.split(), TEXT.replace("a", "e").split()[2:])),
    "fractions": lambda m: str((m.Fraction("3/7") + m.Fraction(0.1)).limit_denominator(50) ** 2),
    "pprint": lambda m: m.pformat({"a": [TEXT] * 2, "b": {1: (2, {3})}}, width=30),
    "shlex": lambda m: m.split('a \'b c\' "d\\"e" # f', comments=True),
    "textwrap": lambda m: (m.fill(TEXT * 3, 25, max_lines=6), m.dedent("  a\n   b")),
    "tricky": lambda m: m.run(),
}


@pytest.mark.parametrize("module", EXERCISES)
class TestEveryLine:
    @pytest.mark.parametrize("condition", [None, "0 < len(__name__) < 99 or unbound"])
    def test_probes_fire_where_settrace_reports(self, module, condition):
        code, log = compiled(module), []
        result = run(probe_every_line(code, log, condition), EXERCISES[module])
        assert (result, log) == traced(code, EXERCISES[module])

    def test_a_raising_condition_leaves_the_stack_intact(self, module):
        code, log = compiled(module), []
        result = run(probe_every_line(code, log, "[1, 2, len(3)]"), EXERCISES[module])
        expected, lines = traced(code, EXERCISES[module])
        assert (result, log) == (expected, [(*line, TypeError) for line in lines])

    def test_a_trace_function_cannot_tell_probed_code_from_plain(self, module):
        code = compiled(module)
        probed = probe_every_line(code, [], "__name__ is None")
        assert traced(probed, EXERCISES[module]) == traced(code, EXERCISES[module])


@pytest.mark.parametrize("module", [*EXERCISES, "asyncio.base_events", "typing", "_pydecimal"])
def test_reassembly_changes_nothing(module):
    for code in nested(compiled(module)):
        instructions = disassemble(code)
        again = assemble(instructions, like=code)
        assert again.co_code == code.co_code
        assert list(again.co_positions()) == list(code.co_positions())
        assert again.co_exceptiontable == code.co_exceptiontable
        assert max(Flow(instructions).depths.values()) <= code.co_stacksize


def probed(function, line, condition):
    log = []
    line = line and function.__code__.co_firstlineno + line
    function.__code__ = splice(function.__code__, [Recorder(log, line, condition)])[0]
    return log


@pytest.mark.parametrize(
    ("condition", "hits"),
    [
        ("index == 2", 1),
        ("index * scale > 10", 2),
        ("captured == 1 and index", 3),
        ("row['id'] == 7", 4),
        ("any(index == n for n in (0, 3))", 2),
        ("(twice := index * 2) == 4 and twice", 1),
        ("sorted([index, 2], reverse=True)[0] == 2", 3),
        ("f'{index:02}' == '01'", 1),
        ("TEXT.startswith('It') and index is 1", 1),
        ("False", 0),
    ],
)
def test_conditions_see_the_frame(condition, hits):
    scale = 10

    def udf(values):
        captured = 1
        for index in values:
            total = index * scale
        return total, lambda: captured

    log = probed(udf, 3, condition)
    assert udf(range(4))[0] == 30
    assert [len(entry) for entry in log] == [2] * hits


def test_an_unbound_local_is_an_error_not_a_crash():
    def udf():
        late = 1
        return late * 1

    log = probed(udf, 1, "late")
    assert udf() == 1
    assert [entry[2] for entry in log] == [UnboundLocalError]


def test_private_attributes_are_spelled_as_in_the_source():
    class Tagger:
        __limit = 3

        def tag(self):
            return self.__limit

    log = probed(Tagger.tag, 1, "self.__limit == 3")
    Tagger().tag()
    assert [len(entry) for entry in log] == [2]


def test_an_entry_probe_fires_once_although_the_first_line_loops():
    def udf(n):
        while n:
            n -= 1

    log = probed(udf, ENTRY, None)
    udf(3)
    assert [line for _, line in log] == [udf.__code__.co_firstlineno + 1]


def test_what_a_firing_probe_raises_reaches_the_function():
    class Interrupting(Recorder):
        def fire(self, frame):
            raise KeyboardInterrupt

    def udf(n):
        try:
            return n
        except KeyboardInterrupt:
            return "interrupted"

    probe = Interrupting([], udf.__code__.co_firstlineno + 2, "n > 0")
    udf.__code__ = splice(udf.__code__, [probe])[0]
    assert (udf(0), udf(1)) == (0, "interrupted")
