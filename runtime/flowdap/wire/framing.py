"""Messages as length-prefixed JSON, with no I/O."""

import json
from collections.abc import Iterator
from typing import Any

from flowdap.wire import messages

MAX_FRAME_BYTES = 16 * 1024 * 1024

_PREFIX_BYTES = 4
_TAG = "@"
_TYPES = {
    name: kind
    for name, kind in vars(messages).items()
    if isinstance(kind, type) and issubclass(kind, tuple)
}


class WireError(ConnectionError):
    """The peer does not speak the protocol."""


def encode(message: object) -> bytes:
    payload = json.dumps(_tagged(message), separators=(",", ":")).encode()
    _check_size(len(payload))
    return len(payload).to_bytes(_PREFIX_BYTES) + payload


class Decoder:
    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def __iter__(self) -> Iterator[object]:
        """The messages that are complete so far."""
        while len(self._buffer) >= _PREFIX_BYTES:
            size = int.from_bytes(self._buffer[:_PREFIX_BYTES])
            _check_size(size)
            end = _PREFIX_BYTES + size
            if len(self._buffer) < end:
                return
            payload = self._buffer[_PREFIX_BYTES:end]
            del self._buffer[:end]
            yield _decode(payload)


def _check_size(size: int) -> None:
    if size > MAX_FRAME_BYTES:
        raise WireError(f"a message of {size:,} bytes is over the limit of {MAX_FRAME_BYTES:,}")


def _tagged(value: Any) -> object:
    if hasattr(value, "_fields"):
        return {_TAG: [type(value).__name__, *map(_tagged, value)]}
    return [_tagged(each) for each in value] if isinstance(value, list | tuple) else value


def _untagged(value: dict[str, Any]) -> object:
    if _TAG not in value:
        return value
    name, *fields = value[_TAG]
    return _TYPES[name](*fields)


def _decode(payload: bytearray) -> object:
    try:
        message = json.loads(payload, object_hook=_untagged)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise WireError(f"malformed message: {error!r}") from None
    if not isinstance(message, tuple):
        raise WireError("malformed message: it has no type")
    return message
