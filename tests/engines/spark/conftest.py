import pytest

from tests.engines.spark.sessions import Pool, write_job


@pytest.fixture(scope="session")
def spark_pool(tmp_path_factory):
    pool = Pool(tmp_path_factory)
    yield pool
    pool.close()


@pytest.fixture
def classic(spark_pool):
    yield from spark_pool.lend("classic")


@pytest.fixture
def connect(spark_pool):
    yield from spark_pool.lend("connect")


@pytest.fixture
def spark_job(tmp_path):
    """Writes a job that has `spark`, `numbers` (0 to 3, in two partitions) and `pairs`."""
    return lambda *parts: write_job(tmp_path / "job.py", *parts)
