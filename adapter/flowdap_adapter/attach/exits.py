"""The exit status of a process that is not our child. Only Linux tells."""

import asyncio
import fcntl
import os
import struct
import sys
from contextlib import suppress
from pathlib import Path

_INFO = struct.Struct("Q52xi")
"""A `struct pidfd_info`: what is asked for and then what is given, and the wait status."""
_PIDFD_GET_INFO, _PIDFD_INFO_EXIT = 0xC040FF0B, 8
_PIDFD_OPEN = 434


class ExitWatch:
    """Has to be made while the process lives."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._descriptor = _open_pidfd(pid)

    async def status(self, seconds: float) -> int | None:
        """As a shell would give it. None if it cannot be known within that time."""
        if (descriptor := self._descriptor) is None:
            return None
        loop, has_ended = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(descriptor, has_ended.set)
        try:
            await asyncio.wait_for(has_ended.wait(), seconds)
        except TimeoutError:
            return None
        finally:
            loop.remove_reader(descriptor)
        # In this order, as its parent may collect it at any moment.
        for status in _of_zombie(self._pid), _of_collected(descriptor):
            if status is not None:
                code = os.waitstatus_to_exitcode(status)
                return code if code >= 0 else 128 - code
        return None

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


def _open_pidfd(pid: int) -> int | None:
    """Many builds of Python lack `os.pidfd_open`."""
    import ctypes

    descriptor = ctypes.CDLL(None).syscall(_PIDFD_OPEN, pid, 0) if sys.platform == "linux" else -1
    return descriptor if descriptor >= 0 else None


def _of_zombie(pid: int) -> int | None:
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        if fields[:1] == [b"Z"]:
            return int(fields[49])
    return None


def _of_collected(descriptor: int) -> int | None:
    """From Linux 6.15 on."""
    with suppress(OSError):
        answer = fcntl.ioctl(descriptor, _PIDFD_GET_INFO, _INFO.pack(_PIDFD_INFO_EXIT, 0))
        given, status = _INFO.unpack(answer)
        if given & _PIDFD_INFO_EXIT:
            return int(status)
    return None
