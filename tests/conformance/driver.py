"""Runs one script after another as `__main__`, so that an engine starts once for all tests."""

import runpy
import sys

if __name__ == "__main__":
    with open(sys.argv[1]) as requests:
        for path in requests:
            runpy.run_path(path.strip(), run_name="__main__")
            print("<end of script>", flush=True)
