"""The port that `listen` opens, against a real job."""

import json
import socket
import subprocess
import sys
from contextlib import closing, suppress

import psutil
import pytest

from flowdap.abroad import door
from flowdap.wire import framing, handshake, messages
from flowdap.wire.link import Link
from flowdap_adapter.coordinator import listener
from tests.support.dap import PATIENCE_SECONDS, Refused


@pytest.fixture
def ticket(debugger, script):
    """While a job is stopped that must come to no harm."""
    stop = debugger.launch(script("x = 1"), stopOnEntry=True, listen="127.0.0.1").start().stop()
    folder = stop[f"__import__('os').environ['{handshake.RUN_VARIABLE}']"].strip("'")
    yield handshake.Ticket.find(folder)
    assert stop.resume().finish() == 0


def call(ticket):
    return socket.create_connection((*ticket.addresses, ticket.port), PATIENCE_SECONDS)


def heard_until_dropped(line):
    heard = b""
    with line, suppress(ConnectionError):
        while data := line.recv(1 << 16):
            heard += data
    return heard


def test_a_worker_needs_both_the_certificate_and_the_secret(debugger, ticket, tmp_path):
    another_certificate, _ = listener.make_identity(str(tmp_path))
    for wrong in ticket.replace(certificate=another_certificate), ticket.replace(secret="wrong"):
        with pytest.raises(ConnectionError):
            Link(wrong)
        with pytest.raises(ConnectionError):
            door.fetch(vars(wrong))

    assert "flowdap/udfs.py" in door.Package(door.fetch(vars(ticket))).files
    with closing(Link(ticket)) as link:
        link.send(messages.Hello(1, "elsewhere"))
        assert isinstance(link.receive(), messages.UsersFiles)
    for process in psutil.Process(debugger.process.pid).children(recursive=True):
        assert ticket.secret not in repr([process.cmdline(), process.environ()])
    assert ticket.secret not in json.dumps(debugger.messages)


def test_strangers_and_stragglers_are_dropped(ticket, monkeypatch):
    silent, half_a_record, not_tls = call(ticket), call(ticket), call(ticket)
    half_a_record.sendall(b"\x16\x03\x01\x02\x00\x01")
    not_tls.sendall(b"GET / HTTP/1.1\r\n\r\n")
    half_a_proof = door.pinned_to(ticket.certificate).wrap_socket(call(ticket))
    half_a_proof.sendall(bytes(40))
    monkeypatch.setattr(framing, "encode", lambda _: b"\0\0\0\7{")
    with closing(Link(ticket)) as half_a_greeting:
        half_a_greeting.send(None)
        with pytest.raises(ConnectionError):
            half_a_greeting.receive()

    assert [heard_until_dropped(each) for each in (silent, half_a_record, not_tls)] == [b""] * 3
    assert len(heard_until_dropped(half_a_proof)) == handshake.NONCE_BYTES


def test_a_caller_from_afar_is_never_taken_for_a_local_process(ticket, tmp_path, monkeypatch):
    (bystander := tmp_path / "1.box").touch()
    with closing(Link(ticket)) as link:
        link.send(messages.Hello(1, "elsewhere"))
        link.send(messages.Boxed(str(tmp_path / "1"), [], 0, None, None))

    oversized = (framing.MAX_FRAME_BYTES + 1).to_bytes(4)
    local = map(framing.encode, [messages.LauncherHello(), messages.Hello(1)])
    for frame in [oversized, *local]:
        with closing(Link(ticket)) as link, monkeypatch.context() as patch:
            patch.setattr(framing, "encode", lambda _, frame=frame: frame)
            link.send(None)
            with pytest.raises(ConnectionError):
                link.receive()
    assert bystander.exists()


def test_a_worker_that_cannot_take_the_agent_runs_undebugged(debugger, script):
    job = script("""
        import cloudpickle, subprocess, sys
        from flowdap import abroad

        class StandIn:
            def __reduce__(self):
                return abroad.passport.stand_in(abs, callable, {})

        abroad.prepare()
        for handicap in [
            "",
            "sys.version_info = 3, 10; del _operator.call",
            "sys.modules['ssl'] = None",
            "os.mkdir('gone'); os.chdir('gone'); os.rmdir('../gone')",
        ]:
            work = f"import _operator, os, pickle, sys; {handicap}\\n"
            work += "data = sys.stdin.buffer.read(); pickle.loads(data); print(pickle.loads(data))"
            subprocess.run([sys.executable, "-ISc", work], input=cloudpickle.dumps(StandIn()))
    """)
    debugger.launch(job, listen="127.0.0.1", cwd=str(job.path.parent))

    assert debugger.start().finish() == 0
    assert debugger.output() == "True\n" + f"{abs}\n" * 3
    assert debugger.output("stderr").count("runs undebugged") == 3


def test_a_bad_address_is_refused_with_the_reason(debugger, script):
    job = script("x = 1")
    debugger.request("initialize", adapterID="flowdap")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        reasons = dict.fromkeys(["", "5678", ":5678", "a:b", "a:70000", "tcp://a:1"], "HOST:PORT")
        reasons[f"127.0.0.1:{taken.getsockname()[1]}"] = "Address already in use"
        reasons["192.0.2.1"] = "Give an address of this machine"
        reasons["a..b"] = "no address is known"
        for listen, reason in reasons.items():
            with pytest.raises(Refused, match=f"'listen' is unusable: .*{reason}"):
                debugger.request("launch", program=str(job.path), listen=listen)


def test_the_command_line_and_enable_take_it(script):
    job = script("""
        import flowdap, sys
        if sys.argv[1:]:
            flowdap.enable(listen=sys.argv[1])
    """)
    run = [sys.executable, "-m", "flowdap_adapter", "run", "--listen", "127.0.0.1", job.path]
    launched = subprocess.run(run, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    for done in launched, job.run_undebugged("127.0.0.1"):
        assert done.returncode == 0
        assert "can dial in, at port" in done.stderr
    assert "is not HOST or HOST:PORT" in job.run_undebugged("5678").stderr
