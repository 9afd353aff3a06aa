"""What is said when a UDF cannot get to its workers."""

import sys

import pytest

RUN = """
import multiprocessing
from flowdap import Workflow

if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    Workflow().source([1]).map(score).collect()
"""
MODEL = """
import functools, threading

class Model:
    def __init__(self):
        self.name, self.myself, self.lock = "model", self, threading.Lock()

    def __call__(self, row):
        return row

model = Model()
"""


@pytest.mark.parametrize(
    ("udf", "path"),
    [
        ("def score(row): return model(row)", "score → model.lock"),
        ("score = model", "Model.lock"),
        (
            "def use(): return {'a': model}\ndef score(row): return use()",
            "score → use → model.lock",
        ),
        (
            "score = Model()\nscore.name = [score]",  # the list fails too, but is not at fault
            "Model.lock",
        ),
        ("def score(row, by=[1, {'a': model}]): return row", "score → by[1][…].lock"),
    ],
)
def test_the_path_to_what_cannot_be_pickled_is_named(debugger, script, udf, path):
    debugger.launch(script(MODEL + udf + RUN), onError="fail").start()
    assert debugger.finish() == 1
    assert f"workers: {path} is a _thread.lock.\n" in debugger.output("console")


def test_a_module_that_only_the_driver_has_is_explained(debugger, script):
    rules = script("def check(row): return row", "lib/rules.py")
    job = script("""
        import cloudpickle, os, subprocess, sys
        sys.path.append(os.path.abspath("lib"))
        import rules

        worker = '''
        import cloudpickle, sys
        class Late:
            def find_spec(*args): pass
        sys.meta_path.append(Late())
        try:
            import optional_everywhere
        except ImportError:
            pass
        def loads(): cloudpickle.loads(sys.stdin.buffer.read())
        loads()
        '''
        subprocess.run([sys.executable, "-c", worker], input=cloudpickle.dumps(rules.check))
        """)
    assert debugger.launch(job).start().finish() == 0
    assert debugger.output("console").startswith(
        f"A worker cannot import rules, which the driver has at {rules.path}. "
        f"Both run {sys.executable} (Python {sys.version.split()[0]}). "
        f"The worker's path lacks {rules.path.parent}."
    )
    assert "No module named 'rules'" in debugger.output("stderr")
