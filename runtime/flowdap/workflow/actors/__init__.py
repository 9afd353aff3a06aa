"""The executor that runs each worker as a Ray actor.

A batch is a call of the next actor, and the call's end is its receipt. An actor has one thread,
so it takes each sender's batches in order, and runs its UDF on the main thread as a process does.
It waits only for actors downstream, and the graph has no cycles, so bounded links cannot deadlock.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from flowdap.workflow.errors import WorkflowError

if find_spec("ray") is None:
    raise WorkflowError('executor="ray" needs Ray. Install it with: pip install "ray>=2.61"')

ray: Any = import_module("ray")
"""Untyped, so that types check the same with and without it."""
