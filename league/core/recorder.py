"""From the moves of a batch of games to a trajectory for each seat that learns."""

import numpy as np

from league.core.experience import Experience, ExperienceSpec, places
from league.core.rollout import Move
from league.games import checks
from league.games.protocol import Arrays, Flags, GameBatch, Integers

NOBODY = -1  # in place of a member's number, for a seat that is not recorded


class Recorder:
    """Keeps each seat's decisions apart from the other seats'. So no sign is ever flipped by move parity."""

    def __init__(self, spec: ExperienceSpec, batch: GameBatch, size: int) -> None:
        self._spec, self._batch = spec, batch
        seats = (size, len(spec.game.seats))
        self._observations = spec.per_observation["observations"].zeros(*seats, spec.unroll_length + 1)
        self._decisions = {name: each.zeros(*seats, spec.unroll_length) for name, each in spec.per_decision.items()}
        self._first_memories = np.zeros((*seats, spec.memory), np.float32)
        self._lengths = np.zeros(seats, np.int64)
        self._members = np.full(seats, NOBODY)
        self.to_the_end = np.ones(size, np.bool_)  # by game, whether it is exempt from the early stop

    def begin(self, games: Integers, seeds: Integers, members: Integers) -> None:
        """Note new games. `members`, [G, seats], is the live member that learns from each seat, or NOBODY."""
        self._members[games] = members
        self._lengths[games] = self._first_memories[games] = 0
        if self._spec.early_stop:
            self.to_the_end[games] = seeds % self._spec.early_stop.whole_every == 0

    def has_enough(self, games: Integers) -> Flags:
        """Return whether nothing more of each game will be recorded."""
        return np.asarray(self._members[games].max(1) == NOBODY)

    def record(self, move: Move) -> list[Experience]:
        """Note a move that has just been played, and return the trajectories that are now complete."""
        complete = self._cut_before(move)
        games, seats = move.games, move.seats
        now = games, seats, self._lengths[games, seats]
        self._observations[now] = move.request.observations
        given = {"masks": move.request.masks, "actions": move.decision.actions, **move.decision.extras}
        for name, buffer in self._decisions.items():
            buffer[now] = given.get(name, 0)  # Rewards come below, and a scripted player gives no extras.
        self._lengths[games, seats] += self._members[games, seats] != NOBODY

        # A reward goes to the last decision of the seat that it reached, whoever moved.
        recording, rewards = self._lengths[games] > 0, move.step.rewards
        rows, paid = np.nonzero((rewards != 0) & recording)
        self._decisions["rewards"][games[rows], paid, self._lengths[games[rows], paid] - 1] += rewards[rows, paid]
        return complete + self._finish(move, recording)

    def state(self) -> Arrays:
        """Return the unfinished trajectories."""
        filled = self._filled()
        decisions = {name: buffer[filled] for name, buffer in self._decisions.items()}
        return decisions | self._counters() | {"observations": self._observations[:, :, :-1][filled]}

    def restore(self, state: Arrays) -> None:
        for name, array in self._counters().items():
            array[...] = state[name]
        filled = self._filled()
        self._observations[:, :, :-1][filled] = state["observations"]
        for name, buffer in self._decisions.items():
            buffer[filled] = state[name]

    def _counters(self) -> Arrays:
        return {
            "lengths": self._lengths,
            "members": self._members,
            "memories": self._first_memories,
            "to the end": self.to_the_end,
        }

    def _filled(self) -> Flags:
        return np.asarray(np.arange(self._spec.unroll_length) < self._lengths[:, :, None])

    def _cut_before(self, move: Move) -> list[Experience]:
        """End the movers' trajectories that are full or stop early. They bootstrap from this move's observation."""
        games, seats, rule = move.games, move.seats, self._spec.early_stop
        lengths = self._lengths[games, seats]
        stops = np.zeros(len(games), np.bool_)
        if rule and rule.signal in move.decision.extras:
            stops = (move.decision.extras[rule.signal] > rule.above) & ~self.to_the_end[games] & (lengths > 0)
        if not (cut := stops | (lengths == self._spec.unroll_length)).any():
            return []
        self._observations[games[cut], seats[cut], lengths[cut]] = move.request.observations[cut]
        experience = self._take(games[cut], seats[cut], terminated=np.zeros(cut.sum(), np.bool_))
        self._first_memories[games[cut], seats[cut]] = move.request.memories[cut]
        self._members[games[stops], seats[stops]] = NOBODY
        return [experience]

    def _finish(self, move: Move, recording: Flags) -> list[Experience]:
        """End the trajectories of the games that are over. A truncated one bootstraps from its last observation."""
        rows, seats = np.nonzero(move.is_over[:, None] & recording)
        if not len(rows):
            return []
        games, step = move.games[rows], move.step
        truncated = ~step.terminated[rows] if step.truncated_seats is None else step.truncated_seats[rows, seats]
        if truncated.any():
            last = games[truncated], seats[truncated]
            self._observations[(*last, self._lengths[last])] = checks.observe(self._spec.game, self._batch, *last)[0]
        return [self._take(games, seats, terminated=~truncated)]

    def _take(self, games: Integers, seats: Integers, terminated: Flags) -> Experience:
        def rows(lengths: Integers) -> tuple[Integers, Integers, Integers]:
            trajectories, steps = places(lengths)
            return games[trajectories], seats[trajectories], steps

        lengths = self._lengths[games, seats]
        self._lengths[games, seats] = 0
        per_trajectory = {
            "members": self._members[games, seats],
            "lengths": lengths,
            "terminated": terminated,
            "memories": self._first_memories[games, seats],
        }
        for name, shape in self._spec.game.final_targets.items():
            per_trajectory[name] = np.zeros((len(games), *shape), np.float32)
            for row in np.flatnonzero(terminated):
                per_trajectory[name][row] = self._batch.final_target(name, games[row], seats[row])
        decided = rows(lengths)
        return Experience(
            per_trajectory,
            {"observations": self._observations[rows(lengths + ~terminated)]},
            {name: buffer[decided] for name, buffer in self._decisions.items()},
        )
