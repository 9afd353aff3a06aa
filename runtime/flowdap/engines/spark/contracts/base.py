"""What all of Spark's contracts share: a declared type, and the wording of a breach."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from flowdap.contracts import Broken, Contract
from flowdap.engines.spark.contracts.declared import Declared, parse
from flowdap.engines.spark.contracts.flaws import Flaw

_LONGEST_LABEL = 200


class SparkContract(Contract):
    """A record does not inherit fields, so each kind names `schema` again."""

    schema: str

    def flaw_of(self, value: Any, inputs: Sequence[Any]) -> Flaw | None:
        raise NotImplementedError

    def promise(self, label: str) -> str:
        return label

    @cached_property
    def declared(self) -> Declared:
        return parse(self.schema)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), tuple(self)  # without what is cached

    def check(
        self, value: object, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Broken | None:
        flaw = self.flaw_of(value, (*args, *kwargs.values()))
        if flaw is None:
            return None
        label = self.declared.label
        if len(label) > _LONGEST_LABEL:
            label = label[:_LONGEST_LABEL] + "…"
        found = f"{flaw.found} in {flaw.path.removeprefix('.')}" if flaw.path else flaw.found
        return Broken(flaw.kind, self.promise(label), found, flaw.outcome)
