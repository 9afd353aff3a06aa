"""Works out from syntax alone how running code can follow an edit, or why it cannot."""

from flowdap_adapter.edits.planning.plan import Edit, Unappliable, plan_edit

__all__ = ["Edit", "Unappliable", "plan_edit"]
