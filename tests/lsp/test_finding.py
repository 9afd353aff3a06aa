"""In each source, `# = NAME...` marks the lines that get a lens, and no other line does."""

import re

import pytest

from tests.lsp.editor import View

SOURCES = {
    "pools": """
        import asyncio, functools, math, multiprocessing as mp
        from concurrent import futures
        from multiprocessing.pool import ThreadPool

        def parse(row): ...  # = parse
        def scale(factor, row): ...  # = scale
        def fetch(url): ...  # = fetch
        def passed_on(row): ...  # = passed_on
        def blocking(): ...  # = blocking
        def inner(row): ...
        def outer(rows):  # = outer
            return ThreadPool().map(inner, rows)
        def on_done(result): ...
        def use(pool):
            pool.imap(passed_on, [])
        class Job:
            def __init__(self):
                self.pool = futures.ProcessPoolExecutor()
            def work(self, row): ...  # = work
            def run(self):
                self.pool.submit(self.work, 1)
        async def main():
            await asyncio.get_running_loop().run_in_executor(None, blocking)
        with mp.get_context("spawn").Pool(2) as pool, futures.ThreadPoolExecutor() as threads:
            pool.map(parse, [])
            pool.map_async(func=parse, iterable=[], callback=on_done)
            pool.starmap(functools.partial(scale, 2), [])
            pool.map(math.sqrt, []), pool.map(str, []), pool.map(outer, [])
            [threads.submit(fetch, url) for url in ()]
            threads.map(lambda row: row, [])  # = lambda_30
            use(pool)
    """,
    "workflow": """
        from flowdap import Workflow
        NAME = "geo"
        def read(): ...
        class Tagger:  # = geo
            def __call__(self, row): ...
        def clean(row): ...  # = clean clean_2
        def by_id(row): ...  # = by_id
        def add(total, row): ...  # = sums
        rows = Workflow().source(read).map(Tagger(), name=NAME, workers=2)
        rows = rows.map(clean).filter(clean)
        rows.reduce_by(by_id, add, 0, name="sums")
        rows.join(rows, lambda left: 1, lambda right: 2)  # = lambda_12 lambda_12_2
        rows.collect().map(read)
    """,
    "spark": """
        from pyspark.sql import SparkSession, functions as F
        from pyspark.sql.functions import *

        @udf
        def bare(x): ...  # = bare
        @F.pandas_udf("long")
        def batch(x): ...  # = batch
        @udtf(returnType="a: int")
        class Split:  # = Split
            def eval(self, x): ...
        def called(x): ...  # = called
        def for_sql(x): ...  # = in_sql
        def frames(batches): ...  # = frames
        def group(frame): ...  # = group
        def micro(frame, number): ...  # = micro
        def on_rdd(x): ...  # = on_rdd
        def words(x): ...  # = words
        def local(x): ...
        def session():
            return SparkSession.builder.appName("x").getOrCreate()
        def transform(anything):
            return anything.mapInPandas(frames, "a int")
        df = session().read.json("x").withColumn("a", F.udf(called, "int")("b"))
        session().udf.register("in_sql", for_sql)
        df.groupBy("a").applyInPandas(group, "a int")
        df.writeStream.foreachBatch(micro)
        df.rdd.map(on_rdd)
        sc.textFile("x").flatMap(words).filter(lambda w: w)  # = lambda_28
        df.toPandas().a.map(local), df.transform(local), df.filter(local)
        @udf("int")
        def renamed(x): ...  # = only_in_sql
        def wrapped(x): ...  # = also_in_sql
        spark.udf.register("only_in_sql", renamed)
        spark.udf.register("also_in_sql", udf(wrapped, "int"))
    """,
    "ray": """
        import ray
        @ray.remote
        def task(): ...  # = task
        @ray.remote(num_cpus=2)
        class Actor:
            def __init__(self): ...
            def add(self, row): ...  # = add
            def __call__(self, row): ...  # = Actor
        def late(): ...  # = late
        class Model:  # = Model
            def __call__(self, batch): ...
        def group(frame): ...  # = group
        def local(x): ...
        ray.remote(num_cpus=1)(late)
        data = ray.data.read_csv("x").map_batches(Model, concurrency=2)
        data.groupby("a").map_groups(fn=group)
        data.to_pandas().map(local)
    """,
    "dask and joblib": """
        import dask, dask.bag as db, dask.dataframe as dd, joblib
        from dask.distributed import Client
        @dask.delayed
        def load(): ...  # = load
        def on_bag(x): ...  # = on_bag
        def part(frame): ...  # = part
        def cell(x): ...  # = cell
        def sent(x): ...  # = sent
        def fit(x): ...  # = fit
        def local(x): ...
        db.from_sequence([]).map(on_bag)
        frame = dd.read_csv("x").map_partitions(part)
        frame["a"].apply(cell, meta=("a", int))
        def submit(client: Client | None):
            client.submit(sent, 1)
        joblib.Parallel(2)(joblib.delayed(fit)(x) for x in ())
        class Settings: ...
        dask.delayed(sorted)(local), dask.delayed(Settings())
        frame = frame.compute()
        frame["a"].map(local)
    """,
    "no engine": """
        import multiprocessing, pandas as pd, pyspark
        from mylibrary import Pool, udf, delayed
        def f(x): ...
        @udf
        def g(x): ...
        pool = multiprocessing.Pool()
        def other(pool, executor):
            pool.map(f, []), executor.submit(f)
        map(f, []), filter(f, []), Pool().map(f), delayed(f)
        pd.Series([]).map(f), pd.DataFrame().apply(f).groupby("a").filter(f)
        [pool.map(f) for pool in ()]
        "pool.map(f, [])"  # pool.map(f, [])
        a = b; b = a; a.map(f)
    """,
}


@pytest.mark.parametrize("engine", SOURCES)
def test_udfs_are_found_and_named(view, engine):
    job = view(SOURCES[engine])
    marks = ((n, re.search("# = (.*)", line)) for n, line in enumerate(job.text.split("\n"), 1))
    assert job.udfs() == {name: n for n, mark in marks if mark for name in mark[1].split()}


JOB = """
    from multiprocessing import Pool
    def parse(row):
        return row
    Pool().map(parse, [])
"""


def test_the_source_is_never_run(view, tmp_path):
    job = view(f"{JOB}    open({str(tmp_path / 'ran')!r}, 'w')\n")
    assert job.udfs() == {"parse": 2}
    assert not (tmp_path / "ran").exists()


def test_a_neighbours_function_has_its_lens_where_it_is_handed_over(view, script):
    script("def parse(row): ...", "steps.py")
    job = view("""
        from multiprocessing import Pool
        from json import loads
        from steps import parse as step
        Pool().map(loads, [])
        Pool().map(step, [])
    """)
    assert job.udfs() == {"parse": 5}


@pytest.mark.parametrize("name", ["a b#c%20;d?é😀.py", "latin\udce9.py"])
def test_the_lens_names_the_program_whatever_its_path(view, name):
    job = view(JOB, name)
    (lens,) = job.lenses()
    assert lens["command"] == {
        "title": "Debug this UDF",
        "command": "flowdap.debugUdf",
        "arguments": [{"program": str(job.path), "udf": "parse"}],
    }


@pytest.mark.parametrize(
    "typed", ["def half(", "'''", "\0", "\ud83d", "(" * 500, "x" + ".y" * 9000]
)
def test_half_typed_text_keeps_the_last_good_lenses(view, typed):
    job = view(JOB)
    job.replace("def parse", f"\n{typed}\ndef parse")
    assert job.udfs() == {"parse": 4}
    assert isinstance(job.actions(5), list)
    job.replace(f"\n{typed}\ndef parse", "def parse")
    assert job.udfs() == {"parse": 2}


def test_lines_and_columns_are_the_editors(server, tmp_path):
    lines = ["\ufeffimport ray  # \u2028 \f", "@ray.remote", "def größe(x='😀'): '\\d'  ", ""]
    job = View(server, (tmp_path / "job.py").as_uri(), "\r\n".join(lines))
    (lens,) = job.lenses()
    assert lens["range"] == {
        "start": {"line": 2, "character": 0},
        "end": {"line": 2, "character": len("def größe(x='..'): '\\d'")},
    }


def test_what_cannot_be_launched_has_no_lens(server):
    assert View(server, "untitled:Untitled-1", "import ray\nray.remote(lambda: 1)").lenses() == []


def test_ordinary_python_help_is_left_to_others(server):
    offered = {name for name in server.capabilities if name.endswith("Provider")}
    assert offered - {"executeCommandProvider"} == {"codeLensProvider", "codeActionProvider"}
