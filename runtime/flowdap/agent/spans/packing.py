"""Values and keys, in forms that can leave the process and that nothing changes afterwards."""

import pickle
from collections.abc import Sequence
from typing import Any
from zlib import crc32

from flowdap import udfs
from flowdap.probes.kinds import SCALARS

MAX_STATE_BYTES = 8 << 20
_LONGEST_FINGERPRINTED = 64
_FEWEST_JOINED = 64


class _Words:
    """A list of strings, such as tokens. As one text it pickles and loads in half the time."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __reduce__(self) -> tuple[Any, ...]:
        return str.split, (self._text, "\0")

    @classmethod
    def or_as_it_is(cls, value: object) -> object:
        if type(value) is not list or len(value) < _FEWEST_JOINED or set(map(type, value)) != {str}:
            return value
        text = "\0".join(value)
        return cls(text) if text.count("\0") == len(value) - 1 else value


def pack(value: object) -> bytes:
    try:
        payload = pickle.dumps(_Words.or_as_it_is(value), pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError):  # as for a class that came by value
        if udfs.pickle_by_value is None:
            raise
        payload = udfs.pickle_by_value(value)
    if len(payload) > MAX_STATE_BYTES:
        raise OverflowError(f"the value is over the limit of {MAX_STATE_BYTES >> 20} MiB")
    return payload


unpack = pickle.loads


def key_text(key: Any) -> str:
    """The same for equal keys, though an engine may give 1 to one UDF and 1.0 to the next."""
    if type(key).__module__ == "numpy" and key.shape == ():
        key = key.item()
    if isinstance(key, tuple | list):
        return f"({', '.join(map(key_text, key))})"
    if isinstance(key, bool) or (isinstance(key, float) and key.is_integer()):
        return repr(int(key))
    text = repr(key)
    is_address = text.startswith("<") and " at 0x" in text
    if is_address or hasattr(key, "shape") or isinstance(key, set | frozenset):
        raise TypeError(f"a {type(key).__name__} cannot serve as a key")
    return text


def fingerprint(args: Sequence[Any]) -> int | None:
    """Tells a call that is repeated from another with the same key. None if it cannot be sure."""
    fields: list[object] = []
    for each in args:
        if isinstance(each, dict | tuple | list) and len(each) <= _LONGEST_FINGERPRINTED:
            fields += each.values() if isinstance(each, dict) else each
        else:
            fields.append(each)
    return crc32(ascii(fields).encode()) if SCALARS.issuperset(map(type, fields)) else None
