"""A search tree for each of a model's roots. They grow together, so that the model answers for many leaves at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from league.core.model import RETURN, Model, Nodes
from league.games.protocol import Integers, Numbers
from league.search import walks
from league.search.layout import EDGE, NODE, NONE

_NO_GUMBELS = np.zeros((0, 0))


class Forest:
    """Node r is root r, and the roots' edges come first among the edges."""

    def __init__(self, model: Model[Any], random: np.random.Generator, prior_temperature: float = 1.0) -> None:
        self._model, self._random, self._prior_power = model, random, 1 / prior_temperature
        self._utility = np.asarray(model.utility, np.float64)
        self.roots = roots = model.roots()
        count, root_edges = len(roots.seats), np.count_nonzero(roots.priors)
        self.nodes, self.edges = np.zeros(count, NODE), np.zeros(0, EDGE)
        self.nodes["parent"] = NONE
        self.root_outcomes = np.zeros((root_edges, *roots.values.shape[1:]))  # summed, for each of the roots' edges
        self._outcomes = roots.values.astype(np.float64)  # the model's own estimate at each node
        # [nodes, 3, seats]: the discounted rewards since the root, the weight of a new reward, and that of a value
        self._discounting = np.ones((count, 3, roots.values.shape[2]))
        self._discounting[:, 0] = 0
        self._states: list[Any] = []
        self._edge_count = 0
        self._open(roots)

    def simulate(
        self, roots: Integers, gumbels: Numbers = _NO_GUMBELS, rule: tuple[float, float, int, int] = (0.0, 0.0, 0, 0)
    ) -> int:
        """Go down from each of these roots, as `walks.descend` does, and return the number of simulations made.

        A root may be named many times. Two of its descents that meet at a pending leaf count once.
        """
        first = len(self._states)
        self.nodes, self._outcomes, self._discounting = (
            _with_room(each, first + len(roots)) for each in (self.nodes, self._outcomes, self._discounting)
        )
        end, ended = walks.descend(*self._arrays(), first, roots, self._random.random(len(roots)), gumbels, rule)
        if end > first:
            walks.stop_waiting(self.nodes, self.edges, first, end)
            self._step_to(first, end)
        return int(end - first + ended)

    def _step_to(self, first: int, end: int) -> None:
        """Ask the model about these pending nodes, and count each one's outcome from its root.

        Returns are discounted as in training. A reward belongs to the last decision of the seat that receives it, and
        a leaf's value belongs to that seat's next decision.
        """
        pending = self.nodes[first:end]
        parents, actions = pending["parent"], self.edges["action"][pending["edge"]].astype(np.int64)
        found = self._model.step([self._states[each] for each in parents.tolist()], actions, pending["luck"])
        discounting = self._discounting[parents]
        returns, reward_weights, value_weights = discounting.swapaxes(0, 1)  # views, each [leaves, seats]
        movers = self.nodes["seat"][parents, None] == np.arange(returns.shape[1])
        movers |= self._model.discounts_every_seat
        np.copyto(reward_weights, value_weights, where=movers)
        np.multiply(value_weights, found.discounts[:, None], out=value_weights, where=movers)
        returns += reward_weights * found.rewards
        self._discounting[first:end], self._outcomes[first:end] = discounting, found.values
        self._outcomes[first:end, RETURN] = returns + value_weights * found.values[:, RETURN]
        self._open(found)

    def _open(self, found: Nodes[Any]) -> None:
        priors = np.ascontiguousarray(found.priors**self._prior_power, np.float32)
        priors /= np.maximum(priors.sum(1, keepdims=True), 1e-30)  # A finished game has none.
        self.edges = _with_room(self.edges, self._edge_count + priors.size)
        answers = found.seats, priors, found.is_over, found.is_by_chance
        self._edge_count = walks.expand(*self._arrays(), len(self._states), self._edge_count, *answers)
        self._states.extend(found.states)

    def _arrays(self) -> tuple[NDArray[Any], ...]:
        return self.nodes, self.edges, self._outcomes, self.root_outcomes, self._utility


def _with_room(array: NDArray[Any], rows: int) -> NDArray[Any]:
    """Return the array, or a longer copy. Copying bytes is much faster than copying records field by field."""
    if rows <= len(array):
        return array
    longer = np.zeros((3 * rows, *array.shape[1:]), array.dtype)
    longer[: len(array)].view(np.uint8)[...] = array.view(np.uint8)
    return longer
