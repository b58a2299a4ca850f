"""What the codec can carry. The messages of a run are in `league.runtime.messages`."""

from dataclasses import dataclass

KINDS: dict[str, type["Message"]] = {}


class Message:
    """A frozen record of plain values and numpy arrays. Subclassing it makes the record known to the codec."""

    def __init_subclass__(cls) -> None:
        KINDS[cls.__name__] = cls


@dataclass(frozen=True)
class Goodbye(Message):
    """From any server: this connection is over."""

    reason: str
    final: bool = False  # whether a new connection would be refused too
