"""PUCT tree search on a policy and a value. Each seat chooses by its own outcome, so move parity plays no part."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from league.games.protocol import Floats, GameBatch, Integers, Numbers

MAX_SIMULATIONS = 100_000
_EXPLORATION = 1.5
_FIRST_PLAY_PENALTY = 0.25  # an untried move is guessed to be this much worse, once the policy's choices are tried
_LEAVES = 8, 64  # in one batch: a few while the tree is small, since they cannot learn from each other

RETURN, LEAD = 0, 1
Outcomes: TypeAlias = Numbers  # [..., 2, seats]: the discounted return still to come, and the final lead in points


@dataclass(frozen=True, slots=True)
class Evaluation:
    """What search asks of a network and a game. Each function takes a batch and the indices of G games in it."""

    guess: Callable[[GameBatch, Integers], tuple[Floats, Outcomes]]  # the policy, [G, actions], and the outcomes
    final: Callable[[GameBatch, Integers], Outcomes]  # for games that are over
    bootstrap: Callable[[GameBatch, Integers], Numbers]  # for games that were truncated: each seat's value, [G, seats]
    worth: Numbers  # [2], of a unit of return and of a point
    discount: float  # that the values were trained with, at each of a seat's own decisions


@dataclass(frozen=True, slots=True)
class Candidate:
    action: int
    visits: int
    prior: float
    outcome: Outcomes  # [2, seats], the mean over its visits
    line: list[int]  # the likeliest play, from this action on


class _Node:
    """A position, which is `open` once its policy is known. One that ends the game never opens.

    Moves are first tried in the order of their priors, so the lists of those that have been are short.
    """

    __slots__ = ("actions", "children", "final", "guess", "open", "priors", "seat", "totals", "visits")

    def __init__(self) -> None:
        self.open = False
        self.final: Outcomes | None = None  # counted from the root, once it is known to end the game

    def expand(self, seat: int, policy: Floats, worths: Numbers) -> None:
        self.open, self.seat, self.guess = True, seat, float(worths[seat])
        order = np.argsort(-policy, kind="stable")[: np.count_nonzero(policy)]
        self.actions: list[int] = order.tolist()
        self.priors: list[float] = policy[order].tolist()
        self.children: list[_Node] = []
        self.visits: list[int] = []
        self.totals: list[float] = []  # of the worth to `seat`

    def choose(self) -> int:
        """A place among the actions, which then has a child."""
        count, tried = sum(self.visits) + 1, len(self.children)
        reach = _EXPLORATION * math.sqrt(count)
        scores = [
            total / visits + reach * prior / (visits + 1)
            for total, visits, prior in zip(self.totals, self.visits, self.priors, strict=False)
        ]
        if tried < len(self.actions):
            usual = (sum(self.totals) + self.guess) / count
            scores.append(
                usual - _FIRST_PLAY_PENALTY * math.sqrt(sum(self.priors[:tried])) + reach * self.priors[tried]
            )
        if (place := scores.index(max(scores))) == tried:
            self.children.append(_Node())
            self.visits.append(0)
            self.totals.append(0.0)
        return place

    def favourite(self) -> int:
        return self.visits.index(max(self.visits))


_Path: TypeAlias = list[tuple[_Node, int]]


class Search:
    """It stores no positions: each batch of leaves is reached by playing on from copies of the root."""

    def __init__(self, batch: GameBatch, game: int, evaluation: Evaluation) -> None:
        self._start, self._evaluation, only = batch.copies(game, 1), evaluation, np.array([0])
        (policy,), (outcome,) = evaluation.guess(self._start, only)
        self._root, self.simulations = _Node(), 0
        self._root.expand(int(self._start.to_move(only)[0]), policy, evaluation.worth @ outcome)
        self._outcomes = np.zeros((len(self._root.actions), *outcome.shape))  # summed, for each first move

    def run(self, simulations: int, deadline: float = math.inf, stopped: Callable[[], bool] = lambda: False) -> None:
        """Until there are that many in all, or `time.monotonic()` passes the deadline, or `stopped`. At least one."""
        while self.simulations < min(simulations, MAX_SIMULATIONS):
            wanted = min(max(_LEAVES[0], self.simulations // 32), _LEAVES[1], simulations - self.simulations)
            if leaves := self._descend(wanted):
                self._simulate(leaves)
            if time.monotonic() >= deadline or stopped():
                break

    def candidates(self) -> list[Candidate]:
        """The moves that were tried, best first."""
        root, found = self._root, []
        for place, (node, visits) in enumerate(zip(root.children, root.visits, strict=True)):
            line = [root.actions[place]]
            while node.open and node.children:
                line.append(node.actions[best := node.favourite()])
                node = node.children[best]
            found.append(Candidate(line[0], visits, root.priors[place], self._outcomes[place] / visits, line))
        return sorted(found, key=lambda each: (-each.visits, -(self._evaluation.worth @ each.outcome)[root.seat]))

    def _descend(self, count: int) -> dict[_Node, _Path]:
        """Paths to different leaves. Each counts as a loss until all are chosen, which turns the next one aside.

        A known end of the game counts at once, or the rest of the batch would go to moves that are known to be worse.
        """
        paths, taken = {}, []
        for _ in range(count):
            node, path = self._root, []
            while node.open:
                path.append((node, place := node.choose()))
                node = node.children[place]
            if node.final is not None:
                self._count(path, node.final)
                continue
            paths[node] = path
            taken += path
            for node, place in path:
                node.visits[place] += 1
                node.totals[place] += node.guess - 1
        for node, place in taken:
            node.visits[place] -= 1
            node.totals[place] -= node.guess - 1
        return paths

    def _simulate(self, leaves: dict[_Node, _Path]) -> None:
        """Play out each path, and count its outcome from the root.

        Returns are discounted as in training: a reward belongs to the last decision of the seat that it reached, and
        a leaf's value to that seat's next one.
        """
        paths, nodes, evaluation = list(leaves.values()), list(leaves), self._evaluation
        batch, depths = self._start.copies(0, len(paths)), np.array([len(path) for path in paths])
        outcomes, over = np.zeros((len(paths), *self._outcomes.shape[1:])), np.zeros(len(paths), np.bool_)
        reward_weights, value_weights = np.ones((2, *outcomes[:, RETURN].shape))  # [paths, seats]
        truncated = np.zeros(value_weights.shape, np.bool_)
        for depth in range(depths.max()):
            games, turns = np.flatnonzero(depths > depth), [path[depth] for path in paths if len(path) > depth]
            step = batch.step(games, np.array([node.actions[place] for node, place in turns]))
            if evaluation.discount < 1:
                movers = games, [node.seat for node, _ in turns]
                reward_weights[movers] = value_weights[movers]
                value_weights[movers] *= evaluation.discount
            outcomes[games, RETURN] += reward_weights[games] * step.rewards
            over[games] = step.terminated | step.truncated
            if step.truncated.any():
                cut = ~step.terminated[:, None] if step.truncated_seats is None else step.truncated_seats
                truncated[games] = step.truncated[:, None] & cut
        if over.any():
            outcomes[over] += evaluation.final(batch, np.flatnonzero(over))
        if len(games := np.flatnonzero(truncated.any(1))):
            outcomes[games, RETURN] += (truncated * value_weights)[games] * evaluation.bootstrap(batch, games)
        if len(games := np.flatnonzero(~over)):
            policies, guesses = evaluation.guess(batch, games)
            outcomes[games, RETURN] += value_weights[games] * guesses[:, RETURN]
            outcomes[games, LEAD] += guesses[:, LEAD]
            for game, seat, policy in zip(games.tolist(), batch.to_move(games).tolist(), policies, strict=True):
                nodes[game].expand(seat, policy, evaluation.worth @ outcomes[game])
        for leaf, path, outcome in zip(nodes, paths, outcomes, strict=True):
            leaf.final = None if leaf.open else outcome
            self._count(path, outcome)

    def _count(self, path: _Path, outcome: Outcomes) -> None:
        worths = (self._evaluation.worth @ outcome).tolist()
        self._outcomes[path[0][1]] += outcome
        self.simulations += 1
        for node, place in path:
            node.visits[place] += 1
            node.totals[place] += worths[node.seat]
