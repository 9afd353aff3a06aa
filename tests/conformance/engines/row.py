from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Engine(NamedTuple):
    source: str
    """Defines `run(udf, count)`: the UDF's integers for the rows `range(count)`, by two workers."""
    needs: str = "flowdap"
    """Without this module the engine is skipped."""
    location: frozenset[str] = frozenset()
    """What the Row scope says of a row beyond its position."""
    keeps_rows: bool = True
    """The row that a worker died on can still be shown."""
    prepare: Callable[[Path], dict[str, object]] | None = None
    """Given the driver's folder: launch keys of its own, `env` to be added to the usual."""
    locates_deaths: bool = True
    """Rows run on a worker's main thread, so the report of a death has their location."""
    prefix: tuple[str, ...] = ()
    """A command that must run whatever starts the engine: the adapter, or an undebugged job."""
    records: bool = False
    """Its session is recorded. So is the shared one of an engine too slow to start twice."""
    sample: tuple[str, ...] | None = None
    """For a costly engine: parts of the names of the tests that run without the variable
    FLOWDAP_TEST_ALL_EXAMPLES."""
