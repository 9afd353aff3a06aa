"""Every API on every scheduler: the same as undebugged, with each real row counted once."""

import networkx
import pytest

EVERY_API = """
    import functools, re, sys, warnings
    import dask, dask.bag, dask.dataframe, pandas

    def double(n): return n * 2
    def plus(n, amount): return n + amount
    def product(a, b): return a * b
    def is_even(n): return n % 2 == 0
    def is_odd(n): return n % 2
    def listed(rows): return [n + 1 for n in rows]
    def drawn(rows):
        for n in rows:
            yield from (n, n)
    def add(total, n): return total + n
    def parity(n): return n % 2
    def add_by(total, n): return total + n
    def running(total, n): return total + n
    def third(n): return n % 3
    def largest(rows): return max(rows)
    def widen(frame, partition_info=None):
        return frame.assign(part=partition_info["number"] if partition_info else -1)
    def rolled(frame): return frame.rolling(2).sum()
    def total(row): return row.a + row.b
    def shift(n, amount): return n + amount
    def negate(n): return -n
    def cell(n): return n + 1
    def head(group): return group.head(1)
    def later(a, b=0): return a + b
    def submitted(n): return n + 1
    def mapped(a, b): return a - b

    class Scale:
        def __init__(self, factor):
            self.factor = factor

        def __call__(self, n):
            return n * self.factor  # @method

    def collections():
        bag = dask.bag.from_sequence(range(6), npartitions=2)
        yield bag.map(double).map_partitions(drawn).map(abs)
        yield bag.map(functools.partial(plus, amount=3))
        yield bag.map(Scale(10))
        yield bag.map(str).map(len)
        yield dask.bag.zip(bag, bag).starmap(product)
        yield bag.filter(is_even)
        yield bag.remove(is_odd)
        yield bag.map_partitions(listed)
        yield bag.fold(add, initial=0)
        yield bag.foldby(parity, add_by)
        yield bag.accumulate(running)
        yield bag.distinct(key=third)
        yield bag.reduction(largest, max)
        table = pandas.DataFrame({"a": range(6), "b": [0, 1, 2] * 2})
        frame = dask.dataframe.from_pandas(table, npartitions=2)
        yield frame.map_partitions(widen)
        yield frame.map_overlap(rolled, 1, 0)
        yield frame[frame.a > 2].apply(total, axis=1)  # the first partition is empty
        yield frame.a.apply(shift, args=(1,), meta=("a", "int64"))
        yield frame.a.map(negate)
        yield frame.map(cell)
        yield frame.groupby("b").apply(head, shuffle_method="tasks")
        first = dask.delayed(later, pure=True)(1)
        yield dask.delayed(later, pure=True)(first, b=first)

    def show_all(**options):
        for each in collections():
            if "Scale" not in (keys := str(each.__dask_keys__())):  # which differ in every run
                print(keys)
            if hasattr(type(each), "expr"):
                print(re.sub("0x[0-9a-f]+", "", each.optimize().expr.tree_repr()))
            result = each.compute(**options)
            print(result.sort_index() if hasattr(result, "sort_index") else result)

    if __name__ == "__main__":
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)
        warnings.showwarning = lambda text, kind, file, line, *_: print(kind, file, line, text)
        if sys.argv[1] == "distributed":
            from cluster import Client, start_cluster
            with start_cluster() as cluster, Client(cluster) as client:
                show_all()
                one = client.submit(submitted, 1)
                futures = [one, *client.map(mapped, [one, 6], [1, 2])]
                # The key of a task that takes a future differs in every run.
                print(one.key, futures[2].key, client.gather(futures))
        elif sys.argv[1] == "processes":
            import concurrent.futures, multiprocessing
            context = multiprocessing.get_context("spawn")
            with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
                show_all(scheduler="processes", pool=pool)
        else:
            show_all(scheduler="threads")
        print("done")  # @done
"""

# Calls, rows in and rows out.
COUNTS = {
    **dict.fromkeys(("double", "plus", "Scale", "product", "parity"), (6, 6, 6)),
    **dict.fromkeys(("shift", "negate"), (6, 6, 6)),
    **dict.fromkeys(("is_even", "is_odd"), (6, 6, 3)),
    **dict.fromkeys(("listed", "widen"), (2, 6, 6)),
    "drawn": (2, 6, 12),
    "add": (7, 7, 7),
    "add_by": (4, 4, 4),
    "running": (5, 5, 5),
    "third": (12, 12, 12),
    "largest": (2, 6, 2),
    "rolled": (2, 7, 7),
    "total": (3, 3, 3),
    "cell": (12, 12, 12),
    "head": (3, 6, 3),
    "later": (2, 2, 2),
}
FUTURES = {"submitted": (1, 1, 1), "mapped": (2, 2, 2)}


@pytest.mark.parametrize("scheduler", ["threads", "processes", "distributed"])
def test_keys_plans_warnings_and_results_are_as_undebugged(debugger, launch, undebugged, scheduler):
    job = launch(EVERY_API, args=[scheduler])
    debugger.break_at(job, "done", ("method", {"condition": "row == 4"}))
    stop = debugger.start().stop()
    assert (stop.line, stop.values("Row")["partition"]) == (job.line("method"), "1")

    stop = stop.resume().stop()
    assert stop.line == job.line("done")
    graph = debugger.request("flowdap/graph")
    udfs = [each for each in graph["nodes"] if each["udf"]]
    counts = {each["name"]: (each["calls"], each["rowsIn"], each["rowsOut"]) for each in udfs}
    assert counts == COUNTS | (FUTURES if scheduler == "distributed" else {})
    names = {each["id"]: each["name"] for each in graph["nodes"]}
    edges = {(names[each["from"]], names[each["to"]]) for each in graph["edges"]}
    assert edges >= {("double", "drawn"), ("Filter", "total"), ("parity", "add_by")}
    assert {target for _, target in edges} >= counts.keys() - {"submitted"}

    assert stop.resume().finish() == 0
    assert debugger.output() == undebugged(job, scheduler).stdout
    assert "Died" not in debugger.output("console")


def test_made_up_rows_never_stop_or_log(debugger, launch):
    job = launch("""
        import dask.dataframe, pandas

        def check(value):
            return value  # @check

        def by_row(row): return check(row.a) * 0
        def by_value(n): return check(n) * 0
        def by_partition(frame): return frame * check(frame.a.sum())
        def by_group(group): return group * check(group.a.sum())

        table = pandas.DataFrame({"a": [10, 20], "b": 0})
        frame = dask.dataframe.from_pandas(table, npartitions=2)
        some = frame[frame.a > 10]  # pandas makes up a row for the empty partition
        steps = (
            some.apply(by_row, axis=1),
            frame.a.map(by_value),
            frame.map_partitions(by_partition),
            frame.groupby("b").apply(by_group),
        )
        frame.groupby("b").transform(by_value)  # has no gate, and is never computed
        for each in steps:
            each.compute(scheduler="sync")
    """)
    debugger.break_at(job, "check")
    debugger.break_in("by_row")
    seen = [
        stop["int(value)"] if stop.names[0] == "check" else stop.names[0]
        for stop in debugger.start().each_stop()
    ]

    assert sorted(seen) == ["10", "10", "20", "20", "20", "30", "by_row"]
    assert debugger.exit_code == 0


def test_a_failure_has_the_traceback_that_it_has_undebugged(debugger, launch, undebugged):
    job = launch("""
        import dask, dask.dataframe, pandas, traceback

        def fail(n):
            raise ValueError("no")

        column = dask.dataframe.from_pandas(pandas.Series([1]), npartitions=1)
        for attempt in (
            lambda: dask.delayed(fail)(1).compute(),
            lambda: column.apply(fail, meta=(None, "int64")).compute(),
            lambda: column.apply(fail),
        ):
            try:
                attempt()
            except ValueError:
                print(traceback.format_exc())
    """)
    assert [stop.names for stop in debugger.start().each_stop()] == [["fail"]] * 2
    assert debugger.output() == undebugged(job).stdout


def test_what_a_skip_leaves(debugger, launch):
    launch("""
        import dask.bag, dask.dataframe, pandas

        def keep(n): return 6 // n
        def drop(n): return not 6 // n
        def add(total, n): return total + 6 // n
        def invert(frame): return frame.map(lambda n: 6 // n)

        bag = dask.bag.from_sequence([1, 0, 2], npartitions=1)
        frame = dask.dataframe.from_pandas(pandas.DataFrame({"a": [1, 2, 0, 3]}), npartitions=2)
        for each in bag.filter(keep), bag.remove(drop), bag.fold(add, initial=0):
            print(each.compute(scheduler="sync"))
        print(frame.map_partitions(invert, meta={"a": "int64"}).compute().a.tolist())
    """)
    debugger.start()
    for _ in range(3):
        debugger.stop()
        debugger.command("%skip")
    debugger.stop()
    assert "2" in debugger.command("%skip batch")
    assert debugger.finish() == 0
    assert debugger.output().splitlines() == ["[1, 2]", "[1, 2]", "9", "[6, 3]"]


def test_a_saved_graph_loads_without_flowdap(debugger, launch, script, undebugged, tmp_path):
    launch(f"""
        import cloudpickle, dask, dask.bag

        def double(n):
            return n * 2

        graphs = dask.bag.from_sequence([1, 2]).map(double), dask.delayed(double)(4)
        with open({str(tmp_path / "saved")!r}, "wb") as file:
            cloudpickle.dump(graphs, file)
    """)
    debugger.break_in("double")
    assert debugger.start().finish() == 0

    assert b"flowdap." not in (tmp_path / "saved").read_bytes()
    loader = script(
        "import dask, pickle, sys\n"
        "print(dask.compute(*pickle.load(open(sys.argv[1], 'rb')), scheduler='sync'))",
        "loader.py",
    )
    assert undebugged(loader, tmp_path / "saved").stdout == "([2, 4], 8)\n"


def test_a_large_graph_is_a_small_plan(debugger, launch):
    launch("""
        import dask

        def load(n): return n
        def clean(n): return n
        def merge(parts): return sum(parts)

        parts = [dask.delayed(clean)(dask.delayed(load)(n) + 1) for n in range(300)]
        dask.delayed(merge)(parts).compute(scheduler="sync")
    """)
    debugger.break_in("load")
    debugger.start().stop()

    graph = debugger.request("flowdap/graph")
    assert [each["name"] for each in graph["nodes"]] == ["load", "add", "clean", "merge"]
    assert len(graph["edges"]) == 3


@pytest.mark.parametrize("scheduler", ["threads", "distributed"])
def test_the_graph_goes_on_through_persist(debugger, launch, scheduler):
    job = launch(f"""
        import contextlib, dask, dask.bag, dask.dataframe, distributed
        from cluster import start_cluster

        def first(n): return n
        def second(n): return n
        def apart(n): return n
        def early(frame): return frame
        def middle(frame): return frame
        def late(frame): return frame

        with contextlib.ExitStack() as stack:
            if {scheduler == "distributed"}:
                cluster = stack.enter_context(start_cluster(n_workers=1, processes=False))
                persist = stack.enter_context(distributed.Client(cluster)).persist
            else:
                dask.config.set(scheduler="threads")
                persist = lambda collection: collection.persist()
            numbers = dask.bag.from_sequence([1, 2])
            bags = persist(numbers.map(first)).map(second), persist(numbers).map(apart)
            frame = dask.dataframe.from_dict({{"a": [1, 2]}}, 2).map_partitions(early)
            frame = persist(frame.map_partitions(middle) + 1).map_partitions(late)
            results = *dask.compute(*bags), [*frame.compute().a]
        print(*results)  # @after
    """)
    debugger.break_at(job, "after")
    stop = debugger.start().stop()

    edges = debugger.request("flowdap/graph")["edges"]
    graph = networkx.DiGraph((each["from"], each["to"]) for each in edges)
    upstream = {
        udf: {each for each in networkx.ancestors(graph, udf) if not each.startswith("#")}
        for udf in ("second", "apart", "late")
    }
    assert upstream == {"second": {"first"}, "apart": set(), "late": {"early", "middle"}}
    assert stop.resume().finish() == 0
    assert debugger.output() == "[1, 2] [1, 2] [2, 3]\n"
