"""What a match asks of a player, and the simplest: one that plays at random, and one that asks a policy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from league.games.protocol import Flags, Floats, GameBatch, GameSpec, Integers, Observations

RESIGN = -1


@dataclass(frozen=True, slots=True)
class Turns:
    """The G games in which a player is to move."""

    tables: Integers  # [G], their indices in the batch
    seats: Integers  # [G]
    observations: Observations  # [G, ...]
    masks: Flags  # [G, actions], what a policy is offered
    histories: list[list[int]]  # the actions so far in each game
    batch: GameBatch  # for engines and search, which play only games where nothing is hidden


@dataclass(frozen=True, slots=True)
class Choices:
    """A policy's answer for B rows."""

    actions: Integers  # [B]
    log_probs: Floats  # [B], of those actions
    memories: Floats  # [B, memory], to be given back with that seat's next observation
    probabilities: Floats  # [B, actions] if they were asked for, else [B, 0]
    settled: Floats  # [B], the mean size of the predicted ownership, or 0 if there is none


class Policy(Protocol):
    memory: int

    def choose(
        self,
        observations: Observations,
        masks: Flags,
        memories: Floats,
        temperature: float,
        seed: int,
        whole: bool = False,
    ) -> Choices:
        """`whole` asks for the probabilities too."""


def playing_temperature(spec: GameSpec) -> float:
    """0.2 is nearly as strong as the top move, and games still differ. Where play has to be random, it is left so."""
    return 1.0 if spec.hidden_information else 0.2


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
    """One of the two in a match, which makes one player for each of its threads."""

    name: str
    make_player: Callable[[], Player]
    policy: Policy | None = None  # if it does no more than sample from one. Two that share it are playing themselves


class RandomPlayer:
    """Uniform over the actions that a policy is offered."""

    tables = 64

    def begin(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def act(self, turns: Turns) -> Integers:
        return np.asarray(np.where(turns.masks, self._random.random(turns.masks.shape), -1).argmax(1))

    def close(self) -> None:
        pass


class PolicyPlayer:
    """Keeps a memory for each seat at each table."""

    tables = 64

    def __init__(self, policy: Policy, spec: GameSpec, temperature: float) -> None:
        self._policy, self._seats, self._temperature = policy, len(spec.seats), temperature

    def begin(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._memories = np.zeros((self.tables, self._seats, self._policy.memory), np.float32)

    def act(self, turns: Turns) -> Integers:
        where, seed = (turns.tables, turns.seats), int(self._random.integers(2**63))
        choices = self._policy.choose(turns.observations, turns.masks, self._memories[where], self._temperature, seed)
        self._memories[where] = choices.memories
        return choices.actions

    def close(self) -> None:
        pass
