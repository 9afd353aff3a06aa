"""The oracle throughout is a fresh run of the new file."""

import itertools
import json
import sys
from textwrap import dedent
from types import ModuleType

import cloudpickle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowdap import cpython
from flowdap.edits import EditError, Versions, version_of_source
from flowdap.edits.editor import Editor
from flowdap_adapter.edits.planning import Unappliable, plan_edit

numbers = itertools.count()


class Job:
    def __init__(self, folder):
        self.folder, self.versions, self.texts, self.driver = folder, Versions(), {}, {}
        self.editor = Editor(self.versions, lambda code: code, self.fetch)

    def fetch(self, module, names):
        return {name: self.driver[module][name] for name in names if name in self.driver[module]}

    def load(self, source, name=None, **extra):
        name = name or f"edited_{next(numbers)}"
        content = source if isinstance(source, bytes) else source.encode()
        path = self.folder / f"{name}.py"
        path.write_bytes(content)
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(extra, __file__=str(path))
        self.driver[name] = vars(module)
        self.texts[name] = {version_of_source(content): content}
        code = compile(content, str(path), "exec")
        self.versions.register(code, version_of_source(content))
        exec(code, vars(module))
        return module

    def plan(self, name, source):
        content = source if isinstance(source, bytes) else source.encode()
        edit = plan_edit(str(self.folder / f"{name}.py"), self.texts[name], content)
        self.texts[name][version_of_source(content)] = content
        return edit

    def edit(self, name, source):
        edit = self.plan(name, source)
        self.editor.commit(self.editor.prepare([json.loads(json.dumps(edit.revision))]))
        return edit

    def ship(self, module):
        """Returns what unpickles the UDF for a task, in a worker that lacks the module."""
        del sys.modules[module.__name__]
        pickled = cloudpickle.dumps(module.udf)
        [version] = self.texts[module.__name__]

        def task():
            before = set(cpython.functions_in(bool))
            udf = cloudpickle.loads(pickled)
            for function in set(cpython.functions_in(bool)) - before:
                if function.__globals__.get("__name__") == module.__name__:
                    function.__code__ = function.__code__.replace(co_filename=module.__file__)
                    self.versions.register(function.__code__, version)
            self.editor.catch_up([udf])
            return udf

        return task


@pytest.fixture
def job(tmp_path):
    job = Job(tmp_path)
    yield job
    for name in job.texts:
        sys.modules.pop(name, None)


def sides(template):
    """`«old¦new»` marks what an edit changes."""
    parts = dedent(template).replace("»", "«").split("«")
    return ["".join(p.split("¦")[side] if "¦" in p else p for p in parts) for side in (0, 1)]


def fresh(source):
    namespace = {"__name__": "fresh"}
    exec(source, namespace)
    return namespace["udf"](3)


OP = "class Op:\n{}\nudf = Op()".format
APPLIED = {
    "body": "def udf(x): return x + «1¦2»",
    "moved": "«¦\n\n»import sys\ndef udf(x): return sys._getframe().f_lineno",
    "signature": "def udf(x«¦, y=2, *, z=[4]»): return x«¦ + y + z[0]»",
    "lambdas": "a, b = lambda x: x + «1¦5», lambda x: lambda: x * «2¦7»\n"
    "def udf(x): return a(x), b(x)()",
    "inserted lambda": "def make():\n"
    " return [«¦lambda y: str(y).zfill(9), »lambda x: x + «1¦2»][-1]\nudf = make()",
    "fewer captures": "def make(a, b, c):\n def f(x): return [«a + b + ¦»c + x for _ in 'a']"
    ", (lambda: c)()\n return f\nudf = make(1, 20, 300)",
    "no captures": "def make(a):\n def f(x): yield x« + a¦»\n return f\ng = make(1)\n"
    "def udf(x): return list(g(x))",
    "decorated": "import functools\ndef twice(f):\n @functools.wraps(f)\n"
    " def w(x): return f(x) * «2¦3»\n return w\n@twice\ndef udf(x): return x + «1¦2»",
    "new names": "«¦import re\nWORD = re.compile('3')\ndef helper(x, n=2):\n"
    " return helper(x, n - 1) if n else WORD.sub('y', str(x))\n»def udf(x): return «x¦helper(x)»",
    "new class": "K = «1¦2»\n«¦class Box:\n k = K\n def get(self): return self.k + K\n»"
    "def udf(x): return «x¦Box().get()»",
    "constants": "A = «1¦2»\nB = [A * n for n in range(3)]\ndef udf(x, a=A): return B, a",
    "table of lambdas": "K = 5\nT = {'a': lambda x: x«¦, 'b': lambda x: K»}\n"
    "def udf(x): return [f(x) for f in T.values()]",
    "unused globals": "import math, os\nN = 4\nS = os.getpid()\ndef g(): return N\n"
    "def udf(x): return «x¦math.sqrt(g()), S»",
    "filled at the top": "T = []\nlist.append(T, 4)\ndef udf(x): return «x¦T»",
    "mutual recursion": "«¦import typing\ndef a(n: typing.Any): return n and b(n - 1)\n"
    "def b(n): return a(n) + 1\n»def udf(x): return «0¦a(x)»",
    "many captures": "def make(a, b, c):\n def f(x):\n  y = x\n"
    "  return «a, ¦»x, y, b, c, (lambda: (y, b, c))()\n return f\nudf = make(1, 2, 4)",
    "new setter": OP(
        " @property\n def p(self): return self.q\n«¦ @p.setter\n def p(self, v): self.q = v\n»"
        " def __call__(self, x):\n  self.«q = 0¦p = x»\n  return self.p"
    ),
    "constant lambdas": "t = lambda: 0, lambda: 0, lambda y=1: «0¦2», lambda: -1\n"
    "def udf(x): return [f() for f in t]",
    "changed import": "from math import «floor¦ceil» as f\ndef udf(x): return f(x / 2)",
    "methods": OP(
        " @staticmethod\n def s(): return «1¦2»\n @classmethod\n def c(cls): return «1¦3»\n"
        " @property\n def p(self): return «1¦4»\n"
        " def __call__(self, x): return self.s(), self.c(), self.p"
    ),
    "new method": OP(
        "«¦ @property\n def __p(self): return super().__eq__(self)\n»"
        " def __call__(self, x): return «x¦self.__p»"
    ),
    "class constants": OP(" A = «1¦2»\n B = A + 1\n def __call__(self, x, a=A): return self.B, a"),
    "removed override": "class Base:\n def f(self): return 1\nclass Op(Base):\n"
    "« def f(self): return 2\n¦» def __call__(self, x): return self.f()\nudf = Op()",
    "new super": "class Base:\n def f(self): return 1\nclass Op(Base):\n"
    " def f(self): return «0¦super().f() + super(Op, self).f(), __class__.__name__»\n"
    " def __call__(self, x): return self.f()\nudf = Op()",
    "new super in a local class": "def make(k):\n class Op(list):\n"
    "  def __call__(self, x): return k«¦ + super().__len__()»\n return Op('ab')\nudf = make(1)",
    "optional imports": "«¦try:\n import json\nexcept ImportError:\n json = None\n"
    "try:\n import no_such_one as fast\n HAS = True\nexcept ImportError:\n HAS = False\n»"
    "def udf(x): return «x¦fast if HAS else json.dumps(x)»",
    "local class": "def make():\n class Op:\n«¦  def g(self): return 8\n»"
    "  def __call__(self, x): return «x¦self.g()»\n return Op()\nudf = make()",
}


@pytest.mark.parametrize("template", APPLIED.values(), ids=APPLIED)
class TestApplied:
    def test_in_a_module(self, job, template):
        old, new = sides(template)
        module = job.load(old)
        udf = module.udf
        prepared = job.editor.prepare([job.plan(module.__name__, new).revision])
        assert udf(3) == fresh(old) != fresh(new)
        job.editor.commit(prepared)
        assert udf(3) == fresh(new)

    def test_by_value(self, job, template):
        old, new = sides(template)
        module = job.load(old)
        task = job.ship(module)
        live = task()
        job.edit(module.__name__, new)
        assert [live(3), task()(3), task()(3)] == [fresh(new)] * 3


@pytest.mark.parametrize(
    ("template", "reason"),
    [
        ("def udf(x): return x«¦ +»", ":1: invalid syntax"),
        ("len('«a¦b»')", ":1: this statement is new or changed"),
        ("«¦@staticmethod\n»def udf(x): pass", "decorators of udf"),
        ("class A«¦(dict)»: pass", "bases"),
        ("def udf(x): «return¦yield» x", "cannot become a generator"),
        ("N = «1¦2»\nit = iter([N])", ":2: this used the old N"),
        ("N = «1¦2»\ndef udf(x):\n global N\n N += 1", "N is state"),
        ("«N = 1¦»\ndef udf(x): return N", "N was removed"),
        ("def m(a): return lambda: «1¦a»\nudf = m(1)", "did not capture"),
        ("def m(): return «lambda: 1¦len»\nudf = m()", "still holds"),
        ("def m(): return [lambda: «1¦2, lambda: 3»]", "cannot tell which"),
        ("«¦import no_such_module_here»", "ModuleNotFoundError"),
        (
            "«¦try: import no_such_one as m\nexcept ImportError: pass\n»def udf(x«¦=m»): 0",
            "stand-in",
        ),
        ("N = 1 / «1¦0»", "ZeroDivisionError"),
        ("import enum\nclass E(enum.Enum):\n A = «1¦2»", "built from its fields"),
    ],
)
def test_refused(job, template, reason):
    old, new = sides(template)
    module = job.load(old)
    with pytest.raises((Unappliable, EditError), match=reason):
        job.edit(module.__name__, new)


def test_state_stays(job):
    old, new = sides("S = []\ndef udf(x, m=[]):\n S.append(x); m.append(x)\n return «0¦S + m»")
    module = job.load(old)
    module.udf(1)
    assert job.edit(module.__name__, new).changed == ["udf"]
    assert module.udf(2) == [1, 2, 1, 2]


def test_a_comment_changes_nothing(job):
    module = job.load("class A:\n def __init__(self): self.n = 1")
    assert not job.edit(module.__name__, "# hi\nclass A:\n def __init__(self): self.n = 1").changed


def test_a_constant_that_was_imported_in_a_try(job):
    job.load("A = 1", "edited_config")
    module = job.load("try:\n from edited_config import A\nexcept ImportError:\n A = 0")
    job.edit("edited_config", "A = 2")
    assert module.A == 2


def test_super_in_a_class_that_is_still_to_be_defined(job):
    old, new = sides("stop()\nclass Op(list):\n def f(self): return «0¦super().__len__()»")
    module = job.load(old, "edited_main", stop=lambda: job.edit("edited_main", new))
    job.editor.settle()
    assert module.Op("ab").f() == 2


@pytest.mark.parametrize("by_value", [False, True])
def test_copies_in_other_modules(job, by_value):
    job.load("A = 1\nB = A + 1", "edited_config")
    module = job.load(
        "import edited_config as c\nfrom edited_config import B as X\nY = X + c.A\n"
        "def udf(x, d=X): return X, Y, d"
    )
    task = job.ship(module) if by_value else lambda: module.udf
    job.edit("edited_config", "A = 10\nB = A + 1")
    assert task()(0) == (11, 21, 11)


def test_a_top_level_that_is_still_running(job):
    old, new = sides("stop()\nN = «1¦2»\ndef udf(x): return x * N + «0¦1»")
    module = job.load(old, "edited_main", stop=lambda: job.edit("edited_main", new))
    job.editor.settle()
    assert module.udf(3) == 7


def test_a_signature_that_is_still_to_be_defined(job):
    old, new = sides("«¦S = []\n»stop()\ndef udf(x, d=«1¦2»): return d")

    def stop():
        job.edit("edited_main", new)
        sys.modules["edited_main"].S.append(1)

    module = job.load(old, "edited_main", stop=stop)
    job.editor.settle()
    assert (module.udf(0), module.S) == (2, [1])


@pytest.mark.parametrize("name", ["__main__", "imported"])
def test_under_the_main_guard(job, name):
    old, new = sides("if __name__ == '__main__':\n «¦N = 2»\n def udf(x): return «x¦N»")
    module = job.load(old, "edited_main", __name__=name)
    job.edit("edited_main", new)
    assert module.udf(0) == 2 if name == "__main__" else not hasattr(module, "N")


def test_one_edit_of_two_files(job):
    job.load("", "edited_helpers")
    module = job.load("def udf(x): return x")
    edits = [
        job.plan(module.__name__, "from edited_helpers import f\ndef udf(x): return f(x)"),
        job.plan("edited_helpers", "N = 5\ndef f(x): return x * N"),
    ]
    job.editor.commit(job.editor.prepare([each.revision for each in edits]))
    assert module.udf(2) == 10


def test_the_successor_of_nested_code(job):
    old, new = sides("def make(a, b): return lambda: «a + ¦»b")
    module = job.load(old)
    code = module.make(1, 2).__code__
    job.edit(module.__name__, new)
    successor = job.editor.successor(code)
    assert successor is not code
    assert successor.co_freevars == code.co_freevars
    assert job.editor.successor(successor) is successor


@pytest.mark.parametrize(
    ("header", "encoding"), [("", "utf-8-sig"), ("# coding: latin-1\r\n", "latin-1")]
)
def test_source_as_people_save_it(job, header, encoding):
    template = "t = 'é', lambda: 'é«¦à»', lambda: 1\r\ndef udf(x):\r\n\treturn t[1]()\r\n"
    old, new = ((header + each).encode(encoding) for each in sides(template))
    module = job.load(old)
    job.edit(module.__name__, new)
    assert module.udf(0) == "éà"


def program(gap, constant, default, terms, has_helper):
    helper = "def helper(x): return x * B\n" if has_helper else ""
    total = " + ".join(["x", *terms, *["helper(x)"] * has_helper])
    return (
        "\n" * gap + f"A = {constant}\nB = A * 2\n{helper}"
        f"def make(p, q):\n return lambda x, d={default}: {total}\nudf = make(100, 1000)"
    )


programs = st.builds(
    program,
    st.integers(0, 2),
    st.integers(1, 3),
    st.sampled_from(["1", "2", "A"]),
    st.lists(st.sampled_from("ABdpq"), max_size=3),
    st.booleans(),
)


@settings(max_examples=15)
@given(st.lists(programs, min_size=1, max_size=3))
def test_chains_of_edits(tmp_path_factory, chain):
    job = Job(tmp_path_factory.mktemp("chain"))
    module = job.load(program(0, 1, "1", "pq", False))
    task = job.ship(module)
    live = task()
    for source in chain:
        job.edit(module.__name__, source)
        assert [module.udf(3), live(3), task()(3)] == [fresh(source)] * 3
