"""Plain records that cost next to nothing to define.

Every worker defines all of them as it starts. As named tuples or dataclasses they would take a
third of its start-up.
"""

from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import Any, ClassVar, Self, dataclass_transform


@dataclass_transform()
class Record:
    __match_args__: ClassVar[tuple[str, ...]] = ()
    _required: ClassVar[frozenset[str]] = frozenset()
    _identity: ClassVar[Callable[[object], object]]

    def __init_subclass__(cls) -> None:
        cls.__match_args__ = tuple(cls.__annotations__)  # type: ignore[misc]
        cls._required = frozenset(name for name in cls.__match_args__ if not hasattr(cls, name))
        cls._identity = attrgetter("__class__", *cls.__match_args__)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        names = self.__match_args__
        for index, value in enumerate(args[: len(names)]):
            kwargs[names[index]] = value
        self.__dict__ = kwargs
        if len(args) > len(names) or not kwargs.keys() >= self._required:
            raise TypeError(f"{type(self).__name__} takes {', '.join(names) or 'nothing'}")

    @classmethod
    def from_fields(cls, fields: Iterable[object]) -> Self:
        """All of them, in order. It takes a third of the constructor's time."""
        record = object.__new__(cls)
        record.__dict__ = dict(zip(cls.__match_args__, fields, strict=True))
        return record

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getattribute__, self.__match_args__)

    def __eq__(self, other: object) -> bool:
        return (kind := type(self)) is type(other) and kind._identity(self) == kind._identity(other)

    def __hash__(self) -> int:
        return hash(type(self)._identity(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self))})"

    def replace(self, **changes: Any) -> Self:
        changed = object.__new__(type(self))
        changed.__dict__ = self.__dict__ | changes
        return changed
