"""Keeps flowdap's file descriptors apart from the job's.

A job that daemonises closes descriptors that it knows nothing of, and its next files get their
numbers. Those are low ones, so ours are high: they may then be closed, but not mistaken.
"""

import fcntl
import os
import resource

_PREFERRED = 960  # below the usual limit of 1,024


def moved_high(descriptor: int) -> int:
    """Closes `descriptor`, and returns a duplicate that a program started from here won't get."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    floor = _PREFERRED if limit == resource.RLIM_INFINITY else min(_PREFERRED, limit * 7 // 8)
    try:
        high = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, floor)
    except OSError:  # the job has taken them all
        return descriptor
    os.close(descriptor)
    return high
