"""Looks at a job's values in bounded time and space, without changing them.

Only a stop needs `children`, `completion` and `grids`, so a worker that runs on is spared them.
"""

from flowdap.values.budget import Budget
from flowdap.values.static import describe_error
from flowdap.values.summary import summarize

__all__ = ["Budget", "describe_error", "summarize"]
