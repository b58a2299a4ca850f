"""Players: whatever takes a seat in a match. Unlike a policy, a player begins games, keeps state and may resign."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from league.core.policy import Decision, Policy, Request
from league.games.actions import random_actions
from league.games.protocol import Action, Actions, Flags, GameBatch, GameSpec, Integers, Observations


@dataclass(frozen=True, slots=True)
class Turns:
    """The G games in which a player is to move."""

    games: Integers  # [G], their indices in the batch
    seats: Integers  # [G]
    observations: Observations  # [G, ...]
    masks: Flags  # [G, actions], the actions that a policy is offered
    histories: list[list[Action]]  # the actions so far in each game
    batch: GameBatch  # for engines and search, which play only games where nothing is hidden
    spec: GameSpec


class PlayerFailure(Exception):
    """The player could not go on. Its game has no result."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(f"{kind}: {detail}")
        self.kind, self.detail = kind, detail


class Player(Protocol):
    capacity: int  # the number of games that it can play at once

    def begin(self, seed: int) -> None:
        """Forget earlier games, since new ones are starting."""

    def act(self, turns: Turns) -> Actions:
        """Return an action or RESIGN for each game."""

    def close(self) -> None:
        """End any process of the player's. It is safe to call this twice, and from another thread."""


@dataclass(frozen=True, slots=True)
class Entrant:
    """One of the two in a match. The match makes one player of it for each of its threads."""

    name: str
    make_player: Callable[[], Player]
    policy: Policy | None = None  # if it only samples from one. Two entrants that share a policy are self-play.


class Seating:
    """Players as a policy for the rollout loop. Each answers the rows of its member, and `others` answers the rest."""

    def __init__(self, players: Mapping[str, Player], others: Policy | None = None) -> None:
        self._players, self._others = players, others
        self.memory = others.memory if others else 0

    def submit(self, request: Request) -> Decision:
        names, parts = np.array(request.members, object), []
        is_left = np.ones(len(request), np.bool_)
        for member, player in self._players.items():
            if len(rows := np.flatnonzero(names == member)):
                parts.append((rows, Decision(player.act(_turns(request, rows)), request.memories[rows])))
                is_left[rows] = False
        if len(rows := np.flatnonzero(is_left)):
            assert self._others
            parts.append((rows, self._others.submit(request.rows(rows)).result()))
        return Decision.gathered(request, parts)


def _turns(request: Request, rows: Integers) -> Turns:
    positions = request.positions
    assert positions and positions.histories, "the rollout keeps no histories"
    games = positions.games[rows]
    histories = [positions.histories[game] for game in games]
    seen = request.observations[rows], request.masks[rows]
    return Turns(games, positions.seats[rows], *seen, histories, positions.batch, positions.spec)


class RandomPlayer:
    """Plays uniformly among the actions that a policy is offered."""

    capacity = 64

    def begin(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def act(self, turns: Turns) -> Actions:
        return random_actions(turns.spec, turns.masks, self._random)

    def close(self) -> None:
        pass


class PolicyPlayer:
    """Samples from a policy, and keeps a memory for each seat in each game."""

    capacity = 64

    def __init__(self, policy: Policy, spec: GameSpec, temperature: float) -> None:
        self._policy, self._seats, self._temperature = policy, len(spec.seats), temperature

    def begin(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._memories = np.zeros((self.capacity, self._seats, self._policy.memory), np.float32)

    def act(self, turns: Turns) -> Actions:
        where, seed = (turns.games, turns.seats), int(self._random.integers(2**63))
        request = Request(turns.observations, turns.masks, self._memories[where], self._temperature, seed)
        decision = self._policy.submit(request).result()
        self._memories[where] = decision.memories
        return decision.actions

    def close(self) -> None:
        pass
