"""The built-in engine: a dataflow of UDFs, for users who have no other.

`builder` makes nodes, `plan` turns them into stages, and an executor runs those. What a stage does
with rows (`operators`, `sources`, `outbox`) knows nothing of how rows travel (`processes`).
"""

from flowdap.workflow.builder import Stream, Workflow
from flowdap.workflow.errors import WorkflowError

__all__ = ["Stream", "Workflow", "WorkflowError"]
