"""The protocol: which documents are open, and what the editor has been told of them."""

import asyncio
from importlib.metadata import version

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from flowdap_adapter.lsp import actions
from flowdap_adapter.lsp.diagnostics import diagnostics_for
from flowdap_adapter.lsp.documents import Document, Text
from flowdap_adapter.lsp.lenses import lenses_for
from flowdap_adapter.lsp.runs import Run, Runs

_POLL_SECONDS = 0.25


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, as pygls would patch the wrong line after a form feed or a U+2028.
        super().__init__("flowdap", version("flowdap"), types.TextDocumentSyncKind.Full)
        self.documents: dict[str, Document] = {}
        self.runs = Runs()
        self._shown_runs: dict[str, tuple[Run, bool] | None] = {}
        self._published: dict[str, list[types.Diagnostic]] = {}

    def text(self, source: str) -> Text:
        encoding = self.workspace.position_encoding or types.PositionEncodingKind.Utf16
        return Text(source, types.PositionEncodingKind(encoding).value)

    def publish(self, uri: str) -> None:
        document = self.documents.get(uri)
        found = diagnostics_for(document, self.runs.latest_of(document)) if document else []
        if found != self._published.get(uri):
            self._published[uri] = found
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found))
        if document is None:
            del self._published[uri]

    def follow_runs(self) -> None:
        self.runs.refresh()
        before, self._shown_runs = self._shown_runs, {}
        for uri, document in self.documents.items():
            run = self.runs.latest_of(document)
            self._shown_runs[uri] = (run, run.is_live) if run else None
        changed = [uri for uri, run in self._shown_runs.items() if run != before.get(uri)]
        for uri in changed:
            self.publish(uri)
        workspace = self.client_capabilities.workspace
        if changed and workspace and workspace.code_lens and workspace.code_lens.refresh_support:
            self.workspace_code_lens_refresh(None)


def _initialized(server: Server, params: types.InitializedParams) -> None:
    def poll() -> None:
        asyncio.get_running_loop().call_later(_POLL_SECONDS, poll)
        if server.documents:
            server.follow_runs()

    poll()


def _opened(server: Server, params: types.DidOpenTextDocumentParams) -> None:
    uri = params.text_document.uri
    server.documents[uri] = Document(uri, server.text(params.text_document.text))
    server.follow_runs()
    server.publish(uri)


def _changed(server: Server, params: types.DidChangeTextDocumentParams) -> None:
    if (document := server.documents.get(params.text_document.uri)) and params.content_changes:
        document.change(server.text(params.content_changes[-1].text))
        server.publish(document.uri)


def _closed(server: Server, params: types.DidCloseTextDocumentParams) -> None:
    if server.documents.pop(params.text_document.uri, None):
        server.publish(params.text_document.uri)


def _lenses(server: Server, params: types.CodeLensParams) -> list[types.CodeLens]:
    server.follow_runs()
    document = server.documents.get(params.text_document.uri)
    return lenses_for(document, server.runs.latest_of(document)) if document else []


def _actions(server: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    document = server.documents.get(params.text_document.uri)
    is_wanted = not params.context.only or actions.KIND in params.context.only
    return actions.actions_for(document, params.range) if document and is_wanted else []


def serve() -> None:
    server = Server()
    server.feature(types.INITIALIZED)(_initialized)
    server.feature(types.TEXT_DOCUMENT_DID_OPEN)(_opened)
    server.feature(types.TEXT_DOCUMENT_DID_CHANGE)(_changed)
    server.feature(types.TEXT_DOCUMENT_DID_CLOSE)(_closed)
    server.feature(types.TEXT_DOCUMENT_CODE_LENS, types.CodeLensOptions())(_lenses)
    kinds = types.CodeActionOptions(code_action_kinds=[actions.KIND])
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION, kinds)(_actions)
    server.start_io()
