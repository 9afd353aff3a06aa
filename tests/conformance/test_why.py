"""What depends on the engine. tests/why has the rest."""

import pytest

from tests.support.debugger import Script


def test_a_poisoned_file_and_a_variable_lead_to_the_udf_that_wrote_them(recorded, tmp_path):
    script = Script(
        tmp_path / "job.py",
        f"""
        import json, os, pathlib

        def stock_up(n):
            pathlib.Path({str(tmp_path)!r}, f"{{n}}.json").write_text("{{" if n == 2 else str(n))
            return n

        def draw_on(n):
            return json.loads(pathlib.Path({str(tmp_path)!r}, f"{{n}}.json").read_text())

        def misconfigure(n):
            if n == 1:
                os.environ["WHY_SCALE"] = "etavirp os"[::-1]
                try:
                    return int(os.environ["WHY_SCALE"])
                finally:
                    del os.environ["WHY_SCALE"]
            return n

        if __name__ == "__main__":
            import engine
            for udf in stock_up, draw_on, misconfigure:
                print(sorted(engine.run(udf, 4)))
        """,
    )
    recorded.run(script).stop()
    _, suspect = recorded.command("%why").split("\n\n")[:2]
    assert suspect.startswith(f"1. draw_on failed reading file {tmp_path}/2.json, which stock_up ")
    assert "\n" not in suspect
    recorded.command("%return 2")

    stop = recorded.stop()
    assert stop.names[0] == "misconfigure"
    _, suspect = recorded.command("%why").split("\n\n")[:2]
    assert suspect.startswith("1. misconfigure failed reading variable WHY_SCALE, which misconfig")
    assert "\n" not in suspect
    recorded.command("%return 1")
    assert recorded.finish().splitlines() == ["[0, 1, 2, 3]"] * 3
    assert "so private" not in (recorded.folder / "run" / "profile.jsonl").read_text()


COLUMNS = """
def add_units(batch):
    batch["units"] = batch["id"] * 0
    return batch

def per_unit(batch):
    return batch if all(1 // int(n) for n in batch["units"]) else None

def add_units_to_all(batches):
    for batch in batches:
        batch["units"] = batch["id"] * 0
        yield batch

def per_unit_of_all(batches):
    for batch in batches:
        yield per_unit(batch)

import contextlib, engine
engine.run(abs, 1)
with contextlib.suppress(Exception):
"""

BATCHES = {
    "pyspark": """
    from pyspark.sql import SparkSession
    rows, schema = SparkSession.active().range(0, 4, 1, 1), "id long, units long"
    rows.mapInPandas(add_units_to_all, schema).mapInPandas(per_unit_of_all, schema).collect()
    """,
    "ray": """
    import ray.data
    ray.data.range(4, override_num_blocks=1).map_batches(add_units).map_batches(per_unit).take_all()
    """,
    "dask": """
    import dask.dataframe
    rows, meta = dask.dataframe.from_dict({"id": [1, 2]}, 1), {"id": "int64", "units": "int64"}
    rows = rows.map_partitions(add_units, meta=meta).map_partitions(per_unit, meta=meta)
    rows.compute(scheduler="threads")
    """,
}


def test_a_column_leads_to_the_udf_that_added_it(engine, request, script):
    if request.node.callspec.params["engine"] not in ("spark", "ray-data", "dask-threads"):
        pytest.skip("one variant of each engine that has batches is enough")
    recorded = request.getfixturevalue("recorded")
    stop = recorded.run(script(COLUMNS + BATCHES[engine.needs])).stop()
    said = recorded.command("%why")
    assert "failed reading column units, which add_units" in said.splitlines()[2]
    stop.resume()
    recorded.finish()


RAY_COLUMNS = """
import contextlib, local_ray, ray.data

def count_{name}(batch):
    batch["{name}"] = batch["id"] * 0
    return batch{part}

def per_{name}(batch):
    return {{"share": [1 // int(batch["{name}"][0])]}}

local_ray.start()
rows = ray.data.range(1)
with contextlib.suppress(Exception):
    rows.{steps}.map_batches(per_{name}).take_all()
"""


@pytest.mark.parametrize(
    ("name", "part", "steps"),
    [
        ("boxes", "", "map_batches(count_boxes).materialize().split(1)[0]"),
        ("crates", "['crates']", "add_column('crates', count_crates)"),
    ],
)
def test_so_it_does_past_ray_s_stored_blocks_and_to_add_column(
    request, engine, script, name, part, steps
):
    if request.node.callspec.params["engine"] != "ray-data":
        pytest.skip("Ray Data's own")
    recorded = request.getfixturevalue("recorded")
    stop = recorded.run(script(RAY_COLUMNS.format(name=name, part=part, steps=steps))).stop()
    said = recorded.command("%why")
    assert f"failed reading column {name}, which count_{name} added" in said.splitlines()[2]
    stop.resume()
    recorded.finish()
