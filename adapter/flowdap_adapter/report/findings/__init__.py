"""What a run shows, in plain words. docs/profiling.md gives the thresholds."""

from flowdap_adapter.report.findings import costs, failures, imbalance, waits
from flowdap_adapter.report.findings.comparison import compare
from flowdap_adapter.report.findings.finding import Finding
from flowdap_adapter.report.runs import Run

__all__ = ["Finding", "compare", "findings_of"]


def findings_of(run: Run) -> list[Finding]:
    """What went wrong comes first, then where the time went, and then why."""
    troubles = [*failures.ending(run), *failures.failures(run)]
    own = waits.left_out(run)
    hints = [
        *imbalance.skew(own),
        *imbalance.stragglers(own),
        *costs.transfer(own),
        *costs.slow_rows(run),
    ]
    warnings = [each for each in hints if each.level == "warning"]
    notes = [each for each in hints if each.level != "warning"]
    return [*troubles, *costs.costliest(run), *(warnings or imbalance.evenness(run)), *notes]
