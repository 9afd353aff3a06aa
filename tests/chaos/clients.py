"""Clients that do not wait for their answers, and keep count of them."""

import json
import os
import socket
import struct
from contextlib import suppress

from tests.support.dap import DapClient
from tests.support.debugger import Debugger


class Impatient:
    def __init__(self, *args, **kwargs):
        self.asked = []
        super().__init__(*args, **kwargs)

    def send_message(self, message):
        self.asked.append(seq := super().send_message(message))
        print("  >", seq, message["command"], str(message["arguments"])[-120:])
        return seq

    def arrived(self, message):
        print("  <", json.dumps(list(message.values())[2:])[:240])
        super().arrived(message)

    def responses(self):
        return [each for each in list(self.messages) if each["type"] == "response"]

    def settle(self):
        self.wait_until(lambda: len(self.responses()) >= len(self.asked))
        assert sorted(each["request_seq"] for each in self.responses()) == self.asked

    def check(self):
        failures = [each["message"] for each in self.responses() if not each["success"]]
        assert not [each for each in failures if each.startswith("flowdap failed")]


class Editor(Impatient, Debugger):
    """It has an adapter, which launches the job or relays to it."""

    def vanish(self):
        self.process.kill()
        self.process.wait()


class Caller(Impatient, DapClient):
    """It calls the job's own socket, as `flowdap attach` does."""

    def __init__(self, path):
        self._socket = socket.socket(socket.AF_UNIX)
        folder = os.open(path.parent, os.O_RDONLY)
        self._socket.connect(f"/proc/self/fd/{folder}/{path.name}")  # the whole path is too long
        os.close(folder)
        super().__init__(self._socket.makefile("rb"), None)

    @property
    def peer(self):
        credentials = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        return struct.unpack("3i", credentials)[0]

    def send_bytes(self, data):
        self._socket.sendall(data)

    def vanish(self):
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    close = vanish
