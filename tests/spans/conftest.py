from tests.support.jobs import gates, launch  # noqa: F401
