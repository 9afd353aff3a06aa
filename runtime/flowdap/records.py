"""Plain records that cost next to nothing to define.

Every worker defines all of them as it starts. As named tuples or dataclasses they would take a
third of its start-up.
"""

from collections.abc import Iterator
from typing import Any, ClassVar, Self, dataclass_transform


@dataclass_transform()
class Record:
    __match_args__: ClassVar[tuple[str, ...]] = ()
    _required: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls) -> None:
        cls.__match_args__ = tuple(cls.__annotations__)  # type: ignore[misc]
        cls._required = frozenset(name for name in cls.__match_args__ if not hasattr(cls, name))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        names, fields = self.__match_args__, vars(self)
        fields.update(zip(names, args, strict=False), **kwargs)
        if len(args) > len(names) or not fields.keys() >= self._required:
            raise TypeError(f"{type(self).__name__} takes {', '.join(names) or 'nothing'}")

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getattribute__, self.__match_args__)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self))})"

    def replace(self, **changes: Any) -> Self:
        return type(self)(**vars(self) | changes)
