from contextlib import closing

import pytest

from tests.clusters.machines import Machines


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    with closing(Machines(tmp_path_factory.getbasetemp())) as machines:
        yield machines
        print(machines.log[-20_000:])  # shown if the last test fails
