import pytest


def udf_rows(debugger):
    debugger.command("%workers")  # brings the counts up to date
    return {each["name"]: each["rows"] for each in debugger.request("flowdap/progress")["udfs"]}


NAMES = """
    from concurrent.futures import ThreadPoolExecutor
    from functools import partial

    def parse(n, base=0):
        return n  # @early

    first = parse

    def parse(n):
        return n  # @late

    class Tagger:
        def __call__(self, n):
            return n

        def tag(self, n):
            return n

    anonymous = lambda n: n  # @lambda

    with ThreadPoolExecutor(1) as pool:
        for udf in first, parse, partial(first, base=1), Tagger(), Tagger().tag, anonymous:
            pool.submit(udf, 1).result()
        pass  # @end
"""


def test_how_udfs_are_named(debugger, launch):
    job = launch(NAMES)
    debugger.break_at(job, "end")
    debugger.start().stop()

    anonymous = f"lambda_{job.line('lambda')}"
    assert udf_rows(debugger) == {"parse": 2, "parse_2": 1, "Tagger": 1, "tag": 1, anonymous: 1}


@pytest.mark.parametrize(
    ("name", "markers"), [("parse", ["early", "late", "early"]), ("parse_2", ["late"])]
)
def test_a_bare_name_matches_its_namesakes(debugger, launch, name, markers):
    job = launch(NAMES)
    debugger.break_in(name)

    assert [stop.line for stop in debugger.start().each_stop()] == list(map(job.line, markers))


def test_pools_inside_libraries_and_udfs_are_left_alone(debugger, script):
    library = script(
        """
        from concurrent.futures import ThreadPoolExecutor

        def in_background(function):
            return ThreadPoolExecutor().submit(function, 1).result()
        """,
        "site-packages/library.py",
    )
    job = script("""
        from concurrent.futures import ThreadPoolExecutor
        import library

        def inner(n):
            return n

        def outer(n):
            return ThreadPoolExecutor().submit(inner, n).result()

        library.in_background(inner)
        with ThreadPoolExecutor() as pool:
            pool.submit(outer, 1).result()
            pool.submit(library.in_background, inner).result()
            pass  # @end
    """)
    debugger.launch(job, env={"PYTHONPATH": str(library.path.parent)}).break_at(job, "end")
    debugger.start().stop()

    assert udf_rows(debugger) == {"outer": 1}


def test_every_way_to_submit_makes_a_udf(debugger, launch):
    job = launch("""
        from multiprocessing import Pool

        def work(a, b=0):
            return a + b  # @work

        if __name__ == "__main__":
            with Pool(1) as pool:
                pool.map(func=work, iterable=[1])
                pool.map_async(work, [2]).get()
                list(pool.imap(work, [3]))
                list(pool.imap_unordered(work, [4]))
                pool.apply(work, (5,))
                pool.apply_async(work, (6,), {"b": 1}).get()
                pool.starmap(work, [(7, 1)])
                pool.starmap_async(work, [(8, 1)]).get()
    """)
    debugger.break_at(job, "work")

    rows = [stop["row if b == 0 else row.a"] for stop in debugger.start().each_stop()]

    assert rows == list("12345678")
