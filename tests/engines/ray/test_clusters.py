"""Jobs that start Ray, or find it, in a way of their own."""

import subprocess
import sys

import pytest

from tests.support.dap import PATIENCE_SECONDS
from tests.support.gates import LIBRARY
from tests.support.ray import ISOLATED

pytestmark = pytest.mark.xdist_group("ray-data")


def test_copied_files_bind_to_the_originals_and_a_shutdown_is_no_death(launch_alone, script):
    in_folder = script("def double(n):\n    return n * 2  # @here\n", "app/doubling.py")
    in_module = script("def halve(n):\n    return n // 2  # @here\n", "lib/halving/__init__.py")
    job = script(f"""
        import gates, local_ray, ray

        local_ray.start(num_cpus=1, runtime_env={{
            "working_dir": "app",
            "py_modules": ["lib/halving"],
            "env_vars": {{"PYTHONPATH": {LIBRARY!r}}},
        }})

        @ray.remote
        def work(n):
            import doubling, halving
            assert "_ray_pkg_" in doubling.__file__ and "_ray_pkg_" in halving.__file__
            halving.halve(doubling.double(n))
            gates.open("in_a_row")
            gates.wait("never")

        working = work.remote(4)
        gates.wait("in_a_row")
        ray.shutdown(wait_for_processes=True)
    """)
    debugger = launch_alone(job)
    debugger.break_at(in_folder, "here")
    debugger.break_at(in_module, "here")

    paths = [stop.frames[0]["source"]["path"] for stop in debugger.start().each_stop()]

    assert paths == [str(in_folder.path), str(in_module.path)]
    assert debugger.exit_code == 0
    assert "Died" not in debugger.output("console")


def test_on_a_cluster_that_another_started_the_job_runs_undebugged(launch_alone, script):
    script(
        """
        import local_ray, ray, sys

        local_ray.start(num_cpus=1)
        print(ray.get_runtime_context().gcs_address, flush=True)
        sys.stdin.read()
        """,
        "host.py",
    )
    job = script("""
        import local_ray, os, ray, subprocess, sys

        @ray.remote
        def work(function):
            return function(), [name for name in sys.modules if "flowdap" in name]  # @work

        undebugged = {name: value for name, value in os.environ.items() if "FLOWDAP" not in name}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "host.py"], env=undebugged, **pipes) as host:
            ray.init(host.stdout.readline().strip())
            print(ray.get(work.remote(lambda: 7)))
            ray.shutdown()
    """)
    debugger = launch_alone(job)
    debugger.break_at(job, "work")

    assert debugger.start().finish() == 0
    assert debugger.output() == "(7, [])\n"
    assert debugger.output("console").count("run undebugged on the Ray cluster") == 1


def test_a_cluster_that_is_older_than_enable_is_debugged_also_where_flowdap_is_lacking(script):
    job = script("""
        import argparse, flowdap, local_ray, os, ray, sys, sysconfig

        # Outside the environment, it has the libraries but not the editable flowdap.
        bare = {
            "py_executable": os.path.realpath(sys.executable),
            "env_vars": {"PYTHONPATH": sysconfig.get_path("purelib")},
        }

        @ray.remote
        def share(n):
            return 12 // n

        @ray.remote
        class Sharer:
            def share(self, n):
                return 6 // n

        @ray.remote
        def make():
            return lambda n: -n

        local_ray.start(num_cpus=1)
        flowdap.enable(on_error="skip")
        sharer = Sharer.options(runtime_env=bare).remote()
        calls = share, share.options(runtime_env=bare), sharer.share
        print(ray.get([each.remote(n) for each in calls for n in (0, 3)]))

        # In a worker of its own, only what another worker has returned needs flowdap.
        bare["env_vars"]["FRESH"] = "1"
        fresh = ray.remote(argparse.Namespace).options(runtime_env=bare).remote(f=make.remote())
        print(ray.get(fresh.__ray_ready__.remote()))
    """)
    command = *ISOLATED, "env", f"PYTHONPATH={LIBRARY}", sys.executable, job.path
    done = subprocess.run(command, capture_output=True, text=True, timeout=4 * PATIENCE_SECONDS)

    assert done.stdout == "[None, 4, None, 4, None, 2]\nTrue\n", done.stderr
    assert "undebugged" not in done.stderr
    assert "Died" not in done.stderr
