"""Messages as length-prefixed frames, with no I/O.

A message is one frame of JSON. Any `bytes` in it go ahead of it, as raw frames.
"""

import json
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Any

from flowdap.records import Record
from flowdap.wire import messages

MAX_FRAME_BYTES = 16 * 1024 * 1024
MAX_RAW_FRAMES = 32

_PREFIX_BYTES = 4
_TAG = "@"
_RAW = b"\0"
_PLAIN = frozenset({str, int, float, bool, type(None)})
_to_json = json.JSONEncoder(separators=(",", ":")).encode
_TYPES = {
    kind.__name__: kind for kind in vars(messages).values() if kind in Record.__subclasses__()
}


class WireError(ConnectionError):
    """The peer does not speak the protocol."""


def encode(message: object) -> bytes:
    frames: list[bytes] = []
    frames.append(_to_json(_tagged(message, frames)).encode())
    _check_size(len(frames[-1]), raw_frames=len(frames) - 1)
    return b"".join(len(frame).to_bytes(_PREFIX_BYTES) + frame for frame in frames)


class Decoder:
    def __init__(self) -> None:
        self._buffer = bytearray()
        self._raw: deque[bytearray] = deque()
        self._from_json = json.JSONDecoder(object_hook=partial(_untagged, self._raw)).decode

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def __iter__(self) -> Iterator[object]:
        """The messages that are complete so far."""
        while len(self._buffer) >= _PREFIX_BYTES:
            size = int.from_bytes(self._buffer[:_PREFIX_BYTES])
            _check_size(size, raw_frames=len(self._raw))
            end = _PREFIX_BYTES + size
            if len(self._buffer) < end:
                return
            payload = self._buffer[_PREFIX_BYTES:end]
            del self._buffer[:end]
            if payload.startswith(_RAW):
                self._raw.append(payload[1:])
            else:
                yield self._decode(payload)

    def _decode(self, payload: bytearray) -> object:
        try:
            message = self._from_json(payload.decode())
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise WireError(f"malformed message: {error!r}") from None
        if not isinstance(message, Record):
            raise WireError("malformed message: it has no type")
        return message


def _untagged(raw: deque[bytearray], value: dict[str, Any]) -> object:
    if _TAG not in value:
        return value
    name, *fields = value[_TAG]
    if name == "bytes":
        return b"".join(raw.popleft() for _ in range(fields[0]))
    if name == "dict":
        return dict(fields)
    return _TYPES[name](*fields)


def _check_size(size: int, raw_frames: int) -> None:
    if size > MAX_FRAME_BYTES:
        raise WireError(f"a message of {size:,} bytes is over the limit of {MAX_FRAME_BYTES:,}")
    if raw_frames > MAX_RAW_FRAMES:
        raise WireError(f"a message's data is over the limit of {MAX_RAW_FRAMES} frames")


def _tagged(value: Any, raw: list[bytes]) -> Any:
    match value:
        case Record():
            return {_TAG: [type(value).__name__, *_tagged(tuple(value), raw)]}
        case list() | tuple():
            return [each if type(each) in _PLAIN else _tagged(each, raw) for each in value]
        case dict() if _TAG in value:
            return {_TAG: ["dict", *_tagged(list(value.items()), raw)]}
        case dict():
            return {key: _tagged(each, raw) for key, each in value.items()}
        case bytes():
            starts = range(0, len(value), MAX_FRAME_BYTES - 1)
            raw += (_RAW + value[start : start + MAX_FRAME_BYTES - 1] for start in starts)
            return {_TAG: ["bytes", len(starts)]}
    return value
