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


def pack(value: object) -> bytes:
    """A pickle. But a long list of strings is quicker as UTF-8, which never begins like one."""
    is_long_list = type(value) is list and len(value) >= _FEWEST_JOINED
    payload = (is_long_list and _joined(value)) or _pickled(value)
    if len(payload) > MAX_STATE_BYTES:
        raise OverflowError(f"the value is over the limit of {MAX_STATE_BYTES >> 20} MiB")
    return payload


def unpack(payload: bytes) -> Any:
    if payload.startswith(pickle.PROTO):
        return pickle.loads(payload)
    return payload.decode().split("\0")


def _joined(words: Any) -> bytes | None:
    if type(words[0]) is not str or [*map(type, words)].count(str) < len(words):
        return None
    text = "\0".join(words)
    try:
        return text.encode() if text.count("\0") < len(words) else None
    except UnicodeEncodeError:
        return None


def _pickled(value: object) -> bytes:
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError):  # as for a class that came by value
        if udfs.pickle_by_value is None:
            raise
        return udfs.pickle_by_value(value)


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
