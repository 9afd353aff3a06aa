"""How Spark finds a struct's fields in a value, by whichever way the value travels."""

from collections.abc import Iterator
from typing import Any

from flowdap.engines.spark.contracts.declared import Declared
from flowdap.engines.spark.contracts.flaws import SWAPPED, Flaw
from flowdap.wording import counted


def fields_of(declared: Declared, value: object) -> Iterator[tuple[str, Declared, object]]:
    """Each field's step, type and value. A sequence is read by position, all else by name."""
    if isinstance(value, tuple | list):
        items: Any = value
    else:
        items = map(_by_name(value).get, declared.names)
    return zip((f".{name}" for name in declared.names), declared.parts, items, strict=False)


def misnamed(declared: Declared, value: object) -> Flaw | None:
    """A dict may lack some fields and have others to spare, as parsed JSON does."""
    name, wanted = type(value).__name__, declared.names
    if isinstance(value, tuple | list):
        names = tuple(getattr(value, "__fields__", None) or getattr(value, "_fields", wanted))
        if names != wanted and set(names) == set(wanted):
            return Flaw("WrongColumns", f"{name} with its fields in another order", SWAPPED)
        return None
    given = _by_name(value)
    missing = [each for each in wanted if each not in given]
    if not (given and missing):
        return None
    if len(missing) == len(wanted):
        found = f"{name} with none of these fields"
        return Flaw("WrongColumns", found, "Spark turns every field into null.")
    spare = {key.lower() for key in given if isinstance(key, str) and key not in wanted}
    if miscased := next((each for each in missing if each.lower() in spare), None):
        found = f"{name} that spells {miscased} in another case"
        return Flaw("WrongColumns", found, "Spark turns that field into null.")
    return None


def wrong_length(value: Any, outcome: str) -> Flaw:
    return Flaw("WrongLength", f"{type(value).__name__} of {counted(len(value), 'item')}", outcome)


def _by_name(value: object) -> dict[Any, object]:
    return value if isinstance(value, dict) else getattr(value, "__dict__", {})
