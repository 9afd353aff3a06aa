import pytest

from flowdap_adapter.terminal.breakpoints import Spec
from flowdap_adapter.terminal.commands import COMMANDS
from flowdap_adapter.terminal.grammar import is_unfinished, split_command


@pytest.mark.parametrize(
    "text", ["n = 3", "n += 1", "c.x", "c[0]", "s + 1", "b, c = 1, 2", "p = 1", "list(x)", "!n"]
)
def test_python_that_begins_like_a_command(text):
    assert split_command(text, COMMANDS) is None


@pytest.mark.parametrize(
    "text", ["n", "p -1", "p (a, b)", "p [x]", "b /a/job.py:3", "b parse if x", "l .", "l 1, 5"]
)
def test_commands(text):
    assert " ".join(split_command(text, COMMANDS)).strip() == text


@pytest.mark.parametrize("text", ["if x:", "!if x:", "f(1,", "if x:\n    y"])
def test_unfinished(text):
    assert is_unfinished(text)


@pytest.mark.parametrize("text", ["", "x", "1 +* 2", "%help", "f(1,\n2)", "if x:\n    y\n    "])
def test_finished(text):
    assert not is_unfinished(text)


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        ("/a b/job.py:3", Spec("/a b/job.py", 3)),
        ("7 if x[1:2] if y else z", Spec("/here.py", 7, condition="x[1:2] if y else z")),
        ("7, f(x, y)", Spec("/here.py", 7, condition="f(x, y)")),
        ("Tagger.tag if(x)", Spec(udf="Tagger.tag", condition="(x)")),
    ],
)
def test_breakpoint_forms(text, spec):
    assert Spec.parse(text, "/here.py") == spec
