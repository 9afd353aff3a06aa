"""Starts flowdap in each Python process of a debugged job, which has this folder on PYTHONPATH.

Any Python that the job starts reads this file, so it keeps to syntax that old ones accept.
"""

import os
import sys


def _main():  # type: () -> None
    run_folder = os.environ.get("FLOWDAP_RUN")
    is_cpython = "PyPy" not in sys.version
    loader = None
    if run_folder and is_cpython and (3, 11) <= sys.version_info[:2] <= (3, 14):
        loader = __import__("flowdap_loader")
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
        if loader:
            loader.start(run_folder)


_main()
