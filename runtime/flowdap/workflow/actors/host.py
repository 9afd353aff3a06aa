"""The actor itself, which has to start on a node that has Ray and nothing else."""

import io
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

import flowdap
from flowdap.workflow.actors import ray


@cache
def library() -> bytes:
    """The package `flowdap`, zipped."""
    package = Path(flowdap.__file__).parent
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for source in package.rglob("*.py"):
            archive.writestr(source.relative_to(package.parent).as_posix(), source.read_bytes())
    return buffer.getvalue()


@cache
def actor_class() -> Any:
    # A local class travels by value. It must name nothing of flowdap's but by an import.
    class WorkflowWorker:
        def __init__(self, library: bytes) -> None:
            import sys
            import tempfile

            if "flowdap" not in sys.modules and not self._is_installed(library):
                self._library = tempfile.TemporaryFile()  # noqa: SIM115 - no kill can leave it behind
                self._library.write(library)
                self._library.flush()
                sys.path.insert(0, f"/dev/fd/{self._library.fileno()}")
            from flowdap.workflow.actors.worker import Worker

            self._worker = Worker()

        def pid(self) -> int:
            import os

            return os.getpid()

        def begin(self, orders: Any) -> None:
            self._worker.begin(orders)

        def take(self, port: int, payload: bytes) -> None:
            self._worker.take(port, payload)

        def end(self) -> None:
            self._worker.end()

        def report(self) -> object:
            return tuple(self._worker.report())

        def _is_installed(self, library: bytes) -> bool:
            """In the driver's very version."""
            from importlib.util import find_spec

            if not ((spec := find_spec("flowdap")) and spec.origin):
                return False
            folder = Path(spec.origin).parent.parent
            with zipfile.ZipFile(io.BytesIO(library)) as archive:
                return all(
                    (folder / name).is_file() and (folder / name).read_bytes() == archive.read(name)
                    for name in archive.namelist()
                )

    # It reserves no CPU, for the run needs all of its workers at once however few the CPUs are.
    return ray.remote(num_cpus=0, max_restarts=0, enable_task_events=False)(WorkflowWorker)
