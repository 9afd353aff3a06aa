"""The actor itself, which has to start on a node that has Ray and nothing else."""

import json
import os
import sys
import zlib
from functools import cache
from pathlib import Path
from typing import Any

from flowdap.workflow.actors import ray


@cache
def actor_class() -> Any:
    # A local class travels by value. It must name nothing of flowdap's but by an import.
    class WorkflowWorker:
        def __init__(self, package: bytes) -> None:
            """`package` is `abroad.package.packed()`."""
            if "flowdap" not in sys.modules:
                files = json.loads(zlib.decompress(package))
                if not self._is_installed(files):
                    door: dict[str, Any] = {"__name__": "door"}
                    exec(files["flowdap/abroad/door.py"], door)
                    sys.meta_path.insert(0, door["Package"](package))
            from flowdap.workflow.actors.worker import Worker

            self._worker = Worker()

        def pid(self) -> int:
            return os.getpid()

        def begin(self, orders: Any) -> None:
            self._worker.begin(orders)

        def take(self, port: int, payload: bytes) -> None:
            self._worker.take(port, payload)

        def end(self) -> None:
            self._worker.end()

        def report(self) -> object:
            return tuple(self._worker.report())

        def _is_installed(self, files: dict[str, str]) -> bool:
            """In the driver's very version."""
            from importlib.util import find_spec

            if not ((spec := find_spec("flowdap")) and spec.origin):
                return False
            folder = Path(spec.origin).parent.parent
            return all(
                (folder / name).is_file() and (folder / name).read_bytes() == text.encode()
                for name, text in files.items()
            )

    # It reserves no CPU, for the run needs all of its workers at once however few the CPUs are.
    return ray.remote(num_cpus=0, max_restarts=0, enable_task_events=False)(WorkflowWorker)
