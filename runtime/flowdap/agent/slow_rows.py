"""What is kept of a slow row: a preview without secrets, and a condition that picks it out."""

import re

from flowdap.agent.calls import Call
from flowdap.agent.row_fields import literal_fields
from flowdap.replay.privacy import Censor

_MOST_FIELDS_USED = 3
_IDENTIFIER = re.compile(r"(?i:(^|_)(id|key|uuid)$)|[a-z]Id$")


def describe(call: Call) -> tuple[str, str | None]:
    is_batch = call.route.udf.count_rows is not None
    row = call.row if is_batch or call.tap else call.as_row(call.as_arrived())
    censor = Censor.of_row(row)
    comparisons = {
        f"{path} == {value!r}": name
        for path, name, value in (() if is_batch else literal_fields(row))
        if censor.show(name, value) == repr(value)
    }
    identifying = [text for text, name in comparisons.items() if _IDENTIFIER.search(name)]
    condition = " and ".join((identifying or [*comparisons])[:_MOST_FIELDS_USED])
    return censor.show("row", row), condition or None
