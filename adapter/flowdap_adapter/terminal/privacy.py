"""With nobody at the prompt, stderr is a log: it may name a row, but never quote one."""

import re

# The adapter words this for a person, with the error's message and the row.
_RAISING_CONDITION = re.compile(r"(The condition (?:at|of) .*? raised [\w.]+)", re.DOTALL)


def fit_for_a_log(message: str) -> str:
    if found := _RAISING_CONDITION.match(message):
        return f"{found[1].rstrip('.')}. It counts as false wherever it raises."
    return message
