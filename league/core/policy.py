"""The protocol between a batch of games and whatever chooses their actions."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np

from league.games.protocol import Action, Actions, Arrays, Flags, Floats, GameBatch, GameSpec, Integers, Observations

RESIGN = -1  # an action that only an engine plays
PROBABILITIES = "probabilities"  # an extra that any network gives: [B, actions]
VERSIONS = "versions"  # an extra that any network gives: [B], the version of the weights that chose


@dataclass(frozen=True, slots=True)
class Positions:
    """The games behind a request's B rows, for a player that needs more than observations. They cross no socket."""

    batch: GameBatch
    games: Integers  # [B], indices in the batch
    seats: Integers  # [B]
    histories: Sequence[list[Action]]  # the actions so far in every game of the batch, if the rollout keeps them
    spec: GameSpec
    seeds: Integers  # of every game of the batch


@dataclass(frozen=True, slots=True)
class Request:
    """B decisions to make."""

    observations: Observations  # [B, *observation_shape]
    masks: Flags  # [B, actions]
    memories: Floats  # [B, memory]: zeros at a seat's first decision, and then those of its last
    temperature: float | None = 1.0  # None lets the league's slots choose it, member by member
    seed: int | None = None  # of the draw. With None, a network draws nothing and plays its top action.
    extras: tuple[str, ...] = ()  # the names of the arrays that are wanted beside the actions
    members: Sequence[str] = ()  # [B], who is to answer each row, where one policy stands for several
    positions: Positions | None = None

    def __len__(self) -> int:
        return len(self.masks)

    def rows(self, rows: Integers) -> Self:
        """Return a request for these rows alone."""
        positions = self.positions
        if positions:
            positions = dataclasses.replace(positions, games=positions.games[rows], seats=positions.seats[rows])
        return dataclasses.replace(
            self,
            observations=self.observations[rows],
            masks=self.masks[rows],
            memories=self.memories[rows],
            members=[self.members[row] for row in rows.tolist()] if self.members else (),
            positions=positions,
        )


@dataclass(frozen=True, slots=True)
class Decision:
    """The answer to a request."""

    actions: Actions
    memories: Floats  # [B, memory], to be sent back with each seat's next observation
    extras: Arrays = field(default_factory=dict)  # each [B, ...]: those of the wanted ones that this policy has

    def result(self) -> Self:
        """A decision that is already made is its own `Pending`."""
        return self

    def rows(self, rows: Integers | slice) -> Self:
        extras = {name: array[rows] for name, array in self.extras.items()}
        return type(self)(self.actions[rows], self.memories[rows], extras)

    @classmethod
    def gathered(cls, request: Request, parts: Sequence[tuple[Integers, "Decision"]]) -> Self:
        """Join decisions that each answer some rows of a request. An extra is zero in rows whose part lacks it."""
        first, memories = parts[0][1].actions, request.memories.copy()
        actions = np.empty((len(request), *first.shape[1:]), first.dtype)
        extras: Arrays = {}
        for rows, part in parts:
            actions[rows], memories[rows] = part.actions, part.memories
            for name, array in part.extras.items():
                if name not in extras:
                    extras[name] = np.zeros((len(request), *array.shape[1:]), array.dtype)
                extras[name][rows] = array
        return cls(actions, memories, extras)


class Pending(Protocol):
    def result(self) -> Decision:
        """Wait for the decision."""


class Policy(Protocol):
    """A network, the league's slots here or on a server, a mixture, or scripted players."""

    memory: int  # the number of values that a seat carries from one decision to the next

    def submit(self, request: Request) -> Pending:
        """Start on a request. A remote policy returns at once, so that the caller can step other games meanwhile."""


class LoadablePolicy(Policy, Protocol):
    """A policy with weights, which can fill one of the league's slots."""

    version: int  # of its weights, or -1 before it has any

    def load(self, version: int, weights: Arrays) -> None: ...

    def weights(self) -> Arrays: ...


def playing_temperature(spec: GameSpec) -> float:
    """Return the temperature at which checkpoints play.

    At 0.2 a policy is nearly as strong as its top action, and its games still differ. Where information is hidden,
    good play against an opponent has to be random, so the policy is left as it is.
    """
    return 1.0 if spec.hidden_information and not spec.cooperative else 0.2
