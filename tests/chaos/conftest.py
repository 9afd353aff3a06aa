import pytest

pytest.register_assert_rewrite("tests.chaos.clients", "tests.chaos.monkey")
