"""A job of many failures, each with a cause of its own. It runs in a folder that it may fill."""

import contextlib
import copy
import ctypes
import functools
import json
import multiprocessing
import os
import resource
import shutil
import sqlite3
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas
import pyarrow
import pyarrow.csv
import pyarrow.parquet

from flowdap import Workflow

ROWS = range(3)


def then(*udfs, rows=ROWS, chunksize=1, between=lambda: None):
    """Maps each over the results of the one before, on one worker."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        pool.submit(int).result()
        between()
        with contextlib.suppress(Exception):
            for udf in udfs:
                rows = list(pool.map(udf, rows, chunksize=chunksize))


def fetch(n):
    Path(f"raw{n}").write_text("oops" if n == 1 else "1")
    return n


def publish(n):
    text = Path(f"raw{n}").read_text()
    with tempfile.NamedTemporaryFile("w", dir=".", delete=False) as draft:
        draft.write(text)
    os.replace(draft.name, f"clean{n}")
    return n


def bystander(n):
    tempfile.TemporaryFile(dir=".").close()
    Path(f"log{n}").write_text(Path(f"clean{n}").read_text())
    return n


def two_steps(n):
    return json.loads(Path(f"clean{n}").read_text())


def tidy(n):
    shutil.rmtree("cache", ignore_errors=True)


def removed(_):
    return Path("cache/model").read_text()


def never_there(n):
    with contextlib.suppress(FileNotFoundError):
        Path("optional.ini").read_text()
    return Path("absent.csv").read_text()


def by_driver(n):
    return int(Path("settings").read_text())


@functools.cache
def limits():
    return json.loads(Path("limits").read_text())


def write_limits(n):
    Path("limits").write_text("[0, 1]")
    return n


def cached(n):
    return limits()[n]


def save_frames(n):
    Path("parts").mkdir(exist_ok=True)
    pandas.DataFrame({"a": [n]}).to_parquet(f"parts/{n}.parquet")
    pandas.DataFrame({"a": [n]}).to_csv("frame.csv")
    return n


def arrow_folder(n):
    return pyarrow.parquet.read_table("parts")["b"]


def arrow_csv(n):
    return pyarrow.csv.read_csv("frame.csv")["b"]


def save_table(n):
    pyarrow.parquet.write_table(pyarrow.table({"a": [n]}), "table.parquet")


def pandas_parquet(_):
    return pandas.read_parquet("table.parquet")["b"]


def fill(n):
    with contextlib.closing(sqlite3.connect("shop.db")) as db:
        db.execute("create table if not exists stock (n)")


def browse(_):
    with contextlib.closing(sqlite3.connect("shop.db")) as db:
        db.execute("select * from stock")


def database(_):
    with contextlib.closing(sqlite3.connect("shop.db")) as db:
        db.execute("select price from stock")


def flood(n):
    Path(f"flood/{n}").write_text("x" if n == 4999 else "1")
    return n


def flooded(n):
    return int(Path(f"flood/{n}").read_text())


def set_zone(n):
    os.environ["ZONE"] = "etavirp"[::-1]
    return n


def variable(_):
    return {"UTC": 0}[os.getenv("ZONE")]


def habit(n):
    return len(os.environ["ZONE"]) / (n - 299)


def elsewhere(_):
    return os.environ["ZONE"]


def lacking(_):
    return os.environ.get("DEBUG", "") + os.environ.get("LATE")


def add_price(n):
    return {"id": n, "price": 3, "note": ""}


def discount(row):
    if row["id"] == 99:
        row["price"] = None
    return row


def annotate(row):
    return {**row, "note": row["note"] + "!"}


def column(row):
    return row["price"] * 2


def drop_price(row):
    return {name: value for name, value in row.items() if name != "price"}


def dropped(row):
    return row["price"]


def blank(frame):
    return frame.replace(1, 0)


def frames(frame):
    return [1 / n for n in frame["units"].tolist()]


def extend(table):
    return table.append_column("cost", pyarrow.array(["x"]))


def tables(table):
    return int(table["cost"][0].as_py())


def sibling(row):
    return {**row, "size": 1}


def unrelated_branch(row):
    return 1 / row["size"]


def innocent(row):
    import csv  # noqa: F401

    copy.copy(dict(os.environ.items()))
    Path(__file__).read_text()
    os.getenv("DEBUG")
    return 1 / len(row.keys() - row.keys())


def write_size(n):
    Path("size").write_text("0")


def dies(_):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(int(Path("size").read_text()))


def write_and_die(n):
    Path("half").write_text("[1,")
    os.kill(os.getpid(), 9)


def after_kill(n):
    return json.loads(Path("half").read_text())


if __name__ == "__main__":
    for folder in "cache", "flood":
        Path(folder).mkdir()
    for path in "cache/model", "settings":
        Path(path).write_text("x")
    then(fetch, publish, bystander, two_steps, chunksize=3)
    then(tidy, removed)
    then(never_there)
    then(by_driver)
    then(write_limits, cached)
    then(save_frames, arrow_folder)
    then(arrow_csv)
    then(save_table, pandas_parquet)
    then(fill, browse, database)
    then(flood, flooded, rows=range(5000), chunksize=5000)
    then(set_zone, variable)
    then(set_zone, habit, rows=range(300), chunksize=300)
    then(elsewhere)
    then(add_price, discount, annotate, column, rows=range(100), chunksize=100)
    then(add_price, drop_price, dropped)
    then(blank, frames, rows=[pandas.DataFrame({"units": [1, 2], "other": [1, 1]})])
    then(extend, tables, rows=[pyarrow.table({"a": [1]})])
    then(add_price, set_zone, add_price, innocent)
    then(write_size, dies)
    then(write_and_die, rows=[0])
    then(after_kill)
    then(lacking, between=lambda: os.environ.update(LATE="etavirp"[::-1]))

    multiprocessing.set_start_method("fork")
    flow = Workflow()
    flow.source([{"id": 1}]).map(sibling).collect()
    with contextlib.suppress(Exception):
        flow.source([{"size": 0}]).map(unrelated_branch).collect()
