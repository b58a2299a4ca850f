"""From a batch of games in play to one trajectory for each seat that learns."""

from dataclasses import dataclass

import numpy as np

from league.games.protocol import Flags, Floats, GameBatch, GameSpec, Integers, Observations, Step


@dataclass(frozen=True)
class Trajectory:
    """One seat's T consecutive decisions in one game."""

    observations: Observations  # [T, ...] if the game terminated; else [T + 1, ...], to bootstrap from the last
    masks: Flags  # [T, actions]
    actions: Integers  # [T]
    behaviour_log_probs: Floats  # [T]
    versions: Integers  # [T], the step of the weights that chose
    rewards: Floats  # [T], all that reached this seat before its next decision
    ownership: Floats  # [points] at termination, from this seat's side; empty otherwise

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def terminated(self) -> bool:
        return len(self.observations) == len(self.actions)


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


class Recorder:
    """Plays decisions in a batch of games, and keeps each seat's own apart. No sign is ever flipped by move parity."""

    def __init__(self, spec: GameSpec, batch: GameBatch, size: int, unroll_length: int) -> None:
        self._batch, self._unroll_length = batch, unroll_length
        shape = (size, len(spec.seats), unroll_length)
        self._observations = np.zeros((*shape, *spec.observation_shape), spec.observation_dtype)
        self._masks = np.zeros((*shape, spec.actions), np.bool_)
        self._actions = np.zeros(shape, np.int64)
        self._log_probs = np.zeros(shape, np.float32)
        self._versions = np.zeros(shape, np.int64)
        self._rewards = np.zeros(shape, np.float32)
        self._lengths = np.zeros(shape[:2], np.int64)
        self._learns = np.zeros(shape[:2], np.bool_)

    def begin(self, game: int, learns: list[bool]) -> None:
        """Start a new game, and record the seats that `learns` marks."""
        self._batch.reset(np.array([game]))
        self._learns[game] = learns
        self._lengths[game] = 0

    def play(self, decisions: Decisions) -> tuple[Step, list[Trajectory]]:
        """Step the games. Returns the step, and the trajectories that are now complete."""
        games, seats = decisions.games, decisions.seats
        complete = [
            self._take(games[row], seats[row], next_observation=decisions.observations[row])
            for row in np.flatnonzero(self._lengths[games, seats] == self._unroll_length)
        ]
        now = games, seats, self._lengths[games, seats]
        self._observations[now] = decisions.observations
        self._masks[now] = decisions.masks
        self._actions[now] = decisions.actions
        self._log_probs[now] = decisions.log_probs
        self._versions[now] = decisions.versions
        self._rewards[now] = 0
        self._lengths[games, seats] += self._learns[games, seats]

        step = self._batch.step(games, decisions.actions)
        # A reward goes to the last decision of the seat that it reached, whoever moved.
        rows, paid = np.nonzero((step.rewards != 0) & (self._lengths[games] > 0))
        self._rewards[games[rows], paid, self._lengths[games[rows], paid] - 1] += step.rewards[rows, paid]

        for row in np.flatnonzero(step.terminated | step.truncated):
            for seat in np.flatnonzero(self._lengths[games[row]]).tolist():
                last = None if step.terminated[row] else self._batch.observe(games[[row]], np.array([seat]))[0][0]
                complete.append(self._take(games[row], seat, next_observation=last))
        return step, complete

    def _take(self, game: int, seat: int, next_observation: Observations | None) -> Trajectory:
        held = game, seat, slice(self._lengths[game, seat])
        self._lengths[game, seat] = 0
        bootstrap = [] if next_observation is None else [next_observation[None]]
        return Trajectory(
            observations=np.concatenate([self._observations[held], *bootstrap]),
            masks=self._masks[held].copy(),
            actions=self._actions[held].copy(),
            behaviour_log_probs=self._log_probs[held].copy(),
            versions=self._versions[held].copy(),
            rewards=self._rewards[held].copy(),
            ownership=np.zeros(0, np.float32) if bootstrap else self._batch.ownership(game, seat),
        )
