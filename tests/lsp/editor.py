"""An editor's side of `flowdap lsp`, which runs as a real process."""

import itertools
import json
import subprocess
import sys
import tempfile
import threading

from tests.support.dap import PATIENCE_SECONDS

FLOWDAP = [sys.executable, "-m", "flowdap_adapter"]


class Editor:
    def __init__(self):
        self.messages = []
        self._arrived = threading.Condition()
        self._ids = itertools.count(1)

    def __enter__(self):
        self._errors = tempfile.TemporaryFile()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._errors}
        self._process = subprocess.Popen([*FLOWDAP, "lsp"], **pipes)
        threading.Thread(target=self._read, daemon=True).start()
        can = {"workspace": {"codeLens": {"refreshSupport": True}}}
        self.capabilities = self.request("initialize", capabilities=can)["capabilities"]
        self.notify("initialized")
        return self

    def __exit__(self, *_):
        with self._errors, self._process:
            try:
                self.request("shutdown")
                self.notify("exit")
                assert self._process.wait(PATIENCE_SECONDS) == 0
            finally:
                self._process.kill()
            self._errors.seek(0)
            assert self._errors.read() == b""
        assert self.received("window/showMessage") == []

    def notify(self, method, **params):
        self._send({"method": method} | ({"params": params} if method != "exit" else {}))

    def request(self, method, **params):
        number = next(self._ids)
        self._send({"id": number, "method": method} | ({"params": params} if params else {}))
        (answer,) = self.wait(
            lambda: [e for e in self.messages if e.get("id") == number and "method" not in e]
        )
        assert "error" not in answer
        return answer["result"]

    def received(self, method):
        return [each.get("params") for each in self.messages if each.get("method") == method]

    def wait(self, condition):
        with self._arrived:
            result = self._arrived.wait_for(condition, PATIENCE_SECONDS)
        assert result, self.messages[-5:]
        return result

    def open(self, path):
        return View(self, path.as_uri(), path.read_bytes().decode(), path)

    def _send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def _read(self):
        stream = self._process.stdout
        while header := stream.readline():
            while stream.readline().strip():
                pass
            message = json.loads(stream.read(int(header.partition(b":")[2])))
            with self._arrived:
                self.messages.append(message)
                self._arrived.notify_all()


class View:
    """An open document. Lines count from 1."""

    def __init__(self, editor, uri, text, path=None):
        self.editor, self.uri, self.text, self.path = editor, uri, text, path
        self._versions = itertools.count(1)
        document = {"uri": uri, "languageId": "python", "version": 0, "text": text}
        editor.notify("textDocument/didOpen", textDocument=document)

    def replace(self, old, new):
        assert self.text.count(old) == 1
        self.text = self.text.replace(old, new)
        document = {"uri": self.uri, "version": next(self._versions)}
        changes = [{"text": self.text}]
        self.editor.notify("textDocument/didChange", textDocument=document, contentChanges=changes)

    def save(self):
        self.path.write_bytes(self.text.encode())

    def close(self):
        self.editor.notify("textDocument/didClose", textDocument={"uri": self.uri})

    def lenses(self):
        return self.editor.request("textDocument/codeLens", textDocument={"uri": self.uri})

    def titles(self):
        return [(_line(each), each["command"]["title"]) for each in self.lenses()]

    def udfs(self):
        debugging = (e for e in self.lenses() if e["command"]["command"] == "flowdap.debugUdf")
        return {each["command"]["arguments"][0]["udf"]: _line(each) for each in debugging}

    def published(self):
        all_published = self.editor.received("textDocument/publishDiagnostics")
        own = [each["diagnostics"] for each in all_published if each["uri"] == self.uri]
        return own[-1] if own else None

    def diagnostics(self):
        self.lenses()  # its answer follows all that the server had to publish
        return [(_line(each), each["severity"], each["message"]) for each in self.published()]

    def actions(self, line, start=0, end=None):
        ends = [{"line": line - 1, "character": each} for each in (start, end or start)]
        return self.editor.request(
            "textDocument/codeAction",
            textDocument={"uri": self.uri},
            range={"start": ends[0], "end": ends[1]},
            context={"diagnostics": []},
        )


def _line(item):
    return item["range"]["start"]["line"] + 1
