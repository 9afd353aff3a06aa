"""Retry, return and skip."""

import pytest

from tests.agent.pools import FAILS_TOGETHER, on_threads, other_worker, printed, wait_for_turns
from tests.support.dap import Refused


def test_eight_failures_take_one_fix_and_one_retry(debugger, launch):
    job = launch("""
        import gates, multiprocessing
        def work(n):
            return gates.meet(parties=8) or n + offset

        with multiprocessing.get_context("fork").Pool(8) as pool:
            print(pool.map(work, range(16), chunksize=1))
    """)
    debugger.start().stop()
    wait_for_turns(debugger, 7)
    job.edit("n + offset", "n + 1")

    assert "7 waiting failures" in debugger.command("%retry")
    assert printed(debugger) == str(list(range(1, 17)))


@pytest.mark.parametrize("restarts", [False, True])
def test_repairing_another_thread_keeps_the_failure_in_view(debugger, launch, restarts):
    launch(on_threads(FAILS_TOGETHER.format(2), [1, 1], workers=2))
    first = debugger.start().stop()
    wait_for_turns(debugger, 1)
    other = other_worker(first)
    if restarts:
        other["import __main__; __main__.offset = 6"]
        debugger.request("restartFrame", frameId=other.frames[0]["id"])
        debugger.stop().resume()
    else:
        other["%return 7"]

    assert debugger.stop().thread == first.thread
    debugger.command("%return 7")
    assert printed(debugger) == "[7, 7]"


CHANGES_ITS_INPUT = """
    def work(item):
        item["tags"].append("seen")
        item["inner"]["count"] += 1
        return len(item["tags"]), item["inner"]["count"] // item["inner"]["by"]
"""


@pytest.mark.parametrize("where", ["console", "Row", "Locals"])
def test_a_retry_gets_the_input_as_it_arrived_with_repairs(debugger, launch, where):
    rows = [{"tags": [], "inner": {"count": 9, "by": 0}}]
    launch(on_threads(CHANGES_ITS_INPUT, rows, then="print(rows)"))
    stop = debugger.start().stop()
    assert "seen" not in stop.values("Row")["row"]
    if where == "console":
        stop["item['inner']['by'] = 2"]
    else:
        reference = stop.scopes()[where]
        for name in "row" if where == "Row" else "item", "'inner'":
            reference = debugger.variables(reference)[name]["variablesReference"]
        debugger.request("setVariable", variablesReference=reference, name="'by'", value="2")

    assert "not undone" in debugger.command("%retry")
    assert printed(debugger).splitlines() == [
        "[(1, 5)]",
        str([{"tags": ["seen"], "inner": {"count": 10, "by": 2}}]),
    ]


def test_each_of_several_retries_starts_afresh(debugger, launch):
    launch(on_threads(CHANGES_ITS_INPUT, [{"tags": [], "inner": {"count": 9, "by": 0}}]))
    debugger.start().stop()
    debugger.command("%retry")
    debugger.stop()["row['inner']['by'] = 2"]
    debugger.command("%retry")

    assert printed(debugger) == "[(1, 5)]"


def test_a_drawn_iterator_is_refused_and_the_stop_remains(debugger, launch):
    launch(on_threads("def work(items):\n    return 1 // next(items)\n", "[iter([0, 1])]"))
    stop = debugger.start().stop()

    with pytest.raises(Refused, match="drawn from"):
        debugger.command("%retry")
    with pytest.raises(Refused, match="drawn from"):
        debugger.request("restartFrame", frameId=stop.frames[0]["id"])
    assert debugger.stop().thread == stop.thread
    debugger.command("%return next(items)")
    assert printed(debugger) == "[1]"


LOCKS = """
    import contextlib, threading
    lock = threading.Lock()

    class Guard:
        def __enter__(self):
            lock.acquire()
            return self  # @entered
        def __exit__(self, *_):
            lock.release()  # @exit

    def release():
        lock.release()  # @helper

    def work(n):
        assert not lock.locked()
        with lock:  # @with
            n += 1  # @body
        with (
            contextlib.nullcontext(),
            Guard(),  # @item
        ):
            n += 1
        lock.acquire()
        try:  # @try
            n += 1  # @tried
        finally:
            n += 1  # @finally
            release()
        lock.acquire()
        try:  # @outer
            try:  # @inner
                int("x")
            except ValueError:  # @except
                n += 1  # @handler
            else:
                n -= 1
        finally:
            if n:  # @branch
                lock.release()
        return n
"""
MARKERS = [
    "with",
    "body",
    "item",
    "entered",
    "exit",
    "try",
    "tried",
    "finally",
    "helper",
    "outer",
    "inner",
    "except",
    "handler",
    "branch",
]


def test_an_abandoned_call_leaks_no_lock(debugger, launch):
    job = launch(on_threads(LOCKS, range(len(MARKERS))))
    debugger.break_at(
        job, *((each, {"condition": f"row == {n}"}) for n, each in enumerate(MARKERS))
    )
    debugger.start()

    for marker in MARKERS:
        stop = debugger.stop()
        assert (stop.reason, stop.line) == ("breakpoint", job.line(marker))
        stop["row = 100"]
        debugger.command("%retry")
    assert printed(debugger) == str([105] * len(MARKERS))


def test_a_retry_from_the_way_out_of_a_with(debugger, launch):
    job = launch(on_threads(LOCKS, [0]))
    debugger.break_at(job, "body", condition="row == 0")
    stop = debugger.start().stop().step()
    assert stop.line == job.line("with")
    stop["row = 100"]
    debugger.command("%retry")

    assert printed(debugger) == "[105]"


def test_handlers_run_but_cannot_cancel(debugger, launch):
    source = """
        def work(n):
            try:
                try:
                    return n  # @here
                except:
                    print("except")
                    raise ValueError
            finally:
                print("finally")
                if n == 0:
                    return "swallowed"
    """
    job = launch(on_threads(source, [0]))
    debugger.break_at(job, "here")
    debugger.start().stop()
    debugger.command("%return 5")

    assert debugger.finish() == 0
    assert debugger.output().split() == ["except", "finally", "[5]"]


ASYNC = """
    import asyncio
    from flowdap import udfs

    async def work(n):
        async with lock:  # @first
            try:
                await asyncio.sleep(0)
                return 6 // n  # @divide
            finally:
                await asyncio.sleep(0)

    async def main():
        call = udfs.gated(work, udfs.declare(work))
        async def later(n):
            for _ in range(n):
                await asyncio.sleep(0)
            return await call(n)
        print(await asyncio.gather(*map(later, range(4))))

    lock = asyncio.Lock()
    asyncio.run(main())
"""


@pytest.mark.parametrize("reason", ["exception", "breakpoint"])
@pytest.mark.parametrize("restarts", [False, True])
def test_an_async_call_is_retried(debugger, launch, reason, restarts):
    job = launch(ASYNC)
    if reason == "breakpoint":
        debugger.break_at(job, "divide", condition="n == 0")
    stop = debugger.start().stop()
    assert stop.reason == reason
    stop["row = -1"]
    if restarts:
        debugger.request("restartFrame", frameId=stop.frames[0]["id"])
        stop = debugger.stop()
        assert (stop.reason, stop.line, stop["n"]) == ("restart", job.line("first"), "-1")
        stop.resume()
    else:
        debugger.command("%retry")

    assert printed(debugger) == "[-6, 6, 3, 2]"


def test_a_call_in_library_code_ends_when_that_returns(debugger, launch, gates):
    source = """
        import gates
        def work(n):
            return gates.open("in") or gates.wait("out") or n
    """
    launch(on_threads(source, [1]))
    debugger.start()
    gates.wait("in")
    debugger.wait_until(lambda: len(debugger.events("thread")) == 2)
    debugger.request("pause", threadId=max(debugger.threads()))
    debugger.stop()["row = 2"]
    debugger.command("%retry")
    gates.open("out")

    assert printed(debugger) == "[2]"


@pytest.mark.parametrize(
    ("command", "result"), [("%retry", 20), ("%return 7", 7), ("%skip", None), ("restart", 20)]
)
def test_a_call_that_waits_at_the_gate(debugger, launch, gates, command, result):
    job = launch("""
        import gates
        from concurrent.futures import ThreadPoolExecutor
        def work(n):
            return n  # @return

        with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as two:
            two.submit(eval, "gates.wait('go')", globals())
            late = two.submit(work, 2)
            print([one.submit(work, 1).result(), late.result()])
    """)
    debugger.break_at(job, "return", condition="n == 1")
    stop = debugger.start().stop()
    gates.open("go")
    debugger.wait_until(lambda: len(debugger.events("thread")) == 3)
    waiting = other_worker(stop)
    assert waiting.names == ["work (before its next row)"]
    waiting["row = 20"]
    if command == "restart":
        debugger.request("restartFrame", frameId=waiting.frames[0]["id"])
        stop = debugger.stop()
        assert (stop.reason, stop["n"]) == ("restart", "20")
        stop.resume()
    else:
        waiting[command]

    assert printed(debugger) == str([1, result])


def test_a_retry_after_stepping_out_of_an_acquisition_leaks_no_lock(debugger, launch):
    source = """
        import threading
        lock = threading.Lock()
        def take():
            assert lock.acquire(blocking=False)  # @take
        def work(n):
            take()
            try:
                return n
            finally:
                lock.release()
    """
    job = launch(on_threads(source, [0]))
    debugger.break_at(job, "take", condition="row == 0")
    debugger.start().stop().step("stepOut")["row = 1"]
    debugger.command("%retry")

    assert printed(debugger) == "[1]"


def test_leaving_a_loop_that_swallows_everything_leaks_no_lock(debugger, launch):
    source = """
        import threading
        lock = threading.Lock()
        def work(n):
            assert lock.acquire(blocking=False)
            try:
                while True:
                    try:
                        return n  # @here
                    except:
                        pass
            finally:
                lock.release()
    """
    job = launch(on_threads(source, [0]))
    debugger.break_at(job, "here", condition="n == 0")
    debugger.start().stop()["row = 1"]
    debugger.command("%retry")

    assert printed(debugger) == "[1]"


SHARES_A_LIST = """
    import threading
    from concurrent.futures import ThreadPoolExecutor
    begun, others_done = threading.Event(), threading.Event()
    def work(row, out):
        row["tries"] += 1
        out["all"].append("begun")
        begun.set(), others_done.wait()
        out["all"].append((int(row["n"]), row["tries"]))
    def other(n, results):
        results.append(n)

    results = []
    with ThreadPoolExecutor(2) as pool:
        pool.submit(work, {"n": "x", "tries": 0}, {"all": results})
        begun.wait()
        for n in 1, 2:
            pool.submit(other, n, results).result()
        others_done.set()
    print(results)
"""


@pytest.mark.parametrize(("command", "rest"), [("%retry", ["begun", (3, 1)]), ("%skip", [])])
def test_the_work_of_other_threads_is_not_undone(debugger, launch, command, rest):
    launch(SHARES_A_LIST)
    debugger.start().stop()["row['n'] = 3"]
    debugger.command(command)

    assert printed(debugger) == str(["begun", 1, 2, *rest])
    assert ("shared state" in debugger.output("console")) == (command == "%retry")


def test_what_the_driver_changed_meanwhile_is_not_undone(debugger, launch):
    job = launch("""
        import threading
        from concurrent.futures import ThreadPoolExecutor
        begun, changed = threading.Event(), threading.Event()
        def work(n, out):
            begun.set(), changed.wait()
            out.append(int(n))

        with ThreadPoolExecutor(1) as pool:
            pool.submit(work, "x", out := [])
            begun.wait(), out.append("driver"), changed.set()
        print(out)
    """)
    debugger.start().stop()
    job.edit("int(n)", "n")
    debugger.command("%retry")

    assert printed(debugger) == "['driver', 'x']"


LARGE_TOTAL = """
    from flowdap import Workflow
    def add(total, text):
        {}
        total.add(int(text))  # @add
        return total

    rows = Workflow("sets").source([*map(str, range(300)), "x"])
    if __name__ == "__main__":
        print(len(rows.reduce_by(lambda _: 0, add, set()).collect()[0][1]))
"""


@pytest.mark.parametrize("at_breakpoint", [False, True])
@pytest.mark.parametrize(("command", "size"), [("%retry", 301), ("%skip", 300)])
def test_a_large_total_that_is_untouched(debugger, launch, at_breakpoint, command, size):
    job = launch(LARGE_TOTAL.format("pass"))
    if at_breakpoint:
        debugger.break_at(job, "add", condition="text == 'x'")
    debugger.start().stop()["row = row[0], '-1'"]
    debugger.command(command)

    assert printed(debugger) == str(size)


@pytest.mark.parametrize(("command", "size"), [("%retry", 603), ("%skip", 601)])
def test_a_large_total_that_has_changed_takes_anyway(debugger, launch, command, size):
    launch(LARGE_TOTAL.format("total.add(text)"))
    debugger.start().stop()["row = row[0], '-1'"]
    with pytest.raises(Refused, match=f"too big to save. {command} anyway"):
        debugger.command(command)
    debugger.command(f"{command} anyway")

    assert printed(debugger) == str(size)


def test_a_refused_retry_applies_no_edit(debugger, launch):
    job = launch("""
        def answer():
            return 1
        print(answer())  # @print
    """)
    debugger.break_at(job, "print")
    stop = debugger.start().stop()
    job.edit("return 1", "return 2")
    with pytest.raises(Refused, match="not under a UDF"):
        debugger.command("%retry")

    assert stop["answer()"] == "1"


def test_a_frame_from_before_the_call_began_does_not_spoil_its_retry(debugger, launch, gates):
    job = launch("""
        import gates
        from concurrent.futures import ThreadPoolExecutor
        def work(row):
            row["n"] += 1
            gates.open("changed") or gates.wait("out")
            return row["n"]

        with ThreadPoolExecutor(1) as pool:
            pool.submit(eval, "gates.wait('go')", globals())
            late = pool.submit(work, {"n": 0})
            print([late.result()])  # @print
    """)
    debugger.break_at(job, "print")
    stop = debugger.start().stop()
    gates.open("go")
    debugger.wait_until(lambda: len(debugger.events("thread")) == 2)
    at_gate = stop.on_thread(max(debugger.threads()))
    assert at_gate.names == ["work (before its next row)"]
    stop["gates.wait('changed')"]  # a slow evaluation in the driver lets the worker run
    at_gate["row"]
    frame = stop.on_thread(at_gate.thread).frames[0]["id"]
    debugger.request("evaluate", expression="%retry", context="repl", frameId=frame)
    gates.open("out")

    assert printed(debugger) == "[1]"
