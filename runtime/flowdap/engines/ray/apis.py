"""What each of Ray Data's methods needs of its UDF."""

from collections.abc import Callable, Mapping
from typing import Any

from flowdap import udfs
from flowdap.contracts import Contract
from flowdap.engines.ray import contracts
from flowdap.records import Record

NO_ROW: dict[str, object] = {}
"""What a skipped row of a `map` gives. It passes Ray's check, and is then left out."""


class Api(Record):
    kind: str
    skip: Callable[..., object] | None
    contract: Contract | None = None
    count_rows: Callable[..., int] | None = None
    count_output: Callable[[Any], int] | None = None
    yields: "Api | None" = None
    """What differs for a generator, if the method takes one."""

    def traits(self, is_generator: bool) -> dict[str, Any]:
        api = self.yields if is_generator and self.yields else self
        return {
            "kind": api.kind,
            "skip": api.skip,
            "contract": api.contract,
            "count_rows": api.count_rows,
            "count_output": api.count_output,
            "iterates": api is self.yields,
        }


def no_row(_row: object) -> object:
    return NO_ROW


def no_batch(_batch: object) -> object:
    return {}


def false(_row: object) -> bool:
    return False


def rows_in(batch: Any) -> int:
    return len(next(iter(batch.values()), ()) if isinstance(batch, Mapping) else batch)


def rows_kept(verdict: object) -> int:
    return 1 if verdict else 0


def _batched(kind: str) -> Api:
    api = Api(kind, no_batch, contracts.Batch(), rows_in, rows_in)
    return api.replace(yields=api.replace(skip=udfs.nothing))


MAP = Api("map", no_row, contracts.Row())
FILTER = Api("filter", false, count_output=rows_kept)
FLAT_MAP = Api(
    "flat_map",
    udfs.nothing,
    contracts.Rows(),
    count_output=len,
    yields=Api("flat_map", udfs.nothing, contracts.Row()),
)
MAP_BATCHES = _batched("map_batches")
MAP_GROUPS = _batched("map_groups")
ADD_COLUMN = Api("add_column", None, count_rows=rows_in, count_output=len)
