"""What a match asks of a player, and the simplest one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from league.games.protocol import Flags, Integers, Observations

RESIGN = -1
POLICY_TEMPERATURE = 0.2  # nearly as strong as the top move, and games still differ


@dataclass(frozen=True, slots=True)
class Turns:
    """The G games in which a player is to move."""

    seats: Integers  # [G]
    observations: Observations  # [G, ...]
    masks: Flags  # [G, actions], what a policy is offered
    legal: Flags  # [G, actions], what the referee accepts
    histories: list[list[int]]  # the actions so far in each game


class PlayerFailure(Exception):
    """The player could not go on. Its game has no result."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(f"{kind}: {detail}")
        self.kind, self.detail = kind, detail


class Player(Protocol):
    tables: int  # the games that it can play at once

    def begin(self, seed: int) -> None:
        """New games start."""

    def act(self, turns: Turns) -> Integers:
        """An action or RESIGN for each game."""

    def close(self) -> None:
        """Let go of any process. Safe to call twice, and from another thread."""


@dataclass(frozen=True, slots=True)
class Entrant:
    """A side in a match, which makes one player for each of its threads."""

    name: str
    make_player: Callable[[], Player]


class RandomPlayer:
    """Uniform over the actions that a policy is offered."""

    tables = 64

    def begin(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def act(self, turns: Turns) -> Integers:
        return np.array([self._random.choice(np.flatnonzero(mask)) for mask in turns.masks])

    def close(self) -> None:
        pass
