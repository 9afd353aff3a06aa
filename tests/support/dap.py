"""A DAP client that talks to a real adapter process and checks every message against the schema."""

import importlib.util
import itertools
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import jsonschema

PATIENCE_SECONDS = float(os.environ.get("FLOWDAP_TEST_PATIENCE", 90))
"""Only ever spent by a test that is failing."""

ADAPTER = [sys.executable, "-m", "flowdap_adapter", "adapter"]


class Refused(Exception):
    """The adapter answered a request with `success: false`."""


@cache
def _definitions():
    debugpy = Path(importlib.util.find_spec("debugpy").origin).parent
    schema = next(debugpy.rglob("debugProtocol.json"))
    return json.loads(schema.read_text(encoding="utf-8"))["definitions"]


@cache
def _validator(name):
    schema = {"$ref": f"#/definitions/{name}", "definitions": _definitions()}
    return jsonschema.Draft4Validator(schema)


def check_against_schema(message):
    kind = message["type"].title()
    name = message.get("event") or message["command"]
    if message.get("success") is False:
        name = "error"
    is_custom = name.startswith("flowdap/")
    _validator(kind if is_custom else name[0].upper() + name[1:] + kind).validate(message)


class DapClient:
    def __init__(self, reader, writer):
        self.messages = []
        self._writer = writer
        self._sequence = itertools.count(1)
        self._taken = set()
        self._arrival = threading.Condition()
        self._has_hung_up = False
        self.is_reading = threading.Event()
        self.is_reading.set()
        threading.Thread(target=self._read, args=(reader,), daemon=True).start()

    def send_bytes(self, data):
        self._writer.write(data)
        self._writer.flush()

    def send_message(self, message):
        seq = next(self._sequence)
        body = json.dumps({"seq": seq, **message}).encode()
        self.send_bytes(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        return seq

    def send(self, command, /, **arguments):
        """Returns the request's `seq` without waiting for its response."""
        return self.send_message({"type": "request", "command": command, "arguments": arguments})

    def response(self, seq):
        response = self.take(lambda message: message.get("request_seq") == seq)
        if not response["success"]:
            raise Refused(response["message"])
        return response.get("body")

    def request(self, command, /, **arguments):
        return self.response(self.send(command, **arguments))

    def event(self, *names, where=lambda body: True):
        """The earliest event of these names that no one has taken yet."""
        return self.take(lambda each: each.get("event") in names and where(each.get("body")))

    def events(self, name):
        """The bodies of all that have arrived so far, taken or not."""
        return [each.get("body") for each in list(self.messages) if each.get("event") == name]

    def take(self, matches):
        def find():
            fresh = (each for each in self.messages if each["seq"] not in self._taken)
            return next(filter(matches, fresh), None)

        found = self.wait_until(find)
        self._taken.add(found["seq"])
        return found

    def wait_until(self, condition):
        """Checks `condition` whenever a message arrives."""
        with self._arrival:
            self._arrival.wait_for(lambda: self._has_hung_up or condition(), PATIENCE_SECONDS)
            result = condition()
        assert result, "never happened; the last messages were:\n" + self.transcript()
        return result

    def transcript(self):
        return "\n".join(json.dumps(each)[:400] for each in self.messages[-25:])

    def check_messages(self):
        for message in self.messages:
            check_against_schema(message)
        assert [each["seq"] for each in self.messages] == list(range(1, len(self.messages) + 1))
        answered = [each["request_seq"] for each in self.messages if each["type"] == "response"]
        assert len(answered) == len(set(answered)), "a request was answered twice"

    def arrived(self, message):
        with self._arrival:
            self.messages.append(message)
            self._arrival.notify_all()

    def _read(self, reader):
        with suppress(ConnectionError, EOFError):  # a peer that is killed may leave half a message
            while self.is_reading.wait() and (header := reader.readline()):
                reader.readline()
                length = int(header.removeprefix(b"Content-Length:"))
                if len(body := reader.read(length)) < length:
                    raise EOFError
                self.arrived(json.loads(body))
        with self._arrival:
            self._has_hung_up = True
            self._arrival.notify_all()


class Adapter(DapClient):
    """`flowdap adapter` on its standard streams. `prefix` is a command that runs it."""

    def __init__(self, errors_file, env=None, prefix=()):
        self._errors_file = errors_file
        with errors_file.open("wb") as errors:
            self.process = subprocess.Popen(
                [*prefix, *ADAPTER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=os.environ | (env or {}),
            )
        super().__init__(self.process.stdout, self.process.stdin)

    def close(self):
        self.is_reading.set()
        self.process.stdin.close()
        self.process.wait(PATIENCE_SECONDS)
        self.wait_until(lambda: self._has_hung_up)
        self.process.stdout.close()
        assert self._errors_file.read_text() == ""
        self.check_messages()
