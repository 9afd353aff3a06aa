"""After a UDF's first ten tasks, brief ones take a quicker way. Each still has its figures."""

import json
import time
from collections import Counter

import pytest

from flowdap.wire import messages
from flowdap.wire.blackbox import BRIEFS_BYTES
from flowdap.wire.briefs import BRIEF, MAX_NAME_CHARACTERS
from flowdap.wire.framing import MAX_FRAME_BYTES, encode
from flowdap.wording import abridged
from flowdap_adapter.recording import Recording, profile
from flowdap_adapter.why import telling
from flowdap_adapter.why.inquiry import Inquiry
from tests.support.gates import LIBRARY, Gates, eventually
from tests.support.requirements import require

COUNT = 400
LEDGERS_FULL = 3 * BRIEFS_BYTES // BRIEF.size


def pool_job(body, run=f"pool.map(work, range({COUNT}), chunksize=1)"):
    return f"""
import functools, multiprocessing, os, threading, time
from clock import doze

def work(n, *_):
    {body}
    return n  # @return

def other(n):
    return n

if __name__ == "__main__":
    with multiprocessing.Pool(1) as pool:
        {run}
"""


def in_order(run, udf="work"):
    """One worker's tasks, whose times must make sense."""
    tasks = sorted(run.tasks(udf), key=lambda task: task.start)
    times = [time for e in tasks for time in (e.start, e.first_call, e.last_return, e.end)]
    assert times == pytest.approx(sorted(times), abs=2e-6)
    for task in tasks:
        assert not task.is_open
        assert 0 <= task.compute <= task.compute + task.transfer <= task.end - task.start + 2e-6
    return tasks


def went_the_quick_way(run, udf="work"):
    return f'["briefs","{udf}",' in (run.folder / profile.FILE).read_text()


@pytest.mark.parametrize("function", ["work", "functools.partial(work)"])
def test_each_has_its_own_rows_and_times(run, function):
    calls = f"pool.map({function}, range({3 * COUNT + 1}), chunksize=3)"
    run(pool_job("n % 300 or time.sleep(0.0004)", calls))
    tasks = in_order(run)
    assert [(e.calls, e.rows_in, e.rows_out) for e in tasks] == [(3, 3, 3)] * COUNT + [(1, 1, 1)]
    assert all(task.compute >= 0.0004 for task in tasks[::100])
    assert all(task.counters for task in tasks[:10])
    assert went_the_quick_way(run)


def test_some_later_ones_have_counters_too(run):
    run(pool_job("pass"))
    assert any(task.counters for task in in_order(run)[COUNT // 2 :])


def test_a_run_of_longer_ones_is_timed_in_full(run):
    run(pool_job("time.sleep(0.05)", "pool.map(work, range(12), chunksize=1)"))
    assert [bool(task.counters) for task in in_order(run)] == [True] * 12


def test_the_live_sums_are_those_of_the_tasks(run):
    run(pool_job("pass"))
    (node,) = run.profile.graph.nodes
    assert went_the_quick_way(run)
    for field in "compute", "transfer":
        assert node[f"{field}Seconds"] == pytest.approx(run.total("work", field), abs=1e-6)


def test_those_that_are_not_timed_are_counted(run):
    run(pool_job("pass"), timing="off")
    tasks = run.tasks("work")
    assert [(e.rows_in, e.compute, e.transfer) for e in tasks] == [(1, None, None)] * COUNT
    assert all(e.start <= e.first_call <= e.last_return <= e.end for e in tasks)
    assert went_the_quick_way(run)


def test_udfs_that_take_turns_keep_their_own(run):
    calls = f"[pool.apply(f, (n,)) for n in range({COUNT}) for f in (work, other, other, abs)]"
    run(pool_job("time.sleep(0.0002)", calls))
    work, other = in_order(run), in_order(run, "other")
    assert [task.rows_in for task in work + other] == [1] * 3 * COUNT
    assert all(task.compute >= 0.0002 for task in work)
    assert went_the_quick_way(run, "work")
    assert went_the_quick_way(run, "other")


def test_a_slow_row_among_them_has_its_task(run):
    run(pool_job("n == 300 and doze(0.6, 'work')"))
    tasks, slowest = in_order(run), run.profile.slowest["work"]
    assert [task.rows_in for task in tasks] == [1] * COUNT
    assert (tasks[300].id, "row == 300") in [(row.task, row.condition) for row in slowest]
    assert tasks[300].compute >= run.slept("work")


def test_a_failure_among_them_has_its_task(run):
    run(pool_job("1 / (n - 300)"), onError="skip")
    tasks, (failure,) = in_order(run), Recording.open(run.folder).failures
    assert [task.errors for task in tasks] == [n == 300 for n in range(COUNT)]
    assert [task.rows_in for task in tasks] == [1] * COUNT
    assert failure["task"] == tasks[300].id


def test_why_finds_the_one_that_wrote_a_file(run, tmp_path):
    steps = {200: "open('seed').read()", 250: "open('made', 'w').close()"}
    steps[300] = "int(open('made').read())"
    (tmp_path / "seed").touch()
    run(pool_job("; ".join(f"n == {n} and {e}" for n, e in steps.items())), onError="skip")
    tasks = in_order(run)
    touches = [(each.task, each.how) for each in run.profile.touches if each.kind == "file"]
    assert touches == [(tasks[200].id, "read"), (tasks[250].id, "wrote"), (tasks[300].id, "read")]
    told = telling.as_text(Inquiry(run.profile, Recording.open(run.folder).failures))
    assert "made, which work wrote" in told
    assert "seed" not in told


def test_why_sees_a_column_that_only_later_ones_drop(run):
    run(
        f"""
        import multiprocessing

        def tidy(row):
            return {{key: 1 for key in row if key == "id" or row["id"] < 200}}

        def use(row):
            return row["price"]

        if __name__ == "__main__":
            with multiprocessing.Pool(1) as pool:
                rows = pool.map(tidy, [{{"id": n, "price": 1}} for n in range({COUNT})], 1)
                pool.map(use, rows[-1:])
        """,
        onError="skip",
    )
    told = telling.as_text(Inquiry(run.profile, Recording.open(run.folder).failures))
    assert "column price, which tidy dropped" in told


def test_none_is_taken_for_a_task_that_was_lost(run):
    run(
        BY_HAND
        + """
import os
udfs.task_marks().begin()
gate(1)
os._exit(0)
"""
    )
    recorded = run.profile
    slow = next(row for row in recorded.slowest["work"] if row.condition == "row == 1")
    task = recorded.tasks.get(slow.task)
    assert task is None or task.is_open


def test_a_workflow_s_small_batches_have_their_rows_in_and_out(run):
    run(f"""
        from flowdap import Workflow

        def work(row):
            yield from row[:3]

        def is_odd(n):
            return n % 2

        if __name__ == "__main__":
            rows = (bytes([n % 2]) * 70_000 for n in range({COUNT}))
            Workflow().source(rows).flat_map(work).filter(is_odd).collect()
        """)
    assert [(e.rows_in, e.rows_out) for e in in_order(run)] == [(1, 3)] * COUNT
    assert run.total("is_odd", "rows_in") == 2 * run.total("is_odd", "rows_out") == 3 * COUNT
    assert went_the_quick_way(run)


def test_a_pause_is_in_none_of_them(run, debugger):
    run.launch(pool_job("pass"))
    debugger.break_at(run.job, "return", condition="n == 300")
    stop = debugger.start().stop()
    [node] = debugger.request("flowdap/graph")["nodes"]
    assert node["rowsIn"] == 300
    stop.evaluate("time.sleep(0.5)")
    assert stop.resume().finish() == 0
    tasks = in_order(run)
    assert [task.rows_in for task in tasks] == [1] * COUNT
    assert tasks[300].compute + tasks[300].transfer <= tasks[300].end - tasks[300].start - 0.5


@pytest.mark.usefixtures("run")
def test_nor_is_it_in_a_run_that_is_only_timed(debugger, script):
    debugger.launch(job := script(pool_job("pass")), timing="all")
    debugger.break_at(job, "return", condition="n in (300, 399)")
    began, stop = time.monotonic(), debugger.start().stop()
    stop.evaluate("time.sleep(0.5)")
    stop = stop.resume().stop()
    [node] = debugger.request("flowdap/graph")["nodes"]
    assert node["rowsIn"] == 399
    assert node["computeSeconds"] + node["transferSeconds"] <= time.monotonic() - began - 0.5


BY_HAND = f"""
import threading, time
from contextlib import nullcontext
from flowdap import udfs

def work(n):
    return n and time.sleep(0.03)

def run_task(n=0, seconds=0, meanwhile=nullcontext):
    udfs.task_marks().begin()
    gate(n)
    if seconds:
        with meanwhile():
            time.sleep(seconds)
    udfs.task_marks().end()

gate = udfs.gated(work, udfs.declare(work))
for _ in range({COUNT}):
    run_task()
"""


def test_a_wait_for_another_task_is_no_transfer(run):
    run(BY_HAND + "run_task(0, 0.005, udfs.idle)\nrun_task(0, 0.002)")
    *_, waited, worked = in_order(run)
    assert waited.compute + waited.transfer <= waited.end - waited.start - 0.005 + 2e-6
    assert worked.transfer >= 0.002


def test_a_udf_s_own_wait_is_its_compute(run):
    wait = "with udfs.idle(): n == 300 and time.sleep(0.0003)"
    run("from flowdap import udfs" + pool_job(wait))
    assert in_order(run)[300].compute >= 0.0003


def test_more_than_the_ledger_holds_may_pass_between_reports(run):
    run(BY_HAND + f"for _ in range({LEDGERS_FULL}): run_task()")
    assert [task.rows_in for task in in_order(run)] == [1] * (COUNT + LEDGERS_FULL)


def test_an_edit_reaches_them_as_they_pass(run, debugger):
    run.launch(
        BY_HAND
        + """
print("passing", flush=True)
count, marks, result = 0, udfs.task_marks(), 0
while result == 0:
    marks.begin()
    count, result = count + 1, gate(0)
    marks.end()
    time.sleep(0.0002)
print(count)
"""
    )
    debugger.start().wait_for_output("passing")
    run.job.edit("return n and", "return 1 or")
    debugger.command("%reload")
    assert debugger.finish() == 0
    count = int(debugger.output().split()[-1])
    assert [task.rows_in for task in in_order(run)] == [1] * (COUNT + count)


def test_they_go_on_when_the_coordinator_has_gone(run, debugger, tmp_path):
    run.launch(
        BY_HAND
        + f"""
import gates
gates.open("passing")
while udfs.debugger.is_connected:
    run_task()
for _ in range({LEDGERS_FULL}):
    run_task()
gates.open("done")
""",
        env={"PYTHONPATH": LIBRARY},
    )
    debugger.start()
    (gates := Gates(tmp_path)).wait("passing")
    debugger.process.kill()
    gates.wait("done")


def test_a_forked_child_does_not_end_its_parent_s(run):
    run(
        BY_HAND
        + """
import os
marks = udfs.task_marks()
marks.begin()
gate(0)
reader, writer = os.pipe()
if not os.fork():
    os.read(reader, 1)
    marks.end()
    os._exit(0)
marks.end()
os.write(writer, b".")
assert os.wait()[1] == 0
"""
    )
    assert [task.rows_in for task in in_order(run)] == [1] * (COUNT + 1)


def test_a_pause_between_two_takes_nothing_from_the_second(run, debugger):
    run.launch(
        BY_HAND
        + """
def wait():
    pass  # @elsewhere
(other := threading.Thread(target=wait)).start()
other.join()
run_task(1, 0.02)
"""
    )
    debugger.break_at(run.job, "elsewhere")
    stop = debugger.start().stop()
    stop.evaluate("time.sleep(0.1)")
    assert stop.resume().finish() == 0
    assert in_order(run)[-1].transfer >= 0.02


def test_a_signal_s_handler_does_not_stop_while_one_is_being_noted(run, debugger):
    run.launch(
        BY_HAND
        + """
import signal
met = []
def handle(*_):
    if udfs.debugger.lock._is_owned():
        met.append(1)  # @handler
signal.signal(signal.SIGALRM, handle)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
while len(met) < 20:
    run_task()
signal.setitimer(signal.ITIMER_REAL, 0)
"""
    )
    debugger.break_at(run.job, "handler")
    assert debugger.start().finish() == 0


def test_one_that_hangs_is_on_disk_with_all_before_it(run):
    run.launch(pool_job("n == 300 and threading.Event().wait()")).start()
    eventually((run.folder / profile.FILE).exists)
    eventually(lambda: len(run.tasks("work")) == 301)
    tasks = sorted(run.tasks("work"), key=lambda task: task.start)
    assert [(e.rows_in, e.is_open) for e in tasks] == [(1, False)] * 300 + [(0, True)]
    assert tasks[300].compute <= tasks[300].end - tasks[300].start + 2e-6


def test_dask_s_have_their_keys(run):
    require("dask")
    run(f"""
        import dask

        def work(n):
            return n

        calls = (dask.delayed(work)(n, dask_key_name=f"é{{n}}") for n in range({COUNT}))
        dask.compute(*calls, scheduler="threads", num_workers=2)
        """)
    tasks = run.tasks("work")
    assert sorted(e.location for e in tasks) == sorted(f"task é{n}" for n in range(COUNT))
    assert {task.rows_in for task in tasks} == {1}
    assert went_the_quick_way(run)


def test_long_keys_keep_their_ends_and_lose_no_task(run):
    require("dask")
    run(f"""
        import dask

        def work(n):
            return n

        keys = (f"{{n}}:{{'😀' * 5000}}:{{n}}" for n in range({5 * COUNT}))
        dask.compute(*(dask.delayed(work)(0, dask_key_name=key) for key in keys), scheduler="sync")
        """)
    locations = [task.location for task in run.tasks("work")]
    ends = [(first, last) for first, _, last in (each.split(":") for each in locations)]
    assert sorted(ends) == sorted((f"task {n}", str(n)) for n in range(5 * COUNT))
    assert max(map(len, locations)) <= MAX_NAME_CHARACTERS + len(" … ")
    assert went_the_quick_way(run)


def test_a_ledger_full_of_the_longest_names_fits_in_a_message():
    name = abridged("😀" * 5000, MAX_NAME_CHARACTERS)
    names = [(index, name) for index in range(BRIEFS_BYTES // BRIEF.size)]
    message = messages.Stints(1, b"", bytes(BRIEFS_BYTES), names)
    assert len(encode(message)) < MAX_FRAME_BYTES


def test_tasks_that_a_udf_runs_itself_are_part_of_its_own(run):
    require("dask")
    body = "import dask; n in (5, 300, 399) and dask.delayed(abs)(n).compute(scheduler='sync')"
    run(pool_job(body))
    assert [(task.rows_in, task.location) for task in in_order(run)] == [(1, "")] * COUNT


AT_RANDOM = """
import json, os, random, sys, threading
from contextlib import suppress
from flowdap import udfs
from flowdap.agent import spares

def first(n):
    return 1 // n if n != 2 else os.path.exists("absent")

def second(n):
    return first(n)

def hook(*_):
    return hook

def work(name, chance):
    if name == 0:
        sys.settrace(hook)
    traits = {"arguments": udfs.ROW_ALONE, "sweeps": True}
    gates = {f.__name__: udfs.gated(f, udfs.declare(f, **traits)) for f in (first, second)}
    for number in range(1500):
        key = f"{name} {number}"
        udfs.task_marks().begin(key.__str__)
        mixing = number // 250 % 3 / 4
        for _ in range(chance.choices([0, 1, 2], [1, 40, 1])[0]):
            udf = "second" if chance.random() < mixing else "first"
            rows = [1] * chance.randrange(3) + chance.choices([0, 1, 2], [1, 200, 1])
            with suppress(ZeroDivisionError):
                if chance.random() < 0.5:
                    udfs.sweep(gates[udf], [].append, rows)
                else:
                    [*map(gates[udf], rows)]
            done.append((udf, key, len(rows), rows.count(0)))
        udfs.task_marks().end()

spares._LIFE_SECONDS = 0.002
sys.setswitchinterval(1e-5)
done = []
threads = [threading.Thread(target=work, args=(n, random.Random(n))) for n in range(3)]
for thread in threads:
    thread.start()
while threads := [thread for thread in threads if thread.is_alive()]:
    udfs.debugger.flush()
    threads[0].join(0.001)
with open("done.json", "w") as file:
    json.dump(done, file)
"""


def test_whatever_threads_do_between_reports_each_task_has_its_own_counts(run, tmp_path):
    run(AT_RANDOM, onError="fail")
    expected, found = Counter(), Counter()
    for udf, key, rows, errors in json.loads((tmp_path / "done.json").read_text()):
        expected.update({(udf, key, "rows"): rows, (udf, key, "errors"): errors})
    for task in run.profile.tasks.values():
        assert not task.is_open
        found[task.udf, task.location, "rows"] += task.rows_in
        found[task.udf, task.location, "errors"] += task.errors
    assert found == expected
    assert went_the_quick_way(run, "first")
    assert went_the_quick_way(run, "second")
