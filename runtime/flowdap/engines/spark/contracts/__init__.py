"""What Spark does with a UDF's result. The rules are chosen in the driver and run in workers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from flowdap.contracts import Broken, Contract

_NEEDS = {"double": "float", "float": "float", "boolean": "bool", "bigint": "int", "int": "int"}


class _Atomic(Contract):
    declared: str

    @property
    def quick_test(self) -> str:
        return f"type(value) is {_NEEDS[self.declared]} or value is None"

    def check(
        self, value: object, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Broken | None:
        name = type(value).__name__
        if name == _NEEDS[self.declared] or type(value) not in (int, float, str, bool):
            return None
        return Broken("WrongType", self.declared, name, "Spark turns it into null.")


def contract_for(
    eval_type: str, return_type: Any, conf: Callable[[str], str | None]
) -> Contract | None:
    """`eval_type` names an attribute of `PythonEvalType`, and `conf` reads a session's setting."""
    if eval_type == "SQL_BATCHED_UDF" and return_type.simpleString() in _NEEDS:
        return _Atomic(return_type.simpleString())
    return None
