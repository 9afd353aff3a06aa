"""`Bag.map` draws its results from a stream, in which many rows share one frame of the gate."""

import pytest


def test_rows_come_in_the_same_order_and_end_in_the_same_place(debugger, launch, undebugged):
    job = launch("""
        import traceback, dask, dask.bag

        dask.config.set(scheduler="sync")
        seen = []

        def head(items):
            seen.append(items)
            return items if items is None else next(iter(items)) + 1

        def twice(n):
            seen.append(n)
            return 10 // n

        def field(row):
            return row["n"]

        def show(bag):
            try:
                print(bag.compute(), seen)
            except ZeroDivisionError as error:
                print(seen, traceback.extract_tb(error.__traceback__)[-1].name)
            seen.clear()

        def bag(*rows):
            return dask.bag.from_sequence(rows, npartitions=1)

        show(bag(1, 2, 3, 4).map(twice).map(twice).sum())
        show(bag(1, 2, 20, 4).map(twice).map(twice).sum())
        show(bag(*range(1, 9)).map(twice).take(3, compute=False))
        show(bag(*[{"n": 1}, {"n": 2.5}, {"n": (3,)}] * 40).map(field).frequencies())
        for rows in ["", [1], [2]], [None, None, b"", [1]], [None, [1], [], [2], [3]]:
            show(bag(*rows).map(head))  # StopIteration ends it,
            show(bag(*rows).map(head).map(str).count())  # unless Dask draws from it again
            show(bag(*rows).map(head).map_partitions(list))

        def survivors(rows):
            while True:
                try:
                    yield next(rows)
                except ZeroDivisionError:
                    yield "bad"
                except StopIteration:
                    return

        show(bag(1, 2, 0, 5, 0, 1).map(twice).map_partitions(survivors))
    """)
    debugger.request("setExceptionBreakpoints", filters=[])
    assert debugger.start().finish() == 0
    assert debugger.output() == undebugged(job).stdout
    assert "[10, 5, 'bad', 2, 'bad', 10]" in debugger.output()


def test_stops_steps_and_mends_in_the_middle_of_a_stream(debugger, launch):
    job = launch("""
        import dask.bag

        def lift(n):
            return n + 100  # @lift

        def share(n):
            part = 1 // (n not in (130, 133, 136))  # @share
            return n * part  # @return

        rows = dask.bag.range(50, npartitions=1).map(lift).map(share)
        print([n for n, each in enumerate(rows.compute(scheduler="sync")) if each != n + 100])
        print("done")  # @done
    """)
    debugger.request("setExceptionBreakpoints", filters=["udf"])
    debugger.break_at(job, ("lift", {"condition": "row == 10"}), "done")
    stop = debugger.start().stop()
    assert (stop.names[0], stop["row"], stop.values("Row")["position"]) == ("lift", "10", "11")
    stop = stop.step()
    assert (stop.line, stop["row"]) == (job.line("share"), "110")
    stop = stop.step("stepOut")
    assert (stop.line, stop["row"]) == (job.line("lift"), "11")
    assert stop.resume().stop()["row"] == "130"
    debugger.command("%return 130")
    assert debugger.stop()["row"] == "133"
    debugger.command("%skip")
    assert debugger.stop()["row"] == "136"
    job.edit("1 //", "1 **")
    debugger.command("%retry")
    stop = debugger.stop()
    nodes = debugger.request("flowdap/graph")["nodes"]
    counts = {each["name"]: (each["rowsIn"], each["rowsOut"]) for each in nodes if each["udf"]}
    assert counts == {"lift": (50, 50), "share": (50, 49)}
    assert (stop.resume().finish(), debugger.output()) == (0, "[33]\ndone\n")


def test_keeps_no_row_alive_and_lets_lazy_partitions_travel(debugger, launch, undebugged):
    job = launch("""
        import functools, weakref, dask.bag

        def make(n):
            print("make", n)
            weakref.finalize(lease := {n}, print, "free", n)
            return {"n": n, "lease": lease}

        def field(row):
            return row["n"]

        def show(n):
            print("show", n)

        def lift(n):
            return n + 1

        def spell(rows):
            return map(str, rows)

        def each(rows):
            yield from rows

        def head(rows):
            first = next(rows)
            rows.close()
            return [first, *rows]

        if __name__ == "__main__":
            rows = dask.bag.range(8, npartitions=2)
            rows.map(make).map(field).map(show).compute(scheduler="sync")
            dask.config.set({"multiprocessing.context": "fork", "num_workers": 1})
            for lazy in functools.partial(map, str), spell:
                print(rows.map(lift).map_partitions(lazy).compute(), flush=True)
            print(rows.map_partitions(each).map_partitions(head).compute(scheduler="sync"))
    """)
    assert debugger.start().finish() == 0
    assert debugger.output() == undebugged(job).stdout
    assert "make 2\nfree 2\nshow 2\n" in debugger.output()


@pytest.mark.parametrize("timing", ["off", "all"])
def test_keeps_no_row_alive_that_a_report_has_seen(debugger, script, timing):
    job = script("""
        import threading, time, weakref, dask.bag

        lock = threading.Lock()

        def take(n):
            assert lock.acquire(timeout=10)
            weakref.finalize(lease := {n}, lock.release)
            return {"n": n, "lease": lease}

        def use(row):
            # Longer than from one report to the next. The first may end the stream by itself.
            time.sleep(0.6 * (row["n"] in (20, 30)))
            return row["n"]

        print(dask.bag.range(40, npartitions=1).map(take).map(use).sum().compute(scheduler="sync"))
    """)
    debugger.launch(job, timing=timing).request("setExceptionBreakpoints", filters=[])
    assert (debugger.start().finish(), debugger.output("stdout")) == (0, "780\n")


@pytest.mark.parametrize("keys", [{}, {"record": "run"}], ids=["plain", "recorded"])
def test_what_a_generator_has_yielded_is_not_kept_alive(debugger, script, undebugged, keys):
    job = script("""
        import weakref, dask.bag

        def make(n):
            print("make", n)
            weakref.finalize(lease := {n}, print, "free", n)
            return lease

        def each(rows):
            for n in rows:
                yield make(n)

        dask.bag.range(3, npartitions=1).map_partitions(each).map(len).compute(scheduler="sync")
    """)
    assert debugger.launch(job, **keys).start().finish() == 0
    assert debugger.output("stdout") == undebugged(job).stdout
    assert "free 0\nmake 1\n" in debugger.output("stdout")


def test_stops_for_an_error_of_its_own_after_one_from_upstream(debugger, launch):
    launch("""
        import contextlib, dask.bag

        def invert(n):
            return 1 // n

        def part(rows):
            with contextlib.suppress(ZeroDivisionError):
                next(rows)
            raise ValueError

        dask.bag.range(3, npartitions=1).map(invert).map_partitions(part).compute(scheduler="sync")
    """)
    debugger.request("setExceptionBreakpoints", filters=["udf"])
    stop = debugger.start().stop()
    assert stop.names[0] == "invert"
    assert stop.resume().stop().names[0] == "part"
