"""Strangers: opponents with random habits, which lead a learner where self-play never goes.

Self-play explores one move at a time, so it seldom meets a player that rushes, or hoards, or copies the last move. A
stranger is made from a seed alone. It opens by its habits, and then the learner's own network takes over its seat.
"""

import dataclasses
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from league.core.arrays import prefixed, under
from league.core.policy import Decision, Pending, Policy, Request
from league.games.actions import top_actions
from league.games.protocol import Actions, Arrays, Flags, GameSpec, Integers, Numbers
from league.policies.rematches import Rematches

STRANGER = "stranger"  # in place of a member's name

_LONGEST_HABIT = 100  # openings. A stranger's habits all last equally long, and that length is log-uniform.
_FIRMNESS = 1.0, 30.0  # the range of the factor on its preferences, beside Gumbel noise of scale 1
_LONGEST_CYCLE = 5
_WATCHED_VALUES = 8  # at most. They are neighbours in the observation, since related values usually are.


class Strangers:
    """A policy whose actions are replaced in the strangers' openings. It still answers there, to keep its memory.

    Each game of the batch may have a stranger of its own. A habit is an order of preference over the actions for each
    value of a cue. The cue is nothing at all, or the place in a short cycle, or the stranger's own last action, or a
    few values of its observation.
    """

    def __init__(
        self, spec: GameSpec, size: int, policy: Policy, longest_opening: int, random: np.random.Generator
    ) -> None:
        self._spec, self._policy, self._random = spec, policy, random
        self._longest_opening, self.memory = longest_opening, policy.memory
        self._seeds = np.zeros(size, np.int64)
        # By game and seat: the decisions in a stranger's opening, or 0, then those made so far, and the last action
        self._openings, self._decisions, self._last_actions = np.zeros((3, size, len(spec.seats)), np.int64)
        self._rematches = [Rematches(random) for _ in spec.seats]  # by the learner's first seat

    def begin(self, games: Integers, holds: Flags) -> None:
        """Note new games. `holds`, [G, seats], is the seats that strangers take."""
        self._openings[games] = self._decisions[games] = self._last_actions[games] = 0
        if not (is_met := holds.any(1)).any():
            return
        games = games[is_met]
        self._seeds[games] = [self._rematches[seat].draw() for seat in holds[is_met].argmin(1).tolist()]
        self._openings[games] = holds[is_met] * np.ceil(self._longest_opening * _uniforms(self._seeds[games], 2)[:, 1:])

    def count(self, games: Integers, seats: Integers) -> Flags:
        """Note that these seats have moved, and return which of the moves ended a stranger's opening."""
        self._decisions[games, seats] += 1
        return np.asarray(self._decisions[games, seats] == self._openings[games, seats])

    def end(self, games: Integers, returns: Numbers) -> None:
        """Note training games that were played to their ends, with their returns, [G, seats]."""
        were_lost, holds = returns < returns.mean(1, keepdims=True), self._openings[games] > 0
        is_met, seats = holds.any(1), holds.argmin(1)
        for row in np.flatnonzero(is_met & were_lost[np.arange(len(games)), seats]):
            self._rematches[seats[row]].note_loss_to(int(self._seeds[games[row]]))
        if not is_met.all():
            for rematches, own in zip(self._rematches, were_lost[~is_met].T, strict=True):
                rematches.note_self_play(own)

    def submit(self, request: Request) -> Pending:
        assert request.positions
        pending, where = self._policy.submit(request), (request.positions.games, request.positions.seats)
        rows = np.flatnonzero(self._decisions[where] < self._openings[where])
        return _Overridden(pending, rows, self._act(request.rows(rows))) if len(rows) else pending

    def state(self) -> Arrays:
        state = self._by_game()
        for seat, rematches in enumerate(self._rematches):
            state |= prefixed(f"{seat}/", rematches.state())
        return state

    def restore(self, state: Arrays) -> None:
        if not state:  # A run from before format 6 has no strangers.
            return
        for name, array in self._by_game().items():
            array[...] = state[name]
        for seat, rematches in enumerate(self._rematches):
            rematches.restore(under(f"{seat}/", state))

    def _by_game(self) -> Arrays:
        return {"seeds": self._seeds, "openings": self._openings, "made": self._decisions, "last": self._last_actions}

    def _act(self, request: Request) -> Actions:
        assert request.positions
        spec, where = self._spec, (request.positions.games, request.positions.seats)
        seeds, decisions = self._seeds[where[0]], self._decisions[where]
        habits = _hashed(seeds, decisions // (_LONGEST_HABIT * self._longest_opening) ** _uniforms(seeds, 1)[:, 0])
        kind, firmness, extent, place = _uniforms(habits, 4).T
        cues = [
            np.zeros_like(decisions),
            decisions % (2 + (extent * (_LONGEST_CYCLE - 1)).astype(np.int64)),
            self._last_actions[where],
            _watched(request.observations.reshape(len(request), -1), place, extent),
        ]
        cue = np.choose((kind * len(cues)).astype(np.int64), cues)
        liked, reals = np.split(_uniforms(_hashed(habits, cue), spec.actions + spec.continuous), [spec.actions], 1)
        firmness = (_FIRMNESS[0] * (_FIRMNESS[1] / _FIRMNESS[0]) ** firmness)[:, None]
        scores = -np.log(-np.log(liked)) * firmness + self._random.gumbel(size=liked.shape)
        reals = 2 * reals - 1 + self._random.standard_normal(reals.shape) / (1 + firmness)
        actions = top_actions(spec, request.masks, scores, reals.clip(-1, 1))
        self._last_actions[where] = actions.reshape(len(request), -1)[:, 0]
        return actions


@dataclass(frozen=True, slots=True)
class _Overridden:
    pending: Pending
    rows: Integers
    actions: Actions

    def result(self) -> Decision:
        decision = self.pending.result()
        actions = decision.actions.copy()
        actions[self.rows] = self.actions
        return dataclasses.replace(decision, actions=actions)


def _watched(observations: Numbers, place: Numbers, extent: Numbers) -> Integers:
    """Return a number for what each row holds in a window of its values. `place` and `extent` are from 0 to 1."""
    offsets, size = np.arange(_WATCHED_VALUES), observations.shape[1]
    columns = ((place * size).astype(np.int64)[:, None] + offsets) % size
    levels = np.rint(np.arcsinh(np.take_along_axis(observations, columns, 1).astype(np.float64))).astype(np.int64)
    return np.asarray((levels * (offsets <= extent[:, None] * _WATCHED_VALUES)) @ 31**offsets)


def _hashed(seeds: ArrayLike, numbers: ArrayLike) -> NDArray[np.uint64]:
    """Return the outputs of SplitMix64 at these places in these seeds' streams. It needs no generator for each seed."""
    places = np.asarray(numbers).astype(np.int64).astype(np.uint64) + np.uint64(1)
    bits = np.asarray(seeds).astype(np.uint64) + places * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(bits ^ (bits >> np.uint64(31)))


def _uniforms(seeds: ArrayLike, count: int) -> Numbers:
    """Return numbers strictly between 0 and 1, [seeds, count], that depend on each seed alone."""
    bits = _hashed(np.asarray(seeds)[:, None], -2 - np.arange(count))  # apart from the places that a count takes
    return np.asarray(((bits >> np.uint64(12)) + 0.5) / 2**52)
