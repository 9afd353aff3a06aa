"""Contracts of UDFs that give pyarrow's arrays, record batches or tables."""

from collections.abc import Sequence
from typing import Any

from flowdap.engines.spark.contracts import columns, rehearsal
from flowdap.engines.spark.contracts.base import SparkContract
from flowdap.engines.spark.contracts.declared import FRACTIONS, INTEGER_BITS, Declared
from flowdap.engines.spark.contracts.flaws import REJECTED, SWAPPED, Flaw, is_a, wrong_type

# The JVM reads each of these with a getter of its own, which no other one answers.
_PRIMITIVES = {"bool", "int8", "int16", "int32", "int64", "float", "double", "string"}


class ArrowColumn(SparkContract):
    """Spark casts it, and fails rather than lose anything."""

    schema: str
    is_streamed: bool

    def promise(self, label: str) -> str:
        return f"an Array of {label}"

    def flaw_of(self, value: Any, inputs: Sequence[Any]) -> Flaw | None:
        if not is_a(value, "pyarrow", "Array"):
            # In place of an array, pyarrow takes whatever it can make one from.
            may_pass = not self.is_streamed and hasattr(value, "__iter__")
            return None if may_pass else wrong_type(value, REJECTED)
        if not self.is_streamed and inputs and len(value) != len(inputs[0]):
            return columns.wrong_length(len(value), len(inputs[0]))
        return _flaw_of_cast(self.declared, value)


class ArrowTable(SparkContract):
    """Spark matches its columns to the schema, in Python."""

    schema: str
    containers: tuple[str, ...]
    matches_names: bool
    casts: bool
    is_large: bool

    def promise(self, label: str) -> str:
        return f"a {' or '.join(self.containers)} of {label}"

    def flaw_of(self, value: Any, inputs: Sequence[Any]) -> Flaw | None:
        if not is_a(value, "pyarrow", *self.containers):
            return wrong_type(value, REJECTED)
        names, labels, of = self.declared.names, value.schema.names, f"a {type(value).__name__}"
        if not labels:
            return None
        if self.matches_names and (flaw := columns.wrong_names(names, labels, of)):
            return flaw
        if not self.matches_names and len(labels) != len(names):
            return columns.wrong_count(len(labels), of)
        for position, (name, part) in enumerate(zip(names, self.declared.parts, strict=True)):
            column = value.column(labels.index(name) if self.matches_names else position)
            if flaw := self._flaw_of_column(part, column):
                return flaw.under(f"column {name}")
        return None

    def _flaw_of_column(self, declared: Declared, column: Any) -> Flaw | None:
        if self.casts:
            return _flaw_of_cast(declared, column)
        if declared.is_known and column.type != rehearsal.arrow_type(
            declared.schema, self.is_large
        ):
            return Flaw("WrongType", str(column.type), REJECTED)
        return None


class UncheckedBatch(SparkContract):
    """`mapInArrow` hands its batches to the JVM as they are, which reads them by position."""

    schema: str

    def promise(self, label: str) -> str:
        return f"a RecordBatch of {label}"

    def flaw_of(self, value: Any, inputs: Sequence[Any]) -> Flaw | None:
        if not is_a(value, "pyarrow", "RecordBatch"):
            return wrong_type(value, REJECTED)
        names, labels = self.declared.names, tuple(value.schema.names)
        if not value.num_rows:
            return None
        if len(labels) < len(names):
            return columns.wrong_count(len(labels), "a RecordBatch")
        for name, part, column in zip(names, self.declared.parts, value.columns, strict=False):
            if _is_unreadable(part, column):
                return Flaw("WrongType", str(column.type), REJECTED, f"column {name}")
        if labels != names and set(labels) == set(names):
            return Flaw("WrongColumns", "these columns in another order", SWAPPED)
        return None


def _is_unreadable(declared: Declared, column: Any) -> bool:
    return (
        declared.kind in (*INTEGER_BITS, *FRACTIONS, "boolean", "string")
        and str(column.type) in _PRIMITIVES
        and column.type != rehearsal.arrow_type(declared.schema)
        and column.null_count < len(column)
    )


def _flaw_of_cast(declared: Declared, column: Any) -> Flaw | None:
    if not declared.is_known or rehearsal.can_cast(declared.schema, column):
        return None
    return Flaw("WrongType", f"{column.type} that cannot be cast without loss", REJECTED)
