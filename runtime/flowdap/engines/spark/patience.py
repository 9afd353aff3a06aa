"""Switches off what would have Spark kill, double or give up on a worker that is being held."""

from collections.abc import Callable
from typing import Any

from flowdap import abroad
from flowdap.engines.spark.internals import FITTING, module_of, probing, say

_BROADCAST_TIMEOUT = "spark.sql.broadcastTimeout"
_NEVER = "-1"
_SESSION_SWITCHES = ("spark.sql.execution.pyspark.udf.killOnIdleTimeout",)
_SWITCHES = ("spark.speculation", "spark.python.worker.killOnIdleTimeout", *_SESSION_SWITCHES)


def install() -> None:
    module = module_of("pyspark.core.context", "pyspark.context")
    FITTING.around(module, "SparkContext._initialize_context", _initialize, takes="self jconf")


def ease_session(conf: Any) -> None:
    """A job may change these at any time."""
    # With no default, a setting that this version lacks would cost an exception from the JVM.
    _ease(lambda key: conf.get(key, None), conf.set, _SESSION_SWITCHES)


def reader_of(conf: Any) -> Callable[[str], str | None]:
    """Reads a session's setting or its default. None if this version has no such setting."""

    def read(key: str) -> str | None:
        try:
            value: str | None = conf.get(key)
        except Exception:  # its class differs with the version, and under Connect
            return None
        return value

    return read


def _initialize(original: Callable[..., object], self: Any, jconf: Any) -> object:
    with probing():
        if self.master.startswith("local") or abroad.prepare():
            _ease(self._conf.get, self._conf.set, _SWITCHES)
    return original(self, jconf)


def _ease(
    read: Callable[[str], str | None],
    write: Callable[[str, str], object],
    switches: tuple[str, ...],
) -> None:
    wanted = {key: "false" for key in switches if (read(key) or "").strip().lower() == "true"}
    if read(_BROADCAST_TIMEOUT) != _NEVER:
        wanted[_BROADCAST_TIMEOUT] = _NEVER
    for key, value in wanted.items():
        write(key, value)
    if wanted:
        settings = ", ".join(f"{key}={value}" for key, value in wanted.items())
        say(f"So that a pause cannot fail the job, flowdap has set {settings}.")
