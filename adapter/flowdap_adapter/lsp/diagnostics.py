"""A run's failures and contract breaks, on the lines where they happened."""

from lsprotocol import types

from flowdap.replay.folder import inert
from flowdap.wording import counted
from flowdap_adapter.lsp.documents import Document
from flowdap_adapter.lsp.runs import Run, Whereabouts
from flowdap_adapter.summaries.format import Trouble


def diagnostics_for(document: Document, run: Run | None) -> list[types.Diagnostic]:
    if run is None:
        return []
    # One line may have failed alike in several texts of its file.
    merged: dict[tuple[Whereabouts, str, str], list[Trouble]] = {}
    for trouble in run.summary.troubles:
        if found := run.locate(trouble.spot, document):
            merged.setdefault((found, trouble.udf, trouble.kind), []).append(trouble)
    return [
        types.Diagnostic(
            document.text.range_of(found.line),
            inert(_describe(alike, run) + (" The line has changed since." * found.is_edited)),
            severity=_severity(alike[0], found),
            code=inert(kind),
            source="flowdap",
        )
        for (found, _, kind), alike in sorted(merged.items())
    ]


def _describe(alike: list[Trouble], run: Run) -> str:
    first, count = alike[0], sum(each.count for each in alike)
    if first.sort == "breach":
        return f"{first.explanation} {counted(count, 'result')} in the {run.label}."
    what = "A worker died" if first.sort == "death" else first.kind
    return f"{what} in {first.udf}: {counted(count, 'time')} in the {run.label}."


def _severity(trouble: Trouble, found: Whereabouts) -> types.DiagnosticSeverity:
    if found.is_edited:
        return types.DiagnosticSeverity.Information
    if trouble.sort == "breach":
        return types.DiagnosticSeverity.Warning
    return types.DiagnosticSeverity.Error
