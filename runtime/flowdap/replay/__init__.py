"""Saves a failing call in a worker, and runs it again on today's code with no engine."""

from flowdap.replay.calls import replay
from flowdap.replay.standins import Unavailable

__all__ = ["Unavailable", "replay"]
