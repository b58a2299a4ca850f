"""Cuts large frames into pieces for sending over a network, and joins the pieces again.

ZeroMQ counts a peer as alive only when a whole frame has arrived, and sends heartbeats only between frames. So one
large frame on a slow link would look like silence. A piece of exactly PIECE_BYTES is continued by the next piece.
"""

from collections.abc import Iterable

PIECE_BYTES = 32 << 10


def cut(frames: Iterable[bytes]) -> list[memoryview]:
    """Cut each frame into full pieces and one last shorter piece, which may be empty."""
    return [
        memoryview(frame)[start : start + PIECE_BYTES]
        for frame in frames
        for start in range(0, len(frame) + 1, PIECE_BYTES)
    ]


def joined(pieces: Iterable[bytes]) -> list[bytes]:
    """Reassemble the frames from their pieces. A frame that lacks its last piece is left out."""
    frames = []
    begun = []
    for piece in pieces:
        begun.append(piece)
        if len(piece) != PIECE_BYTES:
            frames.append(b"".join(begun))
            begun.clear()
    return frames
