"""Looks at a job's values in bounded time and space, without changing them."""

from flowdap.values.budget import Budget
from flowdap.values.children import Child, Children, children_of
from flowdap.values.completion import Completion, complete
from flowdap.values.static import describe_error
from flowdap.values.summary import summarize

__all__ = [
    "Budget",
    "Child",
    "Children",
    "Completion",
    "children_of",
    "complete",
    "describe_error",
    "summarize",
]
