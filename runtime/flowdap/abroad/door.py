"""The way into a worker. This file's text rides in pickles, and runs where flowdap may be absent.

So it is short, and needs only the standard library, also of a Python that flowdap does not support.
Where it cannot bring the agent in, for whatever reason, it gives back the user's own code.
"""

import hashlib
import importlib.util
import json
import marshal
import os
import pickle
import select
import socket
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import reduce
from typing import Any

CONNECT_SECONDS = 3.5  # a lost SYN is sent again after one second, and after three
HANDSHAKE_SECONDS = 10

_lock = threading.RLock()
_unreachable: set[str] = set()
_failed: set[str] = set()


class Door:
    def __init__(self, ticket: str, edits: int, package: bytes | None) -> None:
        """`edits` is how many had been applied when it was pickled."""
        self._edits = edits
        with _lock:
            self._is_open = _try_to_enter(json.loads(ticket), edits, package)

    def find(self, module: str, name: str) -> Any:
        """A class or function of flowdap's. For a door that has brought the package."""
        if self._edits and not self._is_open:
            undebugged(None, lacks_edits=True)()
        return reduce(getattr, name.split("."), importlib.import_module(module))

    def land(self, marshalled: bytes, *facts: object) -> Any:
        if self._is_open:
            return self.find("flowdap.abroad.visits", "land")(marshalled, *facts)
        return marshal.loads(marshalled)

    def stand_in(self, function: Any, maker: bytes, marks: dict[str, object]) -> Any:
        if self._is_open:
            return pickle.loads(maker)(function)
        function = undebugged(function, lacks_edits=self._edits > 0)
        if marks:
            vars(function := staticmethod(function)).update(marks)
        return function


def undebugged(function: Any, *, lacks_edits: bool) -> Callable[..., Any]:
    def fail(*_args: object, **_kwargs: object) -> None:
        raise RuntimeError(
            "flowdap has applied an edit to this job, but cannot give it to this worker, which "
            "fails rather than run the old code. The log of the worker or the scheduler says why."
        )

    return fail if lacks_edits else function


def _try_to_enter(ticket: dict[str, Any], edits: int, package: bytes | None) -> bool:
    try:
        return ticket["run"] not in _failed and _enter(ticket, edits, package)
    except Exception as error:  # as with an older flowdap, or a Python without ssl or ctypes
        _failed.add(ticket["run"])
        print(f"flowdap: this worker runs undebugged: {error!r}", file=sys.stderr)
        return False


def _enter(ticket: dict[str, Any], edits: int, package: bytes | None) -> bool:
    if not (3, 11) <= sys.version_info[:2] <= (3, 14):
        raise RuntimeError("flowdap needs Python 3.11 to 3.14")
    if "flowdap" not in sys.modules:
        if package is None and ticket["run"] not in _unreachable:
            try:
                package = fetch(ticket)
            except OSError as error:
                _unreachable.add(ticket["run"])
                warn(ticket["addresses"], ticket["port"], error)
        if package is None:
            return False
        sys.meta_path.insert(0, Package(package))
    visits = importlib.import_module("flowdap.abroad.visits")
    return bool(visits.admit(ticket, edits, ticket["run"] not in _unreachable))


def warn(addresses: list[str], port: int, error: OSError) -> None:
    print(
        f"flowdap: this worker runs undebugged, as it cannot reach port {port} of "
        f"{' or '.join(addresses)} ({error}). Give `listen` an address and a port that it can.",
        file=sys.stderr,
    )


def connections(addresses: list[str], port: int) -> Iterator[socket.socket]:
    """Tries all at once, and yields each that connects. It ends by raising."""
    deadline, poll, pending = time.monotonic() + CONNECT_SECONDS, select.poll(), {}
    with ExitStack() as sockets:
        for address in addresses:
            with suppress(OSError):
                family = socket.AF_INET6 if ":" in address else socket.AF_INET
                line = sockets.enter_context(socket.socket(family))
                line.setblocking(False)
                with suppress(BlockingIOError):
                    line.connect((address, port))
                pending[line.fileno()] = line
                poll.register(line, select.POLLOUT)
        while pending and (ready := poll.poll(max(deadline - time.monotonic(), 0) * 1000)):
            poll.unregister(line := pending.pop(ready[0][0]))
            if not line.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                line.settimeout(HANDSHAKE_SECONDS)
                yield line
    raise ConnectionError("no answer" if pending else "refused")


def pinned_to(certificate: str) -> Any:
    import ssl

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False  # the one certificate that it trusts is the run's own
    context.load_verify_locations(cadata=certificate)
    return context


def fetch(ticket: dict[str, Any]) -> bytes:
    context = pinned_to(ticket["certificate"])
    lines = connections(ticket["addresses"], ticket["port"])
    while True:
        line = next(lines)
        with suppress(OSError), context.wrap_socket(line) as tls, tls.makefile("rb") as reader:
            ours, key = os.urandom(32), ticket["secret"].encode()
            proof = hashlib.blake2b(b"fetcher" + reader.read(32) + ours, key=key, digest_size=32)
            tls.sendall(ours + proof.digest())
            package: bytes = reader.read(size := int.from_bytes(reader.read(4), "big"))
            if 0 < size == len(package):
                return package


class Package:
    """Imports flowdap from memory, so nothing is left on the worker's disk."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed
        self.files: dict[str, str] = json.loads(zlib.decompress(packed))

    def find_spec(self, name: str, *_: object) -> Any:
        stem = name.replace(".", "/")
        for file in f"{stem}/__init__.py", f"{stem}.py":
            if file in self.files:
                return importlib.util.spec_from_file_location(
                    name,
                    f"/in-memory/{file}",
                    loader=self,  # type: ignore[arg-type]
                    submodule_search_locations=[] if "__init__" in file else None,
                )
        return None

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        source = self.files[module.__file__.removeprefix("/in-memory/")]
        exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))
