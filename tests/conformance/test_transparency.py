import os
import subprocess
import sys

from tests.conformance.shared import launch_keys
from tests.support.dap import PATIENCE_SECONDS

BUSY = """
    from contextlib import suppress

    def digits(n):
        while n:
            n, digit = divmod(n, 10)
            yield digit

    def work(n):
        total = sum(digit**2 for digit in digits(n * 997))
        with suppress(ZeroDivisionError):
            total += 100 // (n % 3)
        try:
            total += [1, 2][n % 4]
        except IndexError:
            total -= 1
        finally:
            total *= 2
        match n % 2:
            case 0:
                return total + len([each for each in range(n) if each % 3])
        return (lambda: -total)()
"""


def test_output_is_the_same_undebugged_debugged_and_with_a_probe_on_every_line(debugger, job):
    script = job(BUSY, rows=40)
    keys = launch_keys(debugger.engine, debugger.folder)
    undebugged = subprocess.run(
        [*debugger.engine.prefix, keys.get("python", sys.executable), script.path],
        cwd=debugger.folder,
        env=os.environ | keys["env"],
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
        check=True,
    ).stdout.strip()

    assert debugger.run(script).finish() == undebugged

    debugger.reset()
    lines = range(1, script.line("run") + 1)
    probes = [{"line": line, "condition": "__name__ is None"} for line in lines]
    debugger.request("setBreakpoints", source={"path": str(script.path)}, breakpoints=probes)
    assert debugger.run(script).finish() == undebugged
    assert debugger.output("console") == ""
    debugger.break_at(script)
