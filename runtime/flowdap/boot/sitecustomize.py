"""Starts flowdap in each Python process of a debugged job, which has this folder on PYTHONPATH.

Any Python that the job starts reads this file, so it keeps to syntax that old ones accept.
"""

import os
import sys


def _load_flowdap(package):  # type: (str) -> None
    # By path: the job's Python need not have flowdap, and must not see the packages beside it.
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    spec = PathFinder.find_spec("flowdap", [os.path.dirname(package)])
    if spec and spec.loader:
        sys.modules["flowdap"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["flowdap"])


def _start(package, run_folder):  # type: (str, str) -> None
    already_imported, path = set(sys.modules), sys.path[:]
    # A `queue.py` on the job's PYTHONPATH is not the one that flowdap means.
    library = os.path.dirname(os.__file__)
    sys.path[:0] = library, os.path.join(library, "lib-dynload")
    try:
        _load_flowdap(package)
        from flowdap import startup
    finally:
        sys.path[:] = path
    startup.install(run_folder, already_imported)


def _main():  # type: () -> None
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")  # the one that this file hides, if any
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)
        run_folder = os.environ.get("FLOWDAP_RUN")
        is_cpython = "PyPy" not in sys.version
        if run_folder and is_cpython and (3, 11) <= sys.version_info[:2] <= (3, 14):
            _start(os.path.dirname(here), run_folder)


_main()
