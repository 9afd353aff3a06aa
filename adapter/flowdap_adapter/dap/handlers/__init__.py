"""One typed handler for each request."""

from flowdap_adapter.dap.handlers import breakpoints, lifecycle, looking, moving, views
from flowdap_adapter.dap.handlers.registry import HANDLERS

__all__ = ["HANDLERS", "breakpoints", "lifecycle", "looking", "moving", "views"]
