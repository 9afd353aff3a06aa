"""The built-in engine: a dataflow of UDFs, for users who have no other.

`builder` makes nodes, `plan` turns them into stages, and `driver` runs those on an executor's
workers. What a stage does with rows (`operators`, `shift`, `sources`, `outbox`, `routing`) knows
nothing of how rows travel (`processes`, `actors`).
"""

from flowdap.workflow.builder import Stream, Workflow
from flowdap.workflow.errors import WorkflowError

__all__ = ["Stream", "Workflow", "WorkflowError"]
