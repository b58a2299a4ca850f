"""Encodes a message as ZeroMQ frames: a msgpack header, then the bytes of each array.

The header is `[PROTOCOL, kind, fields]`. Each array in the fields is replaced by a msgpack extension value that packs
`[frame, dtype, shape]`.
"""

from collections.abc import Sequence
from typing import Any

import msgpack
import numpy as np

from league.transport.message import KINDS, Message

PROTOCOL = 1
MAX_FRAMES = 100_000
_ARRAY = 1  # msgpack extension code
DTYPES = {np.dtype(name).newbyteorder("<").str for name in ("bool", "uint8", "int64", "float32")}


class MalformedMessage(ValueError):
    """The frames are not a valid message."""

    pass


def encode(message: Message) -> list[bytes]:
    """Return a message's frames. Raise TypeError if the message holds a value that cannot be sent."""
    frames: list[bytes] = []

    def pack(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.str not in DTYPES:
            raise TypeError(f"a message cannot carry {getattr(value, 'dtype', type(value))}")
        frames.append(value.tobytes())
        return msgpack.ExtType(_ARRAY, msgpack.packb([len(frames), value.dtype.str, value.shape]))

    header = msgpack.packb([PROTOCOL, type(message).__name__, vars(message)], default=pack)
    return [header, *frames]


def decode(frames: Sequence[bytes]) -> Message:
    """Return the message in these frames. Raise MalformedMessage for any defect."""
    used = set[int]()

    def unpack(code: int, description: bytes) -> Any:
        frame, dtype, shape = msgpack.unpackb(description)
        if code != _ARRAY or dtype not in DTYPES:
            raise ValueError(f"unknown array type {dtype!r}")
        if type(frame) is not int or not 0 < frame < len(frames) or frame in used or min(shape, default=0) < 0:
            raise ValueError("an array has a bad frame or shape")
        used.add(frame)  # a frame is used once, or a short header could ask for a million copies
        return np.frombuffer(frames[frame], dtype).reshape(shape).copy()  # the copy is aligned and writable

    try:
        if len(frames) > MAX_FRAMES:
            raise ValueError(f"over {MAX_FRAMES:,} frames")
        protocol, kind, fields = msgpack.unpackb(frames[0], ext_hook=unpack)
        if protocol != PROTOCOL:
            raise ValueError(f"protocol {protocol!r}, where {PROTOCOL} was expected")
        return KINDS[kind](**fields)
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise MalformedMessage(f"it is malformed: {error!r:.150}") from error
