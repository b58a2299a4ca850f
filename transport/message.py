"""The base class of messages. The messages of a run are in `league.runtime.messages`."""

from dataclasses import dataclass

KINDS: dict[str, type["Message"]] = {}


class Message:
    """A frozen record of plain values and numpy arrays. Each subclass registers itself with the codec."""

    def __init_subclass__(cls) -> None:
        KINDS[cls.__name__] = cls


@dataclass(frozen=True)
class Goodbye(Message):
    """Sent by a server to end a connection."""

    reason: str
    final: bool = False  # whether a new connection would be refused too
