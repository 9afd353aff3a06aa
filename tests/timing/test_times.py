"""Planted sleeps end up in the right figure. Every bound holds however loaded the machine is."""

import os
import re
import subprocess
import sys
from collections import Counter

import pytest

from tests.support.gates import eventually
from tests.support.requirements import require

SLOW_TO_LOAD = """
import multiprocessing
from clock import doze
from flowdap import Workflow

class Parcel:
    def __reduce__(self):
        return unwrap, ()

def unwrap():
    doze(0.02, "loading")
    return 1

def work(n):
    doze(0.01, "work")
    return n

if __name__ == "__main__":
    rows = [Parcel() for _ in range(12)]
    {run}
"""


@pytest.mark.parametrize(
    "engine",
    [
        "with multiprocessing.Pool(2) as pool: pool.map(work, rows, chunksize=3)",
        "Workflow().source(rows).map(work, workers=2).collect()",
    ],
    ids=["pool", "workflow"],
)
def test_unpickling_is_transfer_and_the_udf_is_compute(run, engine):
    run(SLOW_TO_LOAD.format(run=engine))
    assert run.total("work", "rows_in") == run.total("work", "rows_out") == 12
    assert run.total("work", "compute") >= run.slept("work") - 0.001
    assert run.total("work", "transfer") >= 12 * 0.02
    for task in run.tasks("work"):
        assert not task.is_open
        assert task.first_call - task.start >= task.calls * 0.02
        assert task.compute + task.transfer <= task.end - task.start + 0.001
        assert task.counters["CPU seconds"] >= 0


def test_noting_a_file_is_neither_compute_nor_transfer(run):
    run("""
        import multiprocessing, os
        from clock import doze

        def slowly(path, realpath=os.path.realpath):
            if str(path).endswith("noted"):
                doze(0.1, "noting")
            return realpath(path)

        def work(n):
            open(f"{n}.noted", "w").close()
            doze(0.01, "work")

        if __name__ == "__main__":
            os.path.realpath = slowly
            with multiprocessing.get_context("fork").Pool(1) as pool:
                pool.map(work, range(2), chunksize=2)
        """)
    (task,) = run.tasks("work")
    assert task.compute >= run.slept("work") - 0.001
    assert task.compute + task.transfer <= task.end - task.start - run.slept("noting") + 0.001


def test_a_pool_s_chunks_are_its_tasks(run):
    run("""
        import multiprocessing
        def work(n):
            return n
        if __name__ == "__main__":
            with multiprocessing.Pool(2) as pool:
                pool.map(work, range(1050), chunksize=100)
        """)
    assert sorted(each.rows_in for each in run.tasks("work")) == [50] + [100] * 10


@pytest.mark.parametrize("count", [20, 3000])  # the black box has room for a thousand
def test_each_task_is_recorded_once_though_its_worker_is_killed_after_it(run, count):
    run(f"""
        import multiprocessing, os, signal

        def same(n):
            return n

        if __name__ == "__main__":
            with multiprocessing.Pool(1) as pool:
                pid = pool.apply(os.getpid)
                pool.map(same, range({count}), chunksize=1)
                os.kill(pid, signal.SIGKILL)
                os._exit(0)  # the pool would wait for a lock that the worker holds
        """)
    assert [(task.rows_in, task.is_open) for task in run.tasks("same")] == [(1, False)] * count


@pytest.mark.parametrize(("last", "is_reported"), [(5, True), (6, False), (401, False)])
def test_a_task_that_is_cut_short_has_the_rows_that_it_did(run, last, is_reported):
    run(
        f"""
        import multiprocessing, os, signal
        from flowdap import udfs

        def twice(n):
            if n == {last}:
                os.kill(os.getpid(), signal.SIGKILL)
            if n == {last} - 1 and {is_reported}:
                udfs.debugger.flush()
            yield from (n, n)

        def work():
            gate, marks = udfs.gated(twice, udfs.declare(twice, iterates=True)), udfs.task_marks()
            for first in range(0, 1000, 3):
                marks.begin()
                [[*gate(n)] for n in range(first, first + 3)]
                marks.end()

        if __name__ == "__main__":
            (worker := multiprocessing.Process(target=work)).start()
            worker.join()
        """,
        onError="fail",
    )
    tasks = sorted(run.tasks("twice"), key=lambda task: task.start)
    expected = [(3, 6, False)] * (last // 3) + [(last % 3, last % 3 * 2, True)] * bool(last % 3)
    assert [(e.rows_in, e.rows_out, e.is_open) for e in tasks if e.calls] == expected


def test_each_figure_of_a_task_arrives_under_its_own_name(run):
    run("""
        import mmap, time
        from flowdap import udfs

        def work(rows):
            began = time.thread_time()
            while time.thread_time() < began + 0.05:
                pass
            for page in range(1000):
                mmap.mmap(-1, 1)[0] = 1
            return rows * 3

        counted = {"count_rows": len, "count_output": len, "locate": lambda: {"größe": 7}}
        gate = udfs.gated(work, udfs.declare(work, **counted))
        udfs.task_marks().begin()
        gate([1, 2]), gate([3, 4, 5])
        udfs.task_marks().end()
        """)
    (task,) = run.tasks("work")
    assert (task.calls, task.rows_in, task.rows_out, task.errors) == (2, 5, 15, 0)
    assert (task.location, task.is_open) == ("größe 7", False)
    assert task.start < task.first_call < task.last_return - 0.09 < task.end - 0.09
    assert 0.09 <= task.counters["CPU seconds"] <= task.end - task.start + 0.02
    assert task.counters["page faults"] >= 2000
    assert task.counters["peak memory, MB"] >= 5


def test_a_generator_is_not_charged_for_what_happens_at_its_yields(run):
    run("""
        from clock import doze
        from flowdap import Workflow

        class Parcel:
            def __reduce__(self):
                doze(0.02, "packing")
                return int, ()

        def split(n):
            for _ in range(3):
                doze(0.01, "split")
                yield Parcel()

        if __name__ == "__main__":
            Workflow().source(range(3)).flat_map(split).collect()
        """)
    assert (run.total("split", "rows_in"), run.total("split", "rows_out")) == (3, 9)
    run.assert_apart("split", inside="split", outside="packing")


def test_a_udf_is_not_charged_for_the_iterator_that_it_draws_from(run):
    run("""
        from clock import doze
        from flowdap import udfs

        def source():
            for n in range(4):
                doze(0.03, "source")
                yield n

        def total(rows):
            return sum(doze(0.2 if n == 2 else 0.01, "total") or n for n in rows)

        udfs.task_marks().begin()
        udfs.gated(total, udfs.declare(total, draws=True))(source())
        udfs.task_marks().end()
        """)
    run.assert_apart("total", inside="total", outside="source")
    assert run.total("total", "transfer") >= run.slept("source") - 0.001
    slowest = {row.condition: row.seconds for row in run.profile.slowest["total"]}
    assert slowest["row == 2"] >= 0.2


def test_maps_of_a_bag_take_turns_and_each_has_its_own_time(run, debugger):
    require("dask")
    run.launch("""
        import time, dask.bag
        from clock import doze

        def größe(n):
            doze(0.2 if n == 15 else 0.002, "first")
            return n  # @return

        def second(n):
            return doze(0.005, "second") or n

        dask.bag.range(40, npartitions=2).map(größe).map(second).sum().compute(scheduler="sync")
        """)
    debugger.break_at(run.job, "return", condition="n == 33")
    stop = debugger.start().stop()
    stop.evaluate("time.sleep(0.5)")
    assert stop.resume().finish() == 0

    for udf, inside, outside in ("größe", "first", "second"), ("second", "second", "first"):
        run.assert_apart(udf, inside=inside, outside=outside)
        tasks = {(e.location.partition(",")[0], e.rows_in, e.rows_out) for e in run.tasks(udf)}
        assert tasks == {("partition 0", 20, 20), ("partition 1", 20, 20)}
    computed = run.total("größe", "compute") + run.total("second", "compute")
    assert computed <= run.total("second", "end") - run.total("second", "start") - 0.5
    slowest = {row.condition: row.seconds for row in run.profile.slowest["größe"]}
    assert slowest["row == 15"] >= 0.2


def test_a_dask_key_of_any_kind_is_recorded_as_text(run):
    require("dask")
    run(r"""
        import dask

        def same(n):
            return n

        for key in "caf\udce9.csv", (b"bytes", 3), ("été", 4):
            dask.delayed(same)(1, dask_key_name=key).compute(scheduler="sync")
        """)
    locations = [task.location for task in run.tasks("same")]
    assert locations == [
        r"task 'caf\udce9.csv'",
        "partition 3, task b'bytes'",
        "partition 4, task été",
    ]


@pytest.mark.parametrize("step", ["map(split)", "map(split, 0)", "map_partitions(each)"])
def test_a_child_that_is_forked_in_a_udf_counts_its_own_calls(run, step):
    require("dask")
    run(f"""
        import os, dask.bag

        calls = []

        def split(n, *_):
            calls.append(n)
            if len(calls) == 26 and (child := os.fork()):
                os.waitpid(child, 0)
            return n

        def each(rows):
            yield split(sum(rows))

        partitions = 100 if "each" in "{step}" else 1
        dask.bag.range(100, npartitions=partitions).{step}.sum().compute(scheduler="sync")
        """)
    calls = Counter()
    for task in run.profile.tasks.values():
        calls[task.worker] += task.calls
    assert sorted(calls.values()) == [74, 100]


def test_waiting_for_a_slow_operator_downstream_is_no_transfer(run):
    run("""
        from clock import doze
        from flowdap import Workflow

        def quick(n):
            return bytes(100_000)

        def slow(row):
            doze(0.03, "slow")

        flow = Workflow()
        flow.source(range(40)).map(quick).sink(slow)
        if __name__ == "__main__":
            flow.run()
        """)
    tasks = run.tasks("quick")
    waited = sum(each.end - each.start - each.compute - each.transfer for each in tasks)
    assert waited > 0.03


def test_failures_are_counted_and_their_calls_timed(run):
    run(
        """
        import multiprocessing
        from clock import doze
        def work(n):
            doze(0.01, "work")
            return 1 // (n % 3)
        if __name__ == "__main__":
            with multiprocessing.Pool(1) as pool:
                pool.map(work, range(9))
        """,
        onError="skip",
    )
    assert (run.total("work", "errors"), run.total("work", "rows_in")) == (3, 9)
    assert run.total("work", "compute") >= run.slept("work") - 0.001


def test_a_stop_on_a_failure_in_the_middle_of_a_batch_is_left_out(run, debugger):
    run.launch("""
        from flowdap import Workflow

        def work(n):
            return 1 // (n - 700)

        if __name__ == "__main__":
            Workflow().source(range(1000)).map(work).collect()
        """)
    debugger.start().stop().evaluate("__import__('time').sleep(0.5)")
    debugger.command("%skip")
    assert debugger.finish() == 0
    (task,) = (each for each in run.tasks("work") if each.errors)
    assert task.compute <= task.end - task.start - 0.5


TWO_KINDS = """
from flowdap import Workflow
def double(n):
    return 2 * n
def is_small(n):
    return n < 6
if __name__ == "__main__":
    Workflow().source(range(5)).map(double).filter(is_small).collect()
"""


def test_only_the_kinds_asked_for_are_timed_and_all_are_counted(run, debugger):
    run(TWO_KINDS, timing="Filter, mapp")
    assert {each.compute for each in run.tasks("double")} == {None}
    assert run.total("double", "rows_in") == 5
    assert run.total("is_small", "compute") > 0
    assert "mapp, but the job had no such UDF. Its kinds were: map, filter." in debugger.output(
        "console"
    )


def test_timing_without_a_recording_ends_with_a_table(debugger, script):
    assert debugger.launch(script(TWO_KINDS), timing="all").start().finish() == 0
    header, *rows = debugger.output("console").splitlines()
    assert header.split()[-2:] == ["compute", "transfer"]
    assert [len(re.findall(r"\d [µm]?s\b", row)) for row in rows if "double" in row] == [2]


def test_a_task_under_way_is_on_disk_with_its_running_call(run, debugger):
    run.launch("""
        import multiprocessing, threading
        def work(n):
            if n == 3:
                threading.Event().wait()
        if __name__ == "__main__":
            multiprocessing.Pool(1).map(work, range(5), chunksize=5)
        """).start()

    def is_counted():
        rows = debugger.request("flowdap/graph")["nodes"]
        return rows and rows[0]["rowsIn"] == 3 and (rows[0]["computeSeconds"] or 0) > 0.3

    eventually(is_counted)
    (task,) = eventually(lambda: run.tasks("work"))
    assert task.is_open


def test_the_time_taken_over_a_failure_is_no_compute_while_it_is_on_show(run, debugger, tmp_path):
    run.launch("""
        import multiprocessing, time
        from clock import doze

        def note_time():
            with open("times", "a") as file:
                print(time.time(), file=file)

        class Slow(Exception):
            def __str__(self):
                note_time()
                time.sleep(0.4)  # for longer than from one report to the next
                return "slow"

        def work(n):
            if n == 3:
                raise Slow
            doze(0.02, "work")

        if __name__ == "__main__":
            pool = multiprocessing.Pool(1)
            pool.apply(int)
            note_time()
            pool.map(work, range(5), chunksize=5)
        """)
    debugger.request("setExceptionBreakpoints", filters=["udf"])
    debugger.start().stop()
    [node] = (each for each in debugger.request("flowdap/graph")["nodes"] if each["id"] == "work")
    began, failed, *_ = map(float, (tmp_path / "times").read_text().split())
    assert run.slept("work") - 0.001 <= node["computeSeconds"] <= failed - began


OUTSIDER = """
import sys
from flowdap import udfs

def same(n):
    return n

udfs.join(open("folder").read())
for n in range(20):
    udfs.task_marks().begin()
    udfs.gated(same, udfs.declare(same))(n)
    udfs.task_marks().end()
open("done", "w").close()
sys.stdin.read()
"""


def test_the_last_tasks_of_a_worker_that_outlives_the_job_are_recorded(run, script, tmp_path):
    for name in "folder", "done":
        os.mkfifo(tmp_path / name)
    command = [sys.executable, script(OUTSIDER, "outsider.py").path]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE):
        run("""
            import os
            from flowdap import udfs

            with open("folder", "w") as pipe:
                pipe.write(udfs.debugger.run_folder)
            open("done").read()
            os._exit(0)
            """)
    assert len(run.tasks("same")) == 20


def test_a_late_enable_ends_with_the_counts_of_workers_that_are_still_there(run, script):
    done = script("""
        import multiprocessing, flowdap

        def same(n):
            return n

        if __name__ == "__main__":
            older = multiprocessing.get_context("fork").Pool(1)
            flowdap.enable(record="run")
            for pool in older, multiprocessing.get_context("fork").Pool(1):
                pool.map(same, range(50), chunksize=1)
        """).run_undebugged()
    assert done.returncode == 0, done.stderr
    assert run.total("same", "rows_in") == run.profile.graph.nodes[0]["rowsIn"] == 100
