"""A model that looks ahead by a game's real rules, and asks an evaluator about the positions that it reaches."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias

import numpy as np

from league.core.model import RETURN, Nodes, Outcomes
from league.games.protocol import Floats, GameBatch, Integers, Numbers, Step

# A game of a batch that is never stepped again, and the actions that lead on from it with no part for chance.
Position: TypeAlias = tuple[GameBatch, int, tuple[int, ...]]
_KEPT_FOR_A_ROOT = 2048  # positions. Later ones are replayed when needed, since a Go board takes 31 kB.


class Evaluator(Protocol):
    """Says what positions are worth. Each method takes a batch and the indices of G games in it."""

    def evaluate(self, batch: GameBatch, games: Integers) -> tuple[Floats, Outcomes]:
        """Return the policy, [G, actions], and the expected outcomes of games that are still going."""

    def final_outcomes(self, batch: GameBatch, games: Integers) -> Outcomes:
        """Return the outcomes of games that are over. The returns are zero, since no reward is still to come."""

    def bootstrap_values(self, batch: GameBatch, games: Integers) -> Numbers:
        """Return each seat's value, [G, seats], in games that were truncated."""


class RulesModel:
    """The real rules from some games of a batch onwards. The games must not move while it is in use."""

    discounts_every_seat = False

    def __init__(
        self, batch: GameBatch, games: Integers, evaluator: Evaluator, utility: Numbers, discount: float
    ) -> None:
        self.utility = utility
        self._batch, self._games = batch, games
        self._evaluator = evaluator
        self._discount = discount
        self._room = _KEPT_FOR_A_ROOT * len(games)

    def roots(self) -> Nodes[Position]:
        priors, values = self._evaluator.evaluate(self._batch, self._games)
        never = np.zeros(len(priors), np.bool_)
        return Nodes(
            states=[(self._batch, game, ()) for game in self._games.tolist()],
            rewards=np.zeros(values[:, RETURN].shape, np.float32),
            discounts=np.ones(len(priors)),
            values=values,
            is_over=never,
            seats=self._batch.to_move(self._games),
            priors=priors,
            is_by_chance=never,
        )

    def step(self, states: Sequence[Position], actions: Integers, luck: Numbers) -> Nodes[Position]:
        count, batch = len(states), self._replay(states, luck)
        step = batch.step(every := np.arange(count), actions)
        is_over, is_by_chance = step.terminated | step.truncated, batch.used_luck(every)
        values = np.zeros((count, len(self.utility), step.rewards.shape[1]))
        seats = np.zeros(count, np.int64)
        priors = np.zeros((count, 0), np.float32)  # it stays without columns only if every game is over
        if len(games := np.flatnonzero(is_over)):
            values[games] = self._evaluator.final_outcomes(batch, games)
        if step.truncated.any():
            values[:, RETURN] += self._values_after_truncation(batch, step)
        if len(games := np.flatnonzero(~is_over)):
            policies, values[games] = self._evaluator.evaluate(batch, games)
            priors = np.zeros((count, policies.shape[1]), policies.dtype)
            priors[games] = policies
            seats[games] = batch.to_move(games)
        self._room -= count
        if self._room >= 0 or is_by_chance.any():
            reached: list[Position] = [(batch, game, ()) for game in range(count)]
        else:
            pairs = zip(states, actions.tolist(), strict=True)
            reached = [(source, game, (*line, action)) for (source, game, line), action in pairs]
        discounts = np.full(count, self._discount)
        return Nodes(reached, step.rewards, discounts, values, is_over, seats, priors, is_by_chance)

    def _replay(self, states: Sequence[Position], luck: Numbers) -> GameBatch:
        """Return a batch with a new game in each of these positions."""
        batch = self._batch.branches([(source, game) for source, game, _ in states], luck)
        lines = [line for _, _, line in states]
        for depth in range(max(map(len, lines))):
            going = [game for game, line in enumerate(lines) if len(line) > depth]
            batch.step(np.array(going), np.array([lines[game][depth] for game in going]))
        return batch

    def _values_after_truncation(self, batch: GameBatch, step: Step) -> Numbers:
        """Return the bootstrap value of each seat whose game was cut short, and zero for the rest: [N, seats]."""
        was_cut_short = ~step.terminated[:, None] if step.truncated_seats is None else step.truncated_seats
        is_truncated = step.truncated[:, None] & was_cut_short
        values = np.zeros(step.rewards.shape)
        if len(games := np.flatnonzero(is_truncated.any(1))):
            values[games] = is_truncated[games] * self._evaluator.bootstrap_values(batch, games)
        return values
