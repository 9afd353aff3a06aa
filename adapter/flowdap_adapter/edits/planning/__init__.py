"""Works out from syntax alone how running code can follow an edit, or why it cannot."""

from flowdap_adapter.edits.planning.leftovers import leftovers
from flowdap_adapter.edits.planning.plan import Edit, Unappliable, outline_of, plan_edit

__all__ = ["Edit", "Unappliable", "leftovers", "outline_of", "plan_edit"]
