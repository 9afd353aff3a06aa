"""Contracts of UDFs that give one Python value at a time."""

import sys
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

from flowdap.engines.spark.contracts import pickled, plain, rehearsal, structs
from flowdap.engines.spark.contracts.base import SparkContract
from flowdap.engines.spark.contracts.declared import Declared
from flowdap.engines.spark.contracts.flaws import REJECTED, Flaw, gravest, wrong_type
from flowdap.engines.spark.contracts.likeness import Untouchable, likeness
from flowdap.engines.spark.contracts.losses import losses, rejection
from flowdap.engines.spark.contracts.rehearsal import Casts

_MOST_VERDICTS = 4096


class _OfValue(SparkContract):
    way = plain.PICKLE
    prints = True

    @property
    def quick_test(self) -> str:
        return plain.source_for(self.declared, self.way, self.prints) or "contract.is_plain(value)"

    @cached_property
    def is_plain(self) -> plain.Test:
        return plain.checker_for(self.schema, self.way, self.prints)


class Pickled(_OfValue):
    schema: str

    def flaw_of(self, value: Any, inputs: Sequence[Any]) -> Flaw | None:
        return gravest(pickled.flaws_of(self.declared, value))


class PickledTableRow(_OfValue):
    schema: str

    @property
    def quick_test(self) -> str:
        return "isinstance(value, tuple) and contract.is_plain(value)"

    def flaw_of(self, value: Any, inputs: Sequence[Any]) -> Flaw | None:
        return gravest(pickled.flaws_of_table_row(self.declared, value))


class ThroughArrow(_OfValue):
    schema: str
    way: str
    prints: bool
    """Whether Spark calls `str` on a value for a string, and `bytes` on one for a binary."""
    casts: Casts

    @cached_property
    def _verdicts(self) -> dict[Hashable, Flaw | None]:
        return {}

    def flaw_of(self, value: Any, inputs: Sequence[Any]) -> Flaw | None:
        if self.is_plain(value) or not self.declared.is_known:
            return None
        try:
            key = likeness(self.declared, value)
        except Untouchable:
            return None
        if key in self._verdicts:
            return self._verdicts[key]
        kept = self._rehearse(value)
        if kept is None:
            flaw: Flaw | None = rejection(self.declared, value)
        else:
            flaw = gravest(losses(self.declared, value, kept[0]))
        if len(self._verdicts) < _MOST_VERDICTS:
            self._verdicts[key] = flaw
        return flaw

    def _rehearse(self, value: Any) -> list[Any] | None:
        if self.way == plain.ARROW:
            return rehearsal.of_value(self.schema, value, self.casts)
        coerce = {"string": str, "binary": bytes}.get(self.declared.kind) if self.prints else None
        make_series = sys.modules["pandas"].Series
        try:
            series = make_series([coerce(value) if coerce else value])
        except (TypeError, ValueError, OverflowError):
            return None
        return rehearsal.of_series(self.schema, series, self.casts)


class ArrowTableRow(SparkContract):
    """Spark converts a table function's rows column by column."""

    schema: str
    way: str
    casts: Casts

    @property
    def quick_test(self) -> str:
        return "isinstance(value, tuple) and contract.is_plain(value)"

    @cached_property
    def is_plain(self) -> plain.Test:
        return plain.checker_for(self.schema, self.way, False)

    @cached_property
    def _columns(self) -> list[ThroughArrow | None]:
        return [self._contract_of(part) for part in self.declared.parts]

    def flaw_of(self, value: Any, inputs: Sequence[Any]) -> Flaw | None:
        width, is_direct = len(self.declared.parts), self.way == plain.ARROW
        if is_direct and width == 1 and not isinstance(value, tuple):
            value = (value,)
        if not isinstance(value, tuple | list):
            if width > 1 and isinstance(value, int | float):
                return wrong_type(value, REJECTED)
            if not (is_direct and isinstance(value, dict)):
                return None
        elif len(value) != width:
            return structs.wrong_length(value, REJECTED)
        flaws = [structs.misnamed(self.declared, value)]
        fields = structs.fields_of(self.declared, value)
        for column, (step, _, item) in zip(self._columns, fields, strict=True):
            if column and (flaw := column.flaw_of(item, ())):
                flaws.append(flaw.under(step))
        return gravest(filter(None, flaws))

    def _contract_of(self, column: Declared) -> ThroughArrow | None:
        if self.way == plain.PANDAS and column.parts:  # Spark has looser converters for these
            return None
        return ThroughArrow(column.schema, self.way, self.way == plain.ARROW, self.casts)
