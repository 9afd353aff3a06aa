"""A Ray cluster of two nodes, which the job did not start. Only the far one has CPUs."""

import secrets
import sys
import textwrap

import pytest

from tests.clusters.machines import FAR, HOME, HOME_BY_SECOND_CABLE
from tests.support.gates import LIBRARY
from tests.support.requirements import require

pytestmark = pytest.mark.xdist_group("ray-cluster")

HEAD = f"{HOME}:6379"
TOKEN = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
NODE = """
import local_ray, sys
from ray._private.node import Node
from ray._private.parameter import RayParams

settings = RayParams(include_dashboard=False, object_store_memory=100_000_000, **{settings})
node = Node(settings, head={is_head})
print("ready", flush=True)
sys.stdin.read()
"""
CONNECT = f"import local_ray, ray\nray.init({HEAD!r}, _node_ip_address={HOME!r})\n"


@pytest.fixture(scope="module")
def cluster(machines):
    require("ray")
    head = {"node_ip_address": HOME, "gcs_server_port": 6379, "num_cpus": 0, "no_monitor": True}
    other = {"node_ip_address": FAR, "gcs_address": HEAD, "num_cpus": 1}
    for machine, settings in (machines.home, head), (machines.far, other):
        source = NODE.format(settings=settings, is_head=settings is head)
        node = machines.start(machine, sys.executable, "-c", source, **TOKEN)
        assert node.stdout.readline() == "ready\n", machines.log


@pytest.fixture
def launch(machines, cluster, new_debugger, script):
    def write_and_launch(source, **config):
        debugger = new_debugger(prefix=machines.home.prefix)
        job = script(CONNECT + textwrap.dedent(source))
        return debugger.launch(job, env={"PYTHONPATH": LIBRARY} | TOKEN, **config), job

    return write_and_launch


def test_tasks_actors_and_datasets_are_debugged_on_the_far_node(launch):
    debugger, job = launch(
        """
        import os, ray.data, socket

        @ray.remote
        def share(n):
            return 12 // n  # @divide

        @ray.remote(num_cpus=1)
        class Counter:
            total = 0

            def add(self, n):
                self.total += n  # @add
                return self.total

        def invert(row):
            return {"id": 6 // int(row["id"])}

        print(ray.get([share.remote(0), share.remote(0)]))
        counter = Counter.remote()
        print(ray.get(counter.add.remote(5)))
        ray.kill(counter)
        rows = ray.data.from_items([{"id": 0}, {"id": 2}], override_num_blocks=1)
        print(rows.map(invert).take_all())
        """,
        listen=HOME_BY_SECOND_CABLE,
    )
    debugger.break_at(job, "add")

    stop = debugger.start().stop()
    assert (stop.reason, stop.names, stop.line) == ("exception", ["share"], job.line("divide"))
    assert stop[f"socket.gethostname(), os.path.exists({str(job.path)!r})"] == "('far', False)"
    job.edit("12 // n", "12 // (n + 1)")
    debugger.command("%retry")
    stop = debugger.stop()
    assert stop.step()["self.total"] == "5"
    assert stop.resume().stop().names == ["invert"]
    debugger.command("%skip")

    assert debugger.finish() == 0
    assert debugger.output() == "[12, 12]\n5\n[{'id': 3}]\n"
    assert "Died" not in debugger.output("console")


def test_an_actor_that_has_had_no_call_takes_an_edit_of_a_global(launch, machines, script):
    source = """
        RATE = 2

        class Taxes:
            def rate(self):
                return RATE
    """
    rates = script(source, "rates.py")
    machines.deploy(rates)
    debugger, job = launch(
        """
        import rates

        taxes = ray.remote(num_cpus=1)(rates.Taxes).remote()
        ray.get(taxes.__ray_ready__.remote())
        print(ray.get(taxes.rate.remote()))  # @call
        """,
        listen=HOME_BY_SECOND_CABLE,
    )
    debugger.break_at(job, "call")
    stop = debugger.start().stop()
    rates.edit("RATE = 2", "RATE = 3")

    assert stop.resume().finish() == 0
    assert debugger.output() == "3\n"


def test_a_workflows_large_states_need_no_shared_disk(launch):
    debugger, job = launch(
        """
        import socket
        from flowdap import Workflow

        def first(n):
            large = [socket.gethostname()] * 10_000 + [n]
            return n  # @first

        def second(n):
            return n + 1  # @second

        print(Workflow("far").source(range(3)).map(first).map(second).collect(executor="ray"))
        """,
        listen=HOME_BY_SECOND_CABLE,
    )
    state = f"at(first, large, line={job.line('first')})"
    debugger.break_at(job, "second", condition=f"{state}[-1] == 1")

    stop = debugger.start().stop()
    assert stop[f"n, {state}[0]"] == "(1, 'far')"
    assert stop.resume().finish() == 0
    assert debugger.output() == "[1, 2, 3]\n"


@pytest.mark.parametrize(
    ("listen", "advice"),
    [(None, "add --listen 0.0.0.0"), ("127.0.0.1", "Workers must be able to reach port")],
)
def test_workers_that_cannot_dial_in_run_undebugged(launch, listen, advice):
    debugger, job = launch(
        """
        @ray.remote
        def work(function):
            return function()  # @work

        print(ray.get([work.remote(lambda: 7), work.remote(lambda: 8)]))
        """,
        listen=listen,
    )
    debugger.break_at(job, "work")

    assert debugger.start().finish() == 0
    assert debugger.output() == "[7, 8]\n"
    assert debugger.output("console").count(advice) == 1
