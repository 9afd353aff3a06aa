import os
import socket
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.dap import ADAPTER, DapClient, Refused

TOKEN = "sésame"


@pytest.fixture
def adapter():
    env = os.environ | {"FLOWDAP_TOKEN": TOKEN}
    command = [*ADAPTER, "--port", "0"]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        yield process
        process.terminate()
        assert process.stderr.read() == ""
    assert process.returncode == 0


@pytest.fixture
def connect(adapter):
    host, port = adapter.stderr.readline().split()[-1].split(":")
    assert host == "127.0.0.1"
    with ExitStack() as stack:
        yield lambda: stack.enter_context(socket.create_connection((host, int(port))))


def client_on(connection):
    return DapClient(connection.makefile("rb"), connection.makefile("wb"))


def test_only_the_token_opens_a_session_and_only_that_one(connect, script):
    program = str(script("import os; print(os.environ.get('FLOWDAP_TOKEN'))").path)
    client, stranger = client_on(connect()), client_on(connect())
    client.request("initialize", adapterID="flowdap")
    for token in (None, "", "sesame", 1):
        with pytest.raises(Refused, match="FLOWDAP_TOKEN"):
            client.request("launch", program=program, token=token)
    client.request("launch", program=program, token=TOKEN)
    with pytest.raises(Refused, match="FLOWDAP_TOKEN"):
        stranger.request("setBreakpoints", source={"path": program}, lines=[1])
    client.request("configurationDone")
    client.event("terminated")
    assert "".join(body["output"] for body in client.events("output")) == "None\n"
    client.check_messages()


def test_a_caller_that_does_not_speak_dap_is_dropped(connect):
    browser = connect()
    browser.sendall(b"GET / HTTP/1.1\r\n\r\n")
    assert browser.recv(1) == b""
    assert client_on(connect()).request("initialize", adapterID="flowdap")


def test_a_signal_ends_the_jobs_of_all_sessions(adapter, connect, script):
    clients = [client_on(connect()) for _ in range(2)]
    for client in clients:
        client.request("launch", program=str(script("x = 1").path), stopOnEntry=True, token=TOKEN)
        client.request("configurationDone")
        client.event("stopped")
    adapter.terminate()
    for client in clients:
        client.event("terminated")
    adapter.wait()


def test_a_port_needs_a_token():
    env = os.environ | {"FLOWDAP_TOKEN": ""}
    result = subprocess.run([*ADAPTER, "--port", "0"], env=env, capture_output=True, text=True)
    assert result.returncode == 2
    assert "Set FLOWDAP_TOKEN" in result.stderr
