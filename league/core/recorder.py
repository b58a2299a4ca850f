"""From a batch of games in play to one trajectory for each seat that learns."""

import math
from dataclasses import dataclass

import numpy as np

from league.config.settings import LearnerSettings
from league.core.experience import Trajectories, places
from league.games import checks
from league.games.protocol import Flags, Floats, GameBatch, GameSpec, Integers, Observations, Step

NOBODY = -1


@dataclass(frozen=True, slots=True)
class Decisions:
    """The next move in each of G games."""

    games: Integers  # [G]
    seats: Integers  # [G]
    observations: Observations  # [G, ...]
    masks: Flags  # [G, actions]
    actions: Integers  # [G]
    log_probs: Floats  # [G]
    versions: Integers  # [G]
    memories: Floats  # [G, memory], after the decision
    settled: Floats  # [G], the mean size of the predicted ownership


class Recorder:
    """Plays decisions in a batch of games, and keeps each seat's own apart. No sign is ever flipped by move parity.

    There is little to learn once a board is settled, so in most games a seat's record ends there, and bootstraps.
    """

    def __init__(self, spec: GameSpec, batch: GameBatch, size: int, settings: LearnerSettings, memory: int = 0) -> None:
        self._spec, self._batch, self._settings = spec, batch, settings
        seats, unroll_length = (size, len(spec.seats)), settings.unroll_length
        shape = (*seats, unroll_length)
        self.memories = np.zeros((*seats, memory), np.float32)
        self._first_memories = np.zeros_like(self.memories)
        self._observations = np.zeros((*seats, unroll_length + 1, *spec.observation_shape), spec.observation_dtype)
        self._masks = np.zeros((*shape, spec.actions), np.bool_)
        self._actions = np.zeros(shape, np.int64)
        self._log_probs = np.zeros(shape, np.float32)
        self._versions = np.zeros(shape, np.int64)
        self._rewards = np.zeros(shape, np.float32)
        self._lengths = np.zeros(seats, np.int64)
        self._members = np.full(seats, NOBODY)
        self.to_the_end = np.zeros(size, np.bool_)

    def begin(self, games: Integers, seeds: Integers, members: Integers) -> None:
        """Start new games. `members`, [G, seats], is the live member that learns from each seat, or NOBODY."""
        self._batch.reset(games, seeds)
        self._members[games] = members
        self.to_the_end[games] = seeds % (self._settings.whole_every if self._spec.ownership else 1) == 0
        self._lengths[games] = self.memories[games] = self._first_memories[games] = 0

    def has_enough(self, games: Integers) -> Flags:
        """Whether nothing more of each will be recorded."""
        return np.asarray(self._members[games].max(1) == NOBODY)

    def play(self, decisions: Decisions) -> tuple[Step, list[Trajectories]]:
        """Step the games. Returns the step, and the trajectories that are now complete."""
        games, seats, complete = decisions.games, decisions.seats, []
        lengths = self._lengths[games, seats]
        enough = (decisions.settled > self._settings.settled) & ~self.to_the_end[games] & (lengths > 0)
        if (full := enough | (lengths == self._settings.unroll_length)).any():
            self._observations[games[full], seats[full], lengths[full]] = decisions.observations[full]
            complete.append(self._take(games[full], seats[full], terminated=np.zeros(full.sum(), np.bool_)))
            self._members[games[enough], seats[enough]] = NOBODY
        now = games, seats, self._lengths[games, seats]
        self._observations[now] = decisions.observations
        self._masks[now] = decisions.masks
        self._actions[now] = decisions.actions
        self._log_probs[now] = decisions.log_probs
        self._versions[now] = decisions.versions
        self._rewards[now] = 0
        self._lengths[games, seats] += self._members[games, seats] != NOBODY
        self.memories[games, seats] = decisions.memories

        step = checks.step(self._spec, self._batch, games, decisions.actions)
        # A reward goes to the last decision of the seat that it reached, whoever moved.
        recording = self._lengths[games] > 0
        rows, paid = np.nonzero((step.rewards != 0) & recording)
        self._rewards[games[rows], paid, self._lengths[games[rows], paid] - 1] += step.rewards[rows, paid]

        rows, ended = np.nonzero((step.terminated | step.truncated)[:, None] & recording)
        if len(rows):
            cut = ~step.terminated[rows] if step.truncated_seats is None else step.truncated_seats[rows, ended]
            if cut.any():
                last = games[rows[cut]], ended[cut]
                self._observations[(*last, self._lengths[last])] = checks.observe(self._spec, self._batch, *last)[0]
            complete.append(self._take(games[rows], ended, terminated=~cut))
        return step, complete

    def _take(self, games: Integers, seats: Integers, terminated: Flags) -> Trajectories:
        def rows(lengths: Integers) -> tuple[Integers, Integers, Integers]:
            runs, steps = places(lengths)
            return games[runs], seats[runs], steps

        lengths, first_memories = self._lengths[games, seats], self._first_memories[games, seats]
        self._lengths[games, seats], self._first_memories[games, seats] = 0, self.memories[games, seats]
        ownership = np.zeros(
            (len(games), math.prod(self._spec.observation_shape[1:]) * self._spec.ownership), np.float32
        )
        for row in np.flatnonzero(terminated & self._spec.ownership):
            ownership[row] = self._batch.ownership(games[row], seats[row])
        decided = rows(lengths)
        return Trajectories(
            members=self._members[games, seats],
            lengths=lengths,
            terminated=terminated,
            memories=first_memories,
            ownership=ownership,
            observations=self._observations[rows(lengths + ~terminated)],
            masks=self._masks[decided],
            actions=self._actions[decided],
            behaviour_log_probs=self._log_probs[decided],
            versions=self._versions[decided],
            rewards=self._rewards[decided],
        )
