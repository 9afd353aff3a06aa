"""This user's live jobs. Each listens on a socket in a folder that nobody else can enter."""

import asyncio
import glob
import os
import secrets
import shutil
import socket
import tempfile
from collections.abc import Callable

from flowdap_adapter.dap.connection import Connection, Json, Malformed
from flowdap_adapter.errors import Problem

STATUS = "flowdap/status"

_PREFIX, _SOCKET, _DRAFT = "flowdap-job-", "clients", "draft"
_ANSWER_SECONDS = 5


def new_id() -> str:
    """It begins with a letter, so that it is never taken for a pid."""
    return secrets.choice("abcdef") + secrets.token_hex(3)[1:]


def listen(job: str) -> socket.socket:
    """Raises OSError."""
    os.mkdir(folder := _folder(job), 0o700)
    listener = socket.socket(socket.AF_UNIX)
    try:
        # Under another name until it listens, or `live_jobs` would sweep it away as dead.
        _at(job, _DRAFT, listener.bind)
        listener.listen()
        os.rename(os.path.join(folder, _DRAFT), os.path.join(folder, _SOCKET))
    except OSError:
        listener.close()
        remove(job)
        raise
    return listener


def remove(job: str) -> None:
    shutil.rmtree(_folder(job), ignore_errors=True)


async def connect(job: str) -> Connection:
    """Raises OSError."""
    caller = socket.socket(socket.AF_UNIX)
    try:
        caller.settimeout(_ANSWER_SECONDS)
        _at(job, _SOCKET, caller.connect)
    except OSError:
        caller.close()
        raise
    return Connection(*await asyncio.open_connection(sock=caller))


async def live_jobs() -> list[Json]:
    folders = glob.glob(f"{_PREFIX}*", root_dir=tempfile.gettempdir())
    names = (each.removeprefix(_PREFIX) for each in folders)
    found = filter(None, await asyncio.gather(*map(_status_of, names)))
    return sorted(found, key=lambda job: job["pid"])


async def find(wanted: str | int | None) -> str:
    """The id of the job with this id or driver, or of the only one."""
    jobs = await live_jobs()
    matches = [e for e in jobs if not wanted or str(wanted).strip() in (e["id"], str(e["pid"]))]
    if len(matches) == 1:
        return str(matches[0]["id"])
    choices = ", ".join(f"{each['id']} ({each['program']}, pid {each['pid']})" for each in jobs)
    if matches:
        raise Problem.WHICH_JOB(choices=choices)
    raise Problem.NO_SUCH_JOB(job=f" {wanted}" if wanted else "", choices=choices or "none")


async def _status_of(job: str) -> Json | None:
    try:
        connection = await connect(job)
    except ConnectionRefusedError:  # its coordinator was killed
        remove(job)
        return None
    except OSError:
        return None
    try:
        connection.send({"type": "request", "command": STATUS})
        response = await asyncio.wait_for(connection.receive(), _ANSWER_SECONDS)
    except (TimeoutError, Malformed):
        return None
    finally:
        await connection.close()
    status: Json = (response or {}).get("body", {})
    return status if status.get("pid") else None


def _folder(job: str) -> str:
    return os.path.join(tempfile.gettempdir(), _PREFIX + job)


def _at(job: str, name: str, use: Callable[[str], None]) -> None:
    descriptor = os.open(folder := _folder(job), os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        found = os.fstat(descriptor)
        if found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise PermissionError(f"{folder} is not yours alone")
        # A socket's path may have only about a hundred bytes, which a deep TMPDIR would use up.
        short = f"/proc/self/fd/{descriptor}"
        use(os.path.join(short if os.path.isdir(short) else folder, name))
    finally:
        os.close(descriptor)
