"""What a run that listens does for the workers that dial in, and says of those that do not."""

import asyncio
import itertools
import os
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from flowdap import copies
from flowdap.edits import version_of_source
from flowdap.wire import messages
from flowdap.wire.framing import WireError
from flowdap_adapter.coordinator import listener, sources
from flowdap_adapter.coordinator.breakpoints import BreakpointTable
from flowdap_adapter.coordinator.channel import Channel, Peer, Receiver
from flowdap_adapter.coordinator.coordinator import Coordinator
from flowdap_adapter.coordinator.listener import RemotePeer
from flowdap_adapter.launch.address import Address

ABSENT_SECONDS = 60
"""A cluster may take this long to start a job's first task."""


class _Overheard(NamedTuple):
    received: Callable[[object], None]
    closed: Callable[[], None]


class Reception:
    def __init__(
        self, coordinator: Coordinator, breakpoints: BreakpointTable, address: Address
    ) -> None:
        self._address = address
        self._coordinator = coordinator
        self._breakpoints = breakpoints
        self._guests: set[RemotePeer] = set()
        self._clusters: dict[str, None] = {}
        self._has_heard = False
        self._said: set[str] = set()
        self._announced: set[str] = set()
        self._originals: dict[tuple[str, str], str | None] = {}

    async def open(self, channel: Channel) -> None:
        """Raises OSError."""
        ticket = await listener.listen(channel, self._address, self._greet_remote)
        self._place = f"port {ticket.port} of {' or '.join(ticket.addresses)}"
        self._coordinator.say(f"Workers on other machines can dial in, at {self._place}.")

    def close(self) -> None:
        """The job has ended, which workers cannot tell from a lost connection."""
        self._report_absence()
        for peer in self._guests:
            peer.send(messages.Farewell())

    def greet(self, peer: Peer, hello: messages.Hello) -> Receiver:
        """A process that the job has started."""
        agent = self._coordinator.greet(peer, hello)

        def received(message: object) -> None:
            match message:
                case messages.UsesCluster(name):
                    self._expect(name)
                case messages.Loaded(path) if path not in self._announced:
                    self._announced.add(path)
                    for each in self._guests:
                        each.send(messages.UsersFiles([path]))
            agent.received(message)

        return _Overheard(received, agent.closed)

    def _greet_remote(self, peer: RemotePeer, hello: object) -> Receiver:
        if isinstance(hello, messages.Declined):
            self._has_heard = True
            self._say(f"UDFs run undebugged in a process on {hello.host}: {hello.reason}.")
        if not (isinstance(hello, messages.Hello) and hello.host):
            raise WireError("unexpected greeting")
        host, job = hello.host, self._coordinator
        peer.send(messages.UsersFiles(self._users_files()))
        agent = job.greet(peer, hello)
        self._guests.add(peer)

        def received(message: object) -> None:
            match message:
                case messages.Request(identifier, messages.FindOriginal(path, version)):
                    peer.send(messages.Reply(identifier, self._original_of(host, path, version)))
                case messages.Request(identifier, messages.ReadSource(path)):
                    texts = job.sources.texts_of(path).values()
                    peer.send(messages.Reply(identifier, next(reversed(texts), None)))
                case _:
                    # A scheduler dials in too, and runs no UDF.
                    self._has_heard |= isinstance(message, messages.Report) and any(message.threads)
                    agent.received(message)

        def closed() -> None:
            self._guests.discard(peer)
            if peer.was_cut:
                self._say(
                    f"Lost contact with {host}. Its workers run on undebugged, with the edits that "
                    "they have. Later edits do not reach the tasks that they have been given."
                )
            agent.closed()

        return _Overheard(received, closed)

    def _expect(self, cluster: str) -> None:
        self._coordinator.get_spans().sees_every_row = False
        if cluster not in self._clusters:
            self._clusters[cluster] = None
            asyncio.get_running_loop().call_later(ABSENT_SECONDS, self._report_absence)

    def _report_absence(self) -> None:
        if self._clusters and not self._has_heard:
            self._has_heard = True
            self._say(
                f"No worker of {' or '.join(self._clusters)} has dialled in, so any UDFs that ran "
                f"there were not debugged. Workers must be able to reach {self._place}: open it in "
                "the firewall, or give `listen` another HOST:PORT. Their logs name any other cause."
            )

    def _users_files(self) -> list[str]:
        marked = (each.path for each in self._breakpoints if each.path)
        return list(dict.fromkeys([*self._coordinator.sources.files, *marked]))

    def _original_of(self, host: str, path: str, version: str) -> str | None:
        """The user's file that has, or has had, the name and the text of a worker's."""
        name = copies.name_of(path)
        known = copies.namesakes(path, self._users_files())
        near = (os.path.join(folder, name) for folder in self._folders)
        is_sought = (path, version) not in self._originals
        for each in itertools.chain(known, near if is_sought else ()):
            ran, saved = self._coordinator.sources.texts_of(each), sources.read(each)
            if version in ran or (saved is not None and version_of_source(saved) == version):
                self._originals[path, version] = each
                return each
        if (original := self._originals.setdefault((path, version), None)) is None and known:
            self._say(
                f"{path} on {host} is not the text that you have in {known[0]}, so breakpoints "
                "and edits do not reach it. Bring it up to date, and restart the workers."
            )
        return original

    @cached_property
    def _folders(self) -> list[str]:
        top = os.path.realpath(self._coordinator.casebook.policy.cwd)
        return [top, *copies.folders_below(top)]

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._coordinator.say(text)
