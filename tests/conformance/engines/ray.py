from tests.conformance.engines.row import Engine
from tests.support.ray import ISOLATED

RAY_DATA = """
import local_ray, ray.data, ray_integers

def run(udf, count):
    local_ray.start()
    rows = ray.data.range(count, override_num_blocks=2).map(udf)
    return [row["id"] for row in rows.take_all()]
"""

ENGINES = {
    "ray-data": Engine(
        RAY_DATA,
        "ray",
        frozenset({"partition", "task", "attempt"}),
        keeps_rows=False,
        prefix=ISOLATED,
        records=True,
    ),
}
