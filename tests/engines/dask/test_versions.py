"""An engine whose private parts have changed."""

import pytest

JOB = """
    import importlib.machinery, sys

    class Renaming(importlib.machinery.SourceFileLoader):
        def get_code(self, name):
            return compile(self.get_source(name).replace({old!r}, "renamed"), self.path, "exec")

    class Finder:
        def find_spec(name, path, target=None):
            if name == {module!r}:
                spec = importlib.machinery.PathFinder.find_spec(name, path)
                spec.loader = Renaming(name, spec.origin)
                return spec

    sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), Finder)

    def double(n):
        return n * 2

    if __name__ == "__main__":
        import {package}
        print({run})
        print({run})
        sys.exit()  # @end
"""

CASES = {
    "Dask": {
        "package": "dask.bag",
        "module": "dask.bag.core",
        "old": "map_chunk",
        "run": "dask.bag.from_sequence([1, 2]).map(double).compute(num_workers=1)",
    },
    "joblib": {
        "package": "joblib",
        "module": "joblib.parallel",
        "old": "iterable",
        "run": "joblib.Parallel(2)(joblib.delayed(double)(n) for n in [1, 2])",
    },
}


@pytest.mark.parametrize("title", CASES)
def test_it_gets_one_message_and_runs_undebugged(debugger, launch, title):
    job = launch(JOB.format(**CASES[title]))
    debugger.break_at(job, "end")
    stop = debugger.start().stop()

    assert debugger.request("flowdap/graph")["nodes"] == []
    assert stop.resume().finish() == 0
    assert debugger.output() == "[2, 4]\n" * 2
    (message,) = debugger.output("console").splitlines()
    assert message.startswith(title)
    assert "is not built as flowdap expects" in message
