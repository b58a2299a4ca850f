"""From the moves of a batch of games to a trajectory for each seat that learns."""

import numpy as np

from league.core.experience import OPPONENTS_VERSION, Experience, ExperienceSpec, places
from league.core.partners import PartnersRewards
from league.core.policy import VERSIONS
from league.core.rollout import Move
from league.games import checks
from league.games.protocol import Arrays, Flags, Floats, GameBatch, Integers, Observations

NOBODY = -1  # in place of a member's number, for a seat that is not recorded


def make_recorder(spec: ExperienceSpec, batch: GameBatch, size: int) -> "Recorder":
    return (GameRecorder if spec.follows_game else Recorder)(spec, batch, size)


class Recorder:
    """Keeps each seat's decisions apart from the other seats'. So no sign is ever flipped by move parity."""

    def __init__(self, spec: ExperienceSpec, batch: GameBatch, size: int) -> None:
        self._spec, self._batch = spec, batch
        seats = (size, 1 if spec.follows_game else len(spec.game.seats))
        self._seen = {name: each.zeros(*seats, spec.unroll_length + 1) for name, each in spec.per_observation.items()}
        self._decisions = {name: each.zeros(*seats, spec.unroll_length) for name, each in spec.per_decision.items()}
        self._first_memories = np.zeros((*seats, spec.memory), np.float32)
        self._lengths = np.zeros(seats, np.int64)
        self._members = np.full(seats, NOBODY)
        self._partners = PartnersRewards(spec.game, size, spec.discount)
        self.to_the_end = np.ones(size, np.bool_)  # by game, whether it is exempt from the early stop

    def begin(self, games: Integers, seeds: Integers, members: Integers) -> None:
        """Note new games. `members`, [G, seats], is the live member that learns from each seat, or NOBODY."""
        self._members[games] = members
        self._lengths[games] = self._first_memories[games] = 0
        self._partners.begin(games)
        if self._spec.early_stop:
            self.to_the_end[games] = seeds % self._spec.early_stop.whole_every == 0

    def join(self, move: Move, rows: Flags) -> None:
        """From their next decisions on, record these rows' seats too, for the member that learns in their games."""
        games, seats = move.games[rows], move.seats[rows]
        self._members[games, seats] = self._members[games].max(1)
        self._first_memories[games, seats] = move.decision.memories[rows]

    def has_enough(self, games: Integers) -> Flags:
        """Return whether nothing more of each game will be recorded."""
        return np.asarray(self._members[games].max(1) == NOBODY)

    def record(self, move: Move) -> list[Experience]:
        """Note a move that has just been played, and return the trajectories that are now complete."""
        complete = self._cut_before(move)
        games, seats = move.games, self._tracks(move.seats)
        now = games, seats, self._lengths[games, seats]
        self._see(now, move.request.observations, move.states, move.seats)
        given = {"masks": move.request.masks, "actions": move.decision.actions, **move.decision.extras}
        for name, buffer in self._decisions.items():
            buffer[now] = given.get(name, 0)  # Rewards come below, and a scripted player gives no extras.
        self._lengths[games, seats] += self._members[games, seats] != NOBODY
        recording = self._lengths[games] > 0
        self._pay(move, recording)
        return complete + self._finish(move, recording)

    def state(self) -> Arrays:
        """Return the unfinished trajectories."""
        filled = self._filled()
        decisions = {name: buffer[filled] for name, buffer in self._decisions.items()}
        return decisions | self._counters() | {name: buffer[:, :, :-1][filled] for name, buffer in self._seen.items()}

    def restore(self, state: Arrays) -> None:
        for name, array in self._counters().items():
            array[...] = state.get(name, array)  # Format 3 has no discounts.
        filled = self._filled()
        for name, buffer in self._seen.items():
            buffer[:, :, :-1][filled] = state[name]
        for name, buffer in self._decisions.items():
            buffer[filled] = state[name]

    def _counters(self) -> Arrays:
        return {
            "lengths": self._lengths,
            "members": self._members,
            "memories": self._first_memories,
            "to the end": self.to_the_end,
            "discounts": self._partners.discounts,
        }

    def _tracks(self, seats: Integers) -> Integers:
        """Return the trajectory, among its game's, to which each of these seats' decisions belongs."""
        return seats

    def _pay(self, move: Move, recording: Flags) -> None:
        """A reward goes to the last decision of the seat that it reached, whoever moved."""
        games, rewards = move.games, self._partners.rewards(move)
        rows, paid = np.nonzero((rewards != 0) & recording)
        self._decisions["rewards"][games[rows], paid, self._lengths[games[rows], paid] - 1] += rewards[rows, paid]

    def _were_cut_short(self, move: Move, rows: Integers, tracks: Integers) -> tuple[Flags, Integers]:
        """For trajectories whose games are over, return which bootstrap, and from which seat's observation."""
        step = move.step
        return ~step.terminated[rows] if step.truncated_seats is None else step.truncated_seats[rows, tracks], tracks

    def _see(self, places: tuple[Integers, ...], seen: Observations, states: Floats | None, seats: Integers) -> None:
        given = {"observations": seen, "states": states, "seats": seats}
        for name, buffer in self._seen.items():
            buffer[places] = given[name]

    def _filled(self) -> Flags:
        return np.asarray(np.arange(self._spec.unroll_length) < self._lengths[:, :, None])

    def _cut_before(self, move: Move) -> list[Experience]:
        """End the movers' trajectories that are full or stop early. They bootstrap from this move's observation."""
        games, seats, rule = move.games, self._tracks(move.seats), self._spec.early_stop
        lengths = self._lengths[games, seats]
        stops = np.zeros(len(games), np.bool_)
        if rule and rule.signal in move.decision.extras:
            stops = (move.decision.extras[rule.signal] > rule.above) & ~self.to_the_end[games] & (lengths > 0)
        if not (cut := stops | (lengths == self._spec.unroll_length)).any():
            return []
        states = None if move.states is None else move.states[cut]
        self._see((games[cut], seats[cut], lengths[cut]), move.request.observations[cut], states, move.seats[cut])
        experience = self._take(games[cut], seats[cut], np.zeros(cut.sum(), np.bool_), move.request.masks[cut])
        self._first_memories[games[cut], seats[cut]] = move.request.memories[cut]
        self._members[games[stops], seats[stops]] = NOBODY
        return [experience]

    def _finish(self, move: Move, recording: Flags) -> list[Experience]:
        """End the trajectories of the games that are over. A truncated one bootstraps from its last observation."""
        rows, seats = np.nonzero(move.is_over[:, None] & recording)
        if not len(rows):
            return []
        games, (truncated, observers) = move.games[rows], self._were_cut_short(move, rows, seats)
        masks = np.zeros((len(games), self._spec.game.actions), np.bool_)
        if truncated.any():
            last, seen_by = (games[truncated], seats[truncated]), (games[truncated], observers[truncated])
            observations, masks[truncated] = checks.observe(self._spec.game, self._batch, *seen_by)
            states = checks.state(self._spec.game, self._batch, *seen_by) if self._spec.with_states else None
            self._see((*last, self._lengths[last]), observations, states, seen_by[1])
        return [self._take(games, seats, ~truncated, masks)]

    def _take(self, games: Integers, seats: Integers, terminated: Flags, last_masks: Flags) -> Experience:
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
        if self._spec.with_last_masks:
            per_trajectory["last_masks"] = last_masks
        for name, shape in self._spec.game.final_targets.items():
            per_trajectory[name] = np.zeros((len(games), *shape), np.float32)
            for row in np.flatnonzero(terminated):
                per_trajectory[name][row] = self._batch.final_target(name, games[row], seats[row])
        decided, observed = rows(lengths), rows(lengths + ~terminated)
        return Experience(
            per_trajectory,
            {name: buffer[observed] for name, buffer in self._seen.items()},
            {name: buffer[decided] for name, buffer in self._decisions.items()},
        )


class GameRecorder(Recorder):
    """Keeps one trajectory for each game, with every seat's decisions in order, as a learned model needs."""

    def __init__(self, spec: ExperienceSpec, batch: GameBatch, size: int) -> None:
        super().__init__(spec, batch, size)
        self._learns = np.zeros((size, len(spec.game.seats)), np.bool_)

    def begin(self, games: Integers, seeds: Integers, members: Integers) -> None:
        super().begin(games, seeds, members.max(1, keepdims=True))
        self._learns[games] = members != NOBODY

    def join(self, move: Move, rows: Flags) -> None:
        self._learns[move.games[rows], move.seats[rows]] = True

    def _counters(self) -> Arrays:
        return super()._counters() | {"learns": self._learns}

    def _tracks(self, seats: Integers) -> Integers:
        return np.zeros_like(seats)

    def _pay(self, move: Move, recording: Flags) -> None:
        """Each move has what it paid to every seat. An opponent's move is marked as such by its version."""
        games, seats = move.games[recording[:, 0]], move.seats[recording[:, 0]]
        latest = games, 0, self._lengths[games, 0] - 1
        self._decisions["rewards"][latest] = self._partners.rewards(move)[recording[:, 0]]
        versions = self._decisions[VERSIONS]
        versions[latest] = np.where(self._learns[games, seats], versions[latest], OPPONENTS_VERSION)

    def _were_cut_short(self, move: Move, rows: Integers, tracks: Integers) -> tuple[Flags, Integers]:
        step = move.step
        observers = move.seats[rows] if step.truncated_seats is None else step.truncated_seats[rows].argmax(1)
        return ~step.terminated[rows], observers
