"""PUCT tree search over a model. Each seat chooses by its own outcome, so the parity of a move plays no part."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from league.core.model import RETURN, Model, Outcomes
from league.games.protocol import Floats, Numbers

MAX_SIMULATIONS = 100_000
_EXPLORATION = 1.5
_FIRST_PLAY_PENALTY = 0.25  # first-play urgency: an untried action is taken to be up to this much worse than its parent
# The leaves of one batch cannot learn from each other, so batches start small and grow with the tree.
_SMALLEST_BATCH = 8
_LARGEST_BATCH = 64


@dataclass(frozen=True, slots=True)
class Candidate:
    """An action that the search has tried at the root."""

    action: int
    visits: int
    prior: float
    outcome: Outcomes  # [kinds, seats], the mean over its visits
    line: list[int]  # the principal variation, starting with this action


class _Node:
    """A position in the tree. It is expanded once its policy is known, which never happens if it ends the game.

    Actions are first tried in the order of their priors, so `children`, `visits` and `totals` cover only a prefix of
    `actions`, and stay short.
    """

    __slots__ = (
        "actions",
        "children",
        "discounting",
        "final",
        "is_expanded",
        "priors",
        "seat",
        "state",
        "totals",
        "utility",
        "visits",
    )

    def __init__(self) -> None:
        self.is_expanded = False
        self.final: Outcomes | None = None  # counted from the root, once the node is known to end the game

    def expand(self, state: Any, seat: int, priors: Floats, utilities: Numbers, discounting: Numbers) -> None:
        self.is_expanded = True
        self.state = state
        self.seat = seat
        self.utility = float(utilities[seat])  # the model's own estimate, for the seat to move
        # [3, seats]: the discounted rewards since the root, the weight of a new reward, and the weight of a value
        self.discounting = discounting
        order = np.argsort(-priors, kind="stable")[: np.count_nonzero(priors)]
        self.actions: list[int] = order.tolist()
        self.priors: list[float] = priors[order].tolist()
        self.children: list[_Node] = []
        self.visits: list[int] = []
        self.totals: list[float] = []  # the summed utility of each child's visits, for the seat to move here

    def select(self) -> int:
        """Return the index of the action with the highest PUCT score, and give it a child if it has none."""
        count = sum(self.visits) + 1
        tried = len(self.children)
        exploration = _EXPLORATION * math.sqrt(count)
        scores = [
            total / visits + exploration * prior / (visits + 1)
            for total, visits, prior in zip(self.totals, self.visits, self.priors, strict=False)
        ]
        if tried < len(self.actions):
            mean = (sum(self.totals) + self.utility) / count
            penalty = _FIRST_PLAY_PENALTY * math.sqrt(sum(self.priors[:tried]))
            scores.append(mean - penalty + exploration * self.priors[tried])
        index = scores.index(max(scores))
        if index == tried:
            self.children.append(_Node())
            self.visits.append(0)
            self.totals.append(0.0)
        return index

    def most_visited(self) -> int:
        return self.visits.index(max(self.visits))


_Path: TypeAlias = list[tuple[_Node, int]]  # each node from the root down, with the index of the action taken there


class Search:
    """A tree that grows from a model's root. Leaves go to the model in batches."""

    def __init__(self, model: Model[Any]) -> None:
        self.simulations = 0
        self._model = model
        root = model.root()
        outcome = root.values[0]
        discounting = np.ones((3, outcome.shape[1]))
        discounting[0] = 0
        self._root = _Node()
        self._root.expand(root.states[0], int(root.seats[0]), root.priors[0], model.utility @ outcome, discounting)
        self._outcomes = np.zeros((len(self._root.actions), *outcome.shape))  # summed, for each action at the root

    def run(self, simulations: int, deadline: float = math.inf, stopped: Callable[[], bool] = lambda: False) -> None:
        """Search until the tree has that many simulations in all, `time.monotonic()` passes the deadline, or `stopped`.

        The deadline and `stopped` are checked only after a batch, so there is always a move to play.
        """
        while self.simulations < min(simulations, MAX_SIMULATIONS):
            size = min(max(_SMALLEST_BATCH, self.simulations // 32), _LARGEST_BATCH, simulations - self.simulations)
            if leaves := self._select_leaves(size):
                self._expand(leaves)
            if time.monotonic() >= deadline or stopped():
                break

    def candidates(self) -> list[Candidate]:
        """Return the actions that were tried, best first: by visits, and then by utility."""
        root = self._root
        found = []
        for index, (node, visits) in enumerate(zip(root.children, root.visits, strict=True)):
            line = [root.actions[index]]
            while node.is_expanded and node.children:
                best = node.most_visited()
                line.append(node.actions[best])
                node = node.children[best]
            found.append(Candidate(line[0], visits, root.priors[index], self._outcomes[index] / visits, line))
        return sorted(found, key=lambda each: (-each.visits, -(self._model.utility @ each.outcome)[root.seat]))

    def _select_leaves(self, count: int) -> dict[_Node, _Path]:
        """Return up to `count` leaves, each with its path. A virtual loss on each path turns the next one aside.

        A known end of the game is backed up at once. Otherwise its virtual loss would send the rest of the batch to
        actions that are known to be worse.
        """
        paths = {}
        virtual_losses = []
        for _ in range(count):
            node = self._root
            path = []
            while node.is_expanded:
                index = node.select()
                path.append((node, index))
                node = node.children[index]
            if node.final is not None:
                self._back_up(path, node.final)
                continue
            paths[node] = path
            virtual_losses += path
            for node, index in path:
                node.visits[index] += 1
                node.totals[index] += node.utility - 1
        for node, index in virtual_losses:
            node.visits[index] -= 1
            node.totals[index] -= node.utility - 1
        return paths

    def _expand(self, leaves: dict[_Node, _Path]) -> None:
        """Step the model to each leaf, and back up the leaf's outcome as it is counted from the root.

        Returns are discounted as in training, by each seat's own decisions. A reward belongs to the last decision of
        the seat that receives it, and a leaf's value belongs to that seat's next decision.
        """
        edges = [path[-1] for path in leaves.values()]
        nodes = self._model.step(
            [parent.state for parent, _ in edges], np.array([parent.actions[index] for parent, index in edges])
        )
        discounting = np.array([parent.discounting for parent, _ in edges])
        returns, reward_weights, value_weights = discounting.swapaxes(0, 1)  # views, each [leaves, seats]
        movers = np.arange(len(edges)), np.array([parent.seat for parent, _ in edges])
        reward_weights[movers] = value_weights[movers]
        value_weights[movers] *= nodes.discounts
        returns += reward_weights * nodes.rewards
        outcomes = nodes.values.copy()
        outcomes[:, RETURN] = returns + value_weights * nodes.values[:, RETURN]
        seats = nodes.seats.tolist()
        for row, (leaf, path) in enumerate(leaves.items()):
            outcome = outcomes[row]
            if nodes.is_over[row]:
                leaf.final = outcome
            else:
                utilities = self._model.utility @ outcome
                leaf.expand(nodes.states[row], seats[row], nodes.priors[row], utilities, discounting[row])
            self._back_up(path, outcome)

    def _back_up(self, path: _Path, outcome: Outcomes) -> None:
        """Count one simulation along a path."""
        utilities = (self._model.utility @ outcome).tolist()
        self._outcomes[path[0][1]] += outcome
        self.simulations += 1
        for node, index in path:
            node.visits[index] += 1
            node.totals[index] += utilities[node.seat]
