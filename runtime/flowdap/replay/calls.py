"""Runs one recorded call."""

import inspect
import pickle
from collections.abc import AsyncIterable
from functools import partial
from typing import Any

from flowdap import udfs
from flowdap.replay.loading import Loader
from flowdap.replay.project import Project

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def replay(
    operator: bytes,
    row: bytes | Arguments,
    *,
    name: str | None = None,
    iterates: bool = False,
    program: str = "",
    moved: tuple[str, str] | None = None,
) -> Any:
    """Returns what today's code gives, as a list if it iterates. Raises what that code raises.

    Raises `Unavailable` if the call cannot be made. `moved` is a folder as it was when recorded
    and as it is now; the user's files are looked for relative to it first.
    """
    parts = pickle.loads(operator)
    project = Project(parts["homes"], program, moved)
    loader = Loader(project)
    for module, variables in parts["globals"].items():
        project.recorded[module] = {n: partial(loader.loads, v) for n, v in variables.items()}
    with project.installed():
        function = loader.redecorated(loader.loads(parts["function"]))
        args, kwargs = loader.loads(row) if isinstance(row, bytes) else row
        result = udfs.gated(function, udfs.declare(function, name=name, identity=name))(
            *args, **kwargs
        )
        if inspect.isawaitable(result) or inspect.isasyncgen(result):
            import asyncio  # slow to import, and a worker that only captures has no use for it

            result = asyncio.run(_awaited(result))
        return list(result) if iterates or inspect.isgenerator(result) else result


async def _awaited(result: Any) -> Any:
    return [item async for item in result] if isinstance(result, AsyncIterable) else await result
