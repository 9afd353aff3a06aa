"""flowdap as users get it: installed somewhere else, with the checkout out of sight."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHIPPED = ("pyproject.toml", "README.md", "LICENSE", ".gitignore", "runtime", "adapter")

JOB = """
from flowdap import Workflow
import flowdap

def double(n):
    return n * 2

if __name__ == "__main__":
    print(flowdap.__file__)
    print(Workflow().source(range(3)).map(double).collect())
"""


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def wheel_of(source):
    run(sys.executable, "-m", "build", "--no-isolation", "--wheel", cwd=source)
    return next(source.glob("dist/*.whl"))


def git_url_of(source):
    run("git", "init", "--quiet", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-qm", "all", cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel_of, git_url_of])
def test_an_installed_copy_debugs_a_job(package, tmp_path, script):
    source, environment = tmp_path / "source", tmp_path / "environment"
    source.mkdir()
    for name in SHIPPED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    venv.create(environment, symlinks=True)
    python = environment / "bin" / "python"
    # It borrows this environment's libraries, so that the test needs no network.
    (site,) = environment.glob("lib/python3.*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = "--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"
    run(python, "-m", "pip", "install", *options, package(source), cwd=tmp_path)
    shutil.rmtree(source)

    job = script(JOB)
    flowdap = environment / "bin" / "flowdap"
    commands = "-c", "n = 50", "-c", "c"
    done = run(flowdap, "run", "-b", "double if row == 1", *commands, job.path, cwd=tmp_path)
    assert done.stdout.splitlines() == [str(site / "flowdap" / "__init__.py"), "[0, 100, 4]"]
