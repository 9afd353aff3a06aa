"""The table of engines. To have the whole suite run on another, add a row."""

from tests.conformance.engines import dask, ray, spark, standard

ENGINES = standard.ENGINES | spark.ENGINES | ray.ENGINES | dask.ENGINES
