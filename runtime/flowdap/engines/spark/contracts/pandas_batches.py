"""Contracts of UDFs that give a pandas Series or DataFrame."""

import sys
from collections.abc import Iterator, Sequence, Sized
from typing import Any

from flowdap.engines.spark import batches
from flowdap.engines.spark.contracts import columns, series
from flowdap.engines.spark.contracts.base import SparkContract
from flowdap.engines.spark.contracts.flaws import REJECTED, Flaw, gravest, is_a, wrong_type
from flowdap.engines.spark.contracts.rehearsal import Casts

SCALAR, STREAM, GROUP = "scalar", "stream", "group"
"""Spark ignores all spare columns of the first, the trailing ones of the next, none of the last."""


class PandasBatch(SparkContract):
    schema: str
    role: str
    matches_names: bool
    casts: Casts

    @property
    def quick_test(self) -> str:
        return "contract.is_plain(value)" if self._container == "Series" else "False"

    def is_plain(self, value: Any) -> bool:
        return (
            type(value) is getattr(sys.modules.get("pandas"), "Series", None)
            and series.needs_no_look(self.declared, value.dtype)
            and (self.role != SCALAR or len(value) == batches.rows_due)
        )

    def promise(self, label: str) -> str:
        return f"a {self._container} of {label}"

    def flaw_of(self, value: Any, inputs: Sequence[Any]) -> Flaw | None:
        if not is_a(value, "pandas", self._container):
            may_pass = self.role == SCALAR and _is_much_like_a_series(value)
            return None if may_pass else wrong_type(value, REJECTED)
        keeps_length = self.role == SCALAR and inputs and _is_as_it_came(inputs[0])
        if keeps_length and len(value) != len(inputs[0]):
            return columns.wrong_length(len(value), len(inputs[0]))
        if self.declared.kind != "struct":
            return series.flaw_of(self.declared, value, self.casts)
        if len(value.columns) == 0:  # the usual way to say "no rows"
            return None
        return self._flaw_of_columns(list(value.columns)) or gravest(self._flaws_of_values(value))

    @property
    def _container(self) -> str:
        return "DataFrame" if self.declared.kind == "struct" else "Series"

    def _flaw_of_columns(self, labels: list[object]) -> Flaw | None:
        wanted = self.declared.names
        by_name = _has_names(labels) and (self.matches_names or self.role == STREAM)
        if self.role == SCALAR and by_name:
            labels = [label for label in labels if label in wanted]
        elif self.role != GROUP:
            labels = labels[: len(wanted)]
        if by_name:
            return columns.wrong_names(wanted, labels, "a DataFrame")
        if len(labels) != len(wanted):
            return columns.wrong_count(len(labels), "a DataFrame")
        return None

    def _flaws_of_values(self, frame: Any) -> Iterator[Flaw]:
        labels, dtypes = list(frame.columns), list(frame.dtypes)
        by_name = self.matches_names and _has_names(labels)
        for position, (name, part) in enumerate(
            zip(self.declared.names, self.declared.parts, strict=True)
        ):
            index = labels.index(name) if by_name else position
            if series.needs_no_look(part, dtypes[index]):
                continue
            if flaw := series.flaw_of(part, frame.iloc[:, index], self.casts):
                yield flaw.under(f"column {name}")


def _has_names(labels: list[object]) -> bool:
    return any(isinstance(label, str) for label in labels)


def _is_much_like_a_series(value: object) -> bool:
    """An Index, say: Spark never asks a scalar UDF's result for its class."""
    is_duck = isinstance(value, Sized) and hasattr(value, "array")
    return is_duck and not is_a(value, "pandas", "Series", "DataFrame")


def _is_as_it_came(batch: Any) -> bool:
    """A UDF that drops rows from its input in place leaves no way to tell the batch's length."""
    index = getattr(batch, "index", None)
    return is_a(index, "pandas", "RangeIndex") and (batch.index.start, batch.index.step) == (0, 1)
