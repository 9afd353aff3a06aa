"""Switches off what would have Ray Data take a pause for a hang."""

from collections.abc import Callable
from typing import Any

from flowdap.engines.ray import cluster
from flowdap.engines.ray.internals import FITTING, say_once

_NEVER = -1


def install() -> None:
    FITTING.around(
        "ray.data._internal.execution.no_progress_guard",
        "NoProgressGuard.__init__",
        _guard,
        takes="self topology timeout_s",
    )
    FITTING.around(
        "ray.data._internal.issue_detection.detectors.hanging_detector",
        "HangingExecutionIssueDetector.detect_periodic",
        _detect,
        takes="self",
    )


def _guard(
    original: Callable[..., None], guard: Any, topology: Any, timeout_s: float, **options: Any
) -> None:
    if cluster.has_agents and timeout_s > 0:
        timeout_s = _NEVER
        say_once(
            "So that a pause cannot fail the job, flowdap runs Ray Data with "
            f"execution_no_progress_timeout_s={_NEVER} and without its detector of hanging tasks."
        )
    original(guard, topology, timeout_s, **options)


def _detect(original: Callable[..., object], detector: Any) -> object:
    return [] if cluster.has_agents else original(detector)
