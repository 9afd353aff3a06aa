"""Messages as length-prefixed frames, with no I/O.

A message is one frame of JSON. Any `bytes` in it go ahead of it, as raw frames.
"""

import json
from collections import deque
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
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_TYPES = {
    kind.__name__: kind for kind in vars(messages).values() if kind in Record.__subclasses__()
}


class WireError(ConnectionError):
    """The peer does not speak the protocol."""


def encode(message: object) -> bytes:
    raw: list[bytes] = []
    text = _to_json(_tagged(message, raw)).encode()
    _check_size(len(text), raw_frames=len(raw))
    return b"".join([len(frame).to_bytes(_PREFIX_BYTES) + frame for frame in (*raw, text)])


class Decoder:
    def __init__(self) -> None:
        self._buffer = bytearray()
        self._raw: deque[bytearray] = deque()
        self._from_json = json.JSONDecoder(object_hook=partial(_untagged, self._raw)).raw_decode

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def take(self) -> Record | None:
        """The next message, if it is complete."""
        while len(self._buffer) >= _PREFIX_BYTES:
            size = int.from_bytes(self._buffer[:_PREFIX_BYTES])
            _check_size(size, raw_frames=len(self._raw))
            end = _PREFIX_BYTES + size
            if len(self._buffer) < end:
                break
            payload = self._buffer[_PREFIX_BYTES:end]
            del self._buffer[:end]
            if not payload.startswith(_RAW):
                return self._decode(payload)
            self._raw.append(payload[1:])
        return None

    def _decode(self, payload: bytearray) -> Record:
        try:
            message, end = self._from_json(text := payload.decode())
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise WireError(f"malformed message: {error!r}") from None
        if end < len(text) or not isinstance(message, Record):
            raise WireError("malformed message: it is not one record")
        return message


def _untagged(raw: deque[bytearray], value: dict[str, Any]) -> object:
    if _TAG not in value:
        return value
    name, *fields = value[_TAG]
    if name == "bytes":
        return b"".join(raw.popleft() for _ in range(fields[0]))
    if name == "dict":
        return dict(fields)
    return _TYPES[name].from_fields(fields)


def _check_size(size: int, raw_frames: int) -> None:
    if size > MAX_FRAME_BYTES:
        raise WireError(f"a message of {size:,} bytes is over the limit of {MAX_FRAME_BYTES:,}")
    if raw_frames > MAX_RAW_FRAMES:
        raise WireError(f"a message's data is over the limit of {MAX_RAW_FRAMES} frames")


def _tagged(value: Any, raw: list[bytes]) -> Any:
    if isinstance(value, (Record, list, tuple)):
        parts = [each if type(each) in _PLAIN else _tagged(each, raw) for each in value]
        return {_TAG: [type(value).__name__, *parts]} if isinstance(value, Record) else parts
    if isinstance(value, dict):
        if _TAG in value:
            return {_TAG: ["dict", *_tagged(list(value.items()), raw)]}
        return {key: _tagged(each, raw) for key, each in value.items()}
    if isinstance(value, bytes):
        starts = range(0, len(value), MAX_FRAME_BYTES - 1)
        raw += (_RAW + value[start : start + MAX_FRAME_BYTES - 1] for start in starts)
        return {_TAG: ["bytes", len(starts)]}
    return value
