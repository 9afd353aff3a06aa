import pytest

from flowdap.snapshots import budget


@pytest.fixture(autouse=True)
def allowance(monkeypatch):
    """Endless, unless a test sets `is_left`."""
    monkeypatch.setattr(budget.allowance, "is_left", lambda: True)
    return budget.allowance
