"""Both ends of the control channel, against a real job and a pretend coordinator."""

import os
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from flowdap.wire import framing, handshake, messages
from flowdap.wire.link import Link


@pytest.fixture
def folder(debugger, script):
    """The run's folder, while a job is stopped that must come to no harm."""
    stop = debugger.launch(script("x = 1"), stopOnEntry=True).start().stop()
    yield stop[f"__import__('os').environ['{handshake.RUN_VARIABLE}']"].strip("'")
    assert stop.resume().finish() == 0


def test_the_channel_is_private(debugger, folder):
    adapter = psutil.Process(debugger.process.pid)
    assert {each.laddr.ip for each in adapter.net_connections()} == {"127.0.0.1"}
    assert stat.S_IMODE(os.stat(folder).st_mode) == 0o700
    secret = handshake.Invitation.load(folder).secret
    for process in adapter.children(recursive=True):
        assert secret not in repr([process.cmdline(), process.environ()])


def test_an_invitation_is_taken_from_no_other_user(tmp_path, monkeypatch):
    handshake.Invitation("127.0.0.1", 1, "secret").save(tmp_path)
    handshake.Ticket("run", ["127.0.0.1"], 1, "certificate", "secret", "digest").save(tmp_path)
    assert handshake.Ticket.find(tmp_path).port == handshake.Invitation.load(tmp_path).port

    monkeypatch.setattr(os, "geteuid", lambda: tmp_path.stat().st_uid + 1)
    assert handshake.Ticket.find(tmp_path) is None
    with pytest.raises(PermissionError):
        handshake.Invitation.load(tmp_path)


def test_the_coordinator_drops_bad_callers(folder, monkeypatch):
    invitation = handshake.Invitation.load(folder)
    with pytest.raises(ConnectionError):
        Link(invitation.replace(secret="wrong"))
    oversized = (framing.MAX_FRAME_BYTES + 1).to_bytes(4)
    out_of_turn = map(framing.encode, [messages.LauncherHello(), messages.Exited(0, [])])
    for frame in [oversized, b"\0\0\0\1?", *out_of_turn]:
        monkeypatch.setattr(framing, "encode", lambda _, frame=frame: frame)
        with closing(Link(invitation)) as link:
            link.send(None)
            with pytest.raises(ConnectionError):
                link.receive()


def test_a_caller_refuses_a_coordinator_that_reflects_its_proof():
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        dialing = pool.submit(Link, handshake.Invitation(*server.getsockname(), "secret"))
        with server.accept()[0] as caller:
            caller.sendall(handshake.new_nonce())
            reply = caller.recv(handshake.NONCE_BYTES + handshake.PROOF_BYTES, socket.MSG_WAITALL)
            caller.sendall(reply[handshake.NONCE_BYTES :])
            with pytest.raises(framing.WireError, match="does not know this run's secret"):
                dialing.result()
