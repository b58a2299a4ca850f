"""What a game declares and does. The rest of the system knows a game only through this file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Integers: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]
Flags: TypeAlias = NDArray[np.bool_]
Observations: TypeAlias = NDArray[Any]


@dataclass(frozen=True, slots=True)
class GameSpec:
    name: str  # canonical: the registry makes the same game from it
    version: int  # raised when the rules or the observations change
    seats: tuple[str, ...]
    observation_shape: tuple[int, ...]
    observation_dtype: str
    actions: int
    per_point_actions: bool = False  # observations are [planes, H, W], and action r * W + c plays at row r, column c
    ownership: bool = False  # a finished game gives each point an owner, and owning more is better


@dataclass(frozen=True, slots=True)
class Step:
    """What one move in each of G games led to."""

    rewards: Floats  # [G, seats]
    terminated: Flags  # [G], over by the rules
    truncated: Flags  # [G], cut short, so that the future still has a value


@dataclass(frozen=True, slots=True)
class Record:
    """A finished game as a file's content."""

    suffix: str
    text: str


class GameBatch(Protocol):
    """Many games in play. Each method takes `games`, the indices of the G games to work on.

    One seat is to move in each game, and it may be the same seat many times in a row.
    """

    def reset(self, games: Integers) -> None: ...

    def to_move(self, games: Integers) -> Integers:
        """The seat to move, [G]."""

    def observe(self, games: Integers, seats: Integers) -> tuple[Observations, Flags]:
        """What those seats see, [G, *observation_shape], and the actions a policy may choose, [G, actions]."""

    def legal(self, games: Integers) -> Flags:
        """What the rules let the seat to move do, [G, actions]. This may be more than a policy is offered."""

    def step(self, games: Integers, actions: Integers) -> Step:
        """Play one action in each game. An illegal one raises ValueError, and then no game has changed."""

    def ownership(self, game: int, seat: int) -> Floats:
        """For each point of a finished game, 1 if it is the seat's and -1 if another's; empty unless declared."""


class Game(Protocol):
    @property
    def spec(self) -> GameSpec: ...

    def batch(self, size: int) -> GameBatch:
        """`size` games at their start."""

    def record(self, actions: Sequence[int], players: Sequence[str], resigned: int | None = None) -> Record:
        """Write down a game, given the name of the player in each seat and the seat that resigned, if one did."""

    def as_openspiel(self) -> Any:
        """The `pyspiel.Game` with the same actions, for OpenSpiel's search."""
