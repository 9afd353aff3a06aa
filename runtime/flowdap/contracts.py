"""What an engine needs of a UDF's result, and would silently null, mangle or reject otherwise."""

from collections.abc import Mapping, Sequence

from flowdap.records import Record


class Broken(Record):
    """In words that hold no data, since they may go to a log."""

    kind: str
    """As an exception's name would be: `WrongType`, `WrongLength`, `WrongColumns`, `OutOfRange`."""
    declared: str
    """Completes "should return …"."""
    returned: str
    """Completes "but returned …"."""
    outcome: str
    """A sentence: what the engine does with it."""


class Contract(Record):
    """It travels to the workers, and is compared by its fields, which must be hashable."""

    @property
    def quick_test(self) -> str:
        """Source of a test that is true only of a fine `value`, and spares most rows `check`.

        It may name `contract` and builtins, may have no scope of its own, and must not raise.
        """
        return "False"

    def check(
        self, value: object, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Broken | None:
        """Of a result or, where the engine iterates, of an item. It must change nothing.

        Where in doubt it says None: the filter is on by default, so a false alarm is a fault.
        """
        raise NotImplementedError
