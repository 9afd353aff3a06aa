"""Helpers for runs that are driven by `-c`."""

import subprocess
import sys

from tests.support.dap import PATIENCE_SECONDS


def answer(result, command):
    return result.stderr.partition(f"(flowdap) {command}\n")[2].partition("(flowdap) ")[0].strip()


def saving(script, old, new):
    """A command that edits the script during the stop, as an editor would."""
    path = f"__import__('pathlib').Path({str(script.path)!r})"
    return f"!{path}.write_text({path}.read_text().replace({old!r}, {new!r}))"


def run_pytest(path):
    """Its last line."""
    command = [sys.executable, "-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider", path.name]
    result = subprocess.run(
        ["env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", *command],
        cwd=path.parent,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    return result.stdout.splitlines()[-1]
