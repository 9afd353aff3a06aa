"""Whether a batch has the columns and the length that Spark looks for."""

from collections.abc import Sequence

from flowdap.engines.spark.contracts.flaws import REJECTED, Flaw
from flowdap.wording import counted


def wrong_names(wanted: Sequence[str], given: Sequence[object], of: str) -> Flaw | None:
    """Names that were not declared are only counted: after a pivot they are data."""
    missing = [name for name in wanted if name not in given]
    spare = sum(name not in wanted for name in given)
    faults = [f"without {', '.join(missing)}"] if missing else []
    faults += [f"with {counted(spare, 'undeclared column')}"] if spare else []
    return Flaw("WrongColumns", f"{of} {' and '.join(faults)}", REJECTED) if faults else None


def wrong_count(count: int, of: str) -> Flaw:
    return Flaw("WrongColumns", f"{of} of {counted(count, 'column')}", REJECTED)


def wrong_length(length: int, wanted: int) -> Flaw:
    return Flaw("WrongLength", f"{counted(length, 'row')} for a batch of {wanted:,}", REJECTED)
