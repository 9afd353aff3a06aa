"""Whatever a client gets wrong, it is told the cause and the session goes on."""

import subprocess

import pytest

from flowdap_adapter.dap.connection import MAX_MESSAGE_BYTES
from flowdap_adapter.dap.handlers import HANDLERS
from tests.support.dap import ADAPTER, Refused


def frame(body):
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def test_unreadable_frames(debugger):
    for data, cause in [
        (frame(b"{nope"), "not JSON"),
        (frame(b'"\xff"'), "not JSON"),
        (frame(b"[" * 200_000), "not JSON"),
        (frame(b"[]"), "not a JSON object"),
        (frame(b'{"type": "request", "seq": true}'), "not a request with a 'seq'"),
        (b"Content-Length: -1\r\n\r\n{}", "no valid Content-Length"),
        (b"x" * 300_000, "header never ends"),
        (frame(b" " * (MAX_MESSAGE_BYTES + 1)), "over the limit"),
    ]:
        before = len(debugger.events("output"))
        debugger.send_bytes(data)
        assert debugger.threads() == {}
        debugger.threads()
        (said,) = debugger.events("output")[before:]
        assert cause in said["output"]


def test_an_adapter_with_no_client_says_so():
    result = subprocess.run(ADAPTER, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert result.returncode == 1
    assert "must be a pipe" in result.stderr


def test_bad_requests(debugger, script):
    with pytest.raises(Refused, match="no job yet"):
        debugger.request("continue", threadId=1)
    stop = debugger.launch(script("x = 1"), stopOnEntry=True).start().stop()
    for command, arguments, cause in [
        ("stepBack", {}, "does not support the request 'stepBack'"),
        ("initialize", {"pathFormat": "uri"}, "not as URIs"),
        ("stackTrace", {}, "missing required field `threadId`"),
        ("stackTrace", {"threadId": "1"}, "Expected `int`, got `str`"),
        ("next", {"threadId": 999}, "no thread 999"),
        ("variables", {"variablesReference": 1, "start": -1}, r"\$\.start"),
        ("setBreakpoints", {"source": {"name": "untitled"}}, "`path`"),
        ("setBreakpoints", {"source": {"path": "a\0b"}}, r"\$\.source\.path"),
        ("evaluate", {"expression": "{}['{key}']"}, "KeyError: .*{key}"),
        ("evaluate", {"expression": "'\ud800' +"}, "Error"),
    ]:
        with pytest.raises(Refused, match=cause):
            debugger.request(command, **arguments)
    for command in sorted(HANDLERS.keys() - {"disconnect"}):  # that one ends it regardless
        seq = debugger.send_message({"type": "request", "command": command, "arguments": [1]})
        with pytest.raises(Refused, match="Expected `object`, got `array`"):
            debugger.response(seq)
    assert stop.resume().finish() == 0
