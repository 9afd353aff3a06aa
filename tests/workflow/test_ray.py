"""`executor="ray"` with plain Python. Most tests share a cluster of two nodes that lack flowdap."""

import os
import random
import signal
import subprocess
import sys
import textwrap
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.conformance.shared import END
from tests.support.gates import LIBRARY, eventually
from tests.support.ray import ISOLATED
from tests.support.requirements import require
from tests.workflow.graphs import KINDS

pytestmark = pytest.mark.xdist_group("workflow-on-ray")

ROOT = Path(__file__).parents[2]
GRAPHS = 30 if os.environ.get("FLOWDAP_TEST_ALL_EXAMPLES") else 1

HEAD = """
import gates, os, signal, sys, threading
from flowdap import Workflow, WorkflowError
"""

TWO_NODES = """
    import local_ray, pathlib, ray.cluster_utils

    for name in "flowdap", "networkx", "cloudpickle":
        (package := pathlib.Path("hiding", name).absolute()).mkdir(parents=True)
        (package / "__init__.py").write_text("raise ModuleNotFoundError(__name__)")
    usual = os.environ["PYTHONPATH"]
    os.environ["PYTHONPATH"] = os.pathsep.join([str(package.parent), usual])
    node = {"num_cpus": 1, "object_store_memory": 100_000_000, "include_dashboard": False}
    sys.cluster = ray.cluster_utils.Cluster(initialize_head=True, head_node_args=node)
    sys.cluster.add_node(**node)
    os.environ["PYTHONPATH"] = usual
    ray.init(sys.cluster.address)
"""

NO_ACTOR_IS_LEFT = """
import ray
gates._until(lambda: {each["State"] for each in ray._private.state.actors().values()} <= {"DEAD"})
"""


@contextmanager
def isolated(folder, *arguments):
    require("ray")
    with subprocess.Popen(
        [*ISOLATED, sys.executable, *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([LIBRARY, str(ROOT)])},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a script in a driver that is connected to the cluster, and returns what it printed."""
    program = ROOT / "tests/conformance/driver.py"
    with isolated(tmp_path_factory.mktemp("driver"), program, "/dev/stdin") as driver:

        def run(source):
            script = tmp_path_factory.mktemp("job") / "job.py"
            script.write_text(HEAD + textwrap.dedent(source) + NO_ACTOR_IS_LEFT)
            print(script, file=driver.stdin, flush=True)
            lines = []
            while (line := driver.stdout.readline()) != END:
                assert line, "the driver has ended"
                lines.append(line)
            return "".join(lines).strip()

        run(TWO_NODES)
        yield run
        driver.communicate()


@pytest.fixture
def failure_of(run):
    def failure_of(stream, definitions=""):
        attempt = f"try:\n    {stream}.collect(executor='ray')\n"
        return run(f"{definitions}\n{attempt}except WorkflowError as error:\n    print(error)")

    return failure_of


def test_more_workers_than_cpus_share_the_nodes_and_the_scripts_classes(run):
    output = run("""
        import collections, dataclasses, ray

        @dataclasses.dataclass(frozen=True)
        class Place:
            node: str
            is_shipped: bool

        def place(_):
            gates.meet(parties=4)
            node = ray.get_runtime_context().get_node_id()
            return Place(node, sys.modules["flowdap"].__file__.startswith("/in-memory"))

        places = Workflow().source(range(4)).map(place, workers=4).collect(executor="ray")
        print(list(collections.Counter(places).values()))
        print(all(type(each) is Place and each.is_shipped for each in places), ray.is_initialized())
    """)
    assert output == "[2, 2]\nTrue True"


def test_single_workers_keep_the_order_of_small_and_large_rows(run):
    output = run("""
        rows = [(n, bytes(300_000 * (n % 997 == 0))) for n in range(20_000)]
        copies = Workflow().source(rows).map(list).flat_map(lambda row: [tuple(row)] * 9)
        print(copies.collect(executor="ray") == [row for row in rows for _ in range(9)])
        print(Workflow().source("ab").collect(executor="ray"))
    """)
    assert output == "True\n['a', 'b']"


def graphs():
    every_kind = [("map_batches", 0, 0, 1), ("join", 0, 2, 2), ("reduce_by", 0, 0, 2)]
    yield [100, 8], [("filter", 1, 0, 1), *every_kind, ("union", 0, 2, 1)]
    draw = random.Random(7)
    for _ in range(GRAPHS):
        yield (
            draw.choices([100, 8, 0, 1, 3000], k=draw.randint(1, 2)),
            [
                (draw.choice(KINDS), draw.randint(0, 1), draw.randint(0, 2), draw.randint(1, 3))
                for _ in range(draw.randint(2, 6))
            ],
        )


@pytest.mark.parametrize(("sizes", "steps"), list(graphs()))
def test_a_graph_against_plain_python(run, sizes, steps):
    output = run(f"""
        from collections import Counter
        from tests.workflow.graphs import build

        stream, expected = build({sizes}, {steps})
        print(Counter(stream.collect(executor="ray")) == Counter(expected))
    """)
    assert output == "True"


def test_a_held_worker_holds_no_sibling_and_a_held_stage_holds_the_source(run):
    output = run("""
        def watching():
            for n in range(10**6):
                if n % 1000 == 0 and n > 50_000:
                    assert gates.is_open(f"past {n - 50_000}")
                yield n

        def hold_first(n):
            if n == 0:
                gates.wait("past 999000")
            elif n % 1000 == 0:
                sum(range(10**5))  # slower than the source
                gates.open(f"past {n}")

        flow = Workflow()
        flow.source(watching).sink(hold_first, workers=2)
        print(flow.run(executor="ray"), gates.is_open("past 999000"))
    """)
    assert output == "None True"


@pytest.mark.parametrize(
    ("mishap", "parts"),
    [
        ("1 / 0", ["failed in worker 1 of 1 (pid", "ZeroDivisionError", "    return 1 / 0 if"]),
        ("sys.exit(0)", ["failed in worker 1 of 1 (pid", "SystemExit: 0"]),
        ("threading.Lock()", ["a row that it produced cannot be pickled"]),
        ("os.kill(os.getpid(), signal.SIGKILL)", ["failed: worker 1 of 1 (pid", ") died. Ray"]),
    ],
)
def test_a_workers_mishap(failure_of, mishap, parts):
    failure = failure_of(
        "Workflow().source(range(10**12)).map(fragile)",
        f"def fragile(n):\n    return {mishap} if n == 3000 else n",
    )
    assert failure.startswith("operator 'fragile' failed")
    assert [part for part in parts if part not in failure] == []


def test_a_death_downstream_is_not_blamed_on_the_worker_that_feeds_it(failure_of):
    endless = "Workflow().source([0]).flat_map(__import__('itertools').count)"
    failure = failure_of(f"{endless}.map(lambda n: n < 9000 or os._exit(0), name='last')")
    assert failure.startswith("operator 'last' failed: worker 1 of 1")


def test_a_failure_ends_a_source_that_waits_forever(failure_of):
    waiting = "def waiting():\n    yield 0\n    threading.Event().wait()"
    assert "ZeroDivisionError" in failure_of("Workflow().source(waiting).map(1 .__mod__)", waiting)


def test_an_unpicklable_udf(failure_of):
    stream = "Workflow().source([1]).map(lambda _: lock.locked(), name='locked')"
    failure = failure_of(stream, "lock = threading.Lock()")
    assert failure.startswith("operator 'locked' cannot be pickled for its workers")


def test_ctrl_c_leaves_no_actor(run):
    output = run("""
        def stuck(row):
            gates.open("stuck")
            sum(range(10**15))  # never releases the GIL

        def press():
            gates.wait("stuck")
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=press).start()
        try:
            Workflow().source(range(10**9)).map(stuck).collect(executor="ray")
        except KeyboardInterrupt as error:
            print("interrupted")
            kept = error  # its frames hold the actors, so Ray will not collect them by itself
    """)
    assert output == "interrupted"


def test_ray_address_names_a_cluster_that_outlives_the_run(run):
    output = run("""
        import ray

        ray.shutdown()
        os.environ["RAY_ADDRESS"] = sys.cluster.address
        nodes = Workflow().source([0]).map(lambda _: len(ray.nodes())).collect(executor="ray")
        print(nodes, ray.is_initialized())
        ray.init(os.environ.pop("RAY_ADDRESS"))
    """)
    assert output == "[2] False"


def test_a_local_ray_starts_and_ends_with_the_run_and_loses_no_output(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/saying.py").write_text("def say(n):\n    print('the same line')")
    source = """
        sys.path.append("lib")
        import saying

        def rows():
            yield from range(3000)
            gates.open("started")
            input()

        flow = Workflow()
        flow.source(rows).sink(saying.say, workers=2)
        flow.run(executor="ray")
        print(sys.modules["ray"].is_initialized(), signal.getsignal(signal.SIGTERM).name)
        sys.stdout.flush()
        input()
    """
    (tmp_path / "job.py").write_text(HEAD + textwrap.dedent(source))
    with isolated(tmp_path, "job.py") as job:
        eventually((tmp_path / "started").exists)
        of_ray = psutil.Process(job.pid).children(recursive=True)
        assert len(of_ray) > 2
        print(file=job.stdin, flush=True)
        lines = [job.stdout.readline() for _ in range(3001)]
        assert lines == ["the same line\n"] * 3000 + ["False SIG_DFL\n"]
        eventually(lambda: not any(map(is_alive, of_ray)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_without_ray_the_error_says_what_to_install():
    source = "sys.modules['ray'] = None\nWorkflow().source([1]).map(str).collect(executor='ray')"
    job = subprocess.run(
        [sys.executable, "-c", f"import sys\nfrom flowdap import Workflow\n{source}"],
        capture_output=True,
        text=True,
    )
    assert job.stderr.endswith('needs Ray. Install it with: pip install "ray>=2.61"\n')
