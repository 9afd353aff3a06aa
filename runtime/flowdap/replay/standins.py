"""What a replay has in place of things that only the job had."""

from typing import Any, NoReturn


class Unavailable(BaseException):
    """The call cannot be replayed. Not an Exception, which the UDF might catch and so "pass"."""


class Missing:
    """A part that could not be saved. It is harmless until the call uses it."""

    def __init__(self, what: str) -> None:
        self._what = what

    def __repr__(self) -> str:
        return f"<{self._what}: not recorded>"

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise Unavailable(f"it uses a {self._what}, which could not be recorded")

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        self._refuse()

    __call__ = __iter__ = __next__ = __len__ = __getitem__ = __setitem__ = _refuse
    __enter__ = __exit__ = __aenter__ = __aexit__ = _refuse


class Row(tuple[Any, ...]):
    """Spark's, for a machine without Spark."""

    __fields__: list[str]

    def asDict(self) -> dict[str, Any]:
        return dict(zip(self.__fields__, self, strict=True))

    def __contains__(self, name: object) -> bool:
        return name in self.__fields__

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(self.__fields__.index(key) if isinstance(key, str) else key)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name not in self:
            raise AttributeError(name)
        return self[name]


def spark_row(fields: list[str], values: tuple[Any, ...]) -> Row:
    row = Row(values)
    row.__fields__ = fields
    return row
