"""A model that looks ahead by a game's real rules, and asks an evaluator about the positions that it reaches."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias

import numpy as np

from league.core.model import RETURN, Nodes, Outcomes
from league.games.protocol import Floats, GameBatch, Integers, Numbers, Step

Line: TypeAlias = tuple[int, ...]  # the actions that lead from the root to a position
_ONLY = np.array([0])


class Evaluator(Protocol):
    """Says what positions are worth. Each method takes a batch and the indices of G games in it."""

    def evaluate(self, batch: GameBatch, games: Integers) -> tuple[Floats, Outcomes]:
        """Return the policy, [G, actions], and the expected outcomes of games that are still going."""

    def final_outcomes(self, batch: GameBatch, games: Integers) -> Outcomes:
        """Return the outcomes of games that are over. The returns are zero, since no reward is still to come."""

    def bootstrap_values(self, batch: GameBatch, games: Integers) -> Numbers:
        """Return each seat's value, [G, seats], in games that were truncated."""


class RulesModel:
    """The real rules from one game of a batch onwards. The batch must be able to make `copies`.

    It stores no positions. A state is a line of actions, which is replayed on a copy of the root.
    """

    def __init__(self, batch: GameBatch, game: int, evaluator: Evaluator, utility: Numbers, discount: float) -> None:
        self.utility = utility
        self._root = batch.copies(game, 1)
        self._evaluator = evaluator
        self._discount = discount

    def root(self) -> Nodes[Line]:
        priors, values = self._evaluator.evaluate(self._root, _ONLY)
        return Nodes(
            states=[()],
            rewards=np.zeros(values[:, RETURN].shape, np.float32),
            discounts=np.ones(1),
            values=values,
            is_over=np.zeros(1, np.bool_),
            seats=self._root.to_move(_ONLY),
            priors=priors,
        )

    def step(self, states: Sequence[Line], actions: Integers) -> Nodes[Line]:
        count = len(states)
        batch = self._replay(states)
        step = batch.step(np.arange(count), actions)
        is_over = step.terminated | step.truncated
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
        lines = [(*line, action) for line, action in zip(states, actions.tolist(), strict=True)]
        return Nodes(lines, step.rewards, np.full(count, self._discount), values, is_over, seats, priors)

    def _replay(self, lines: Sequence[Line]) -> GameBatch:
        """Return a batch with one game for each line, played to the end of that line."""
        batch = self._root.copies(0, len(lines))
        lengths = np.array([len(line) for line in lines])
        for depth in range(lengths.max()):
            batch.step(np.flatnonzero(lengths > depth), np.array([line[depth] for line in lines if len(line) > depth]))
        return batch

    def _values_after_truncation(self, batch: GameBatch, step: Step) -> Numbers:
        """Return the bootstrap value of each seat whose game was cut short, and zero for the rest: [N, seats]."""
        was_cut_short = ~step.terminated[:, None] if step.truncated_seats is None else step.truncated_seats
        is_truncated = step.truncated[:, None] & was_cut_short
        values = np.zeros(step.rewards.shape)
        if len(games := np.flatnonzero(is_truncated.any(1))):
            values[games] = is_truncated[games] * self._evaluator.bootstrap_values(batch, games)
        return values
