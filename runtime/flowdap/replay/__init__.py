"""Saves a failing call in a worker, and runs it again on today's code with no engine."""

from flowdap.replay.calls import replay
from flowdap.replay.evidence import WHY_NOT_REPRODUCED, is_unchanged
from flowdap.replay.standins import Unavailable

__all__ = ["WHY_NOT_REPRODUCED", "Unavailable", "is_unchanged", "replay"]
