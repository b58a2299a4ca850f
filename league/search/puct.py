"""PUCT search from one position, which can be stopped and continued. It serves play, hints and analysis."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from league.core.model import Model, Outcomes
from league.search.layout import OPEN

MAX_SIMULATIONS = 100_000
# The leaves of one batch cannot learn from each other, so batches start small and grow with the tree.
_BATCH_SIZES = {0: 4, 64: 8, 512: 16, 1024: 32, 2048: 64}  # from each number of simulations on
# A trained policy is so sharp that PUCT would spend a few simulations all on its top action.
_PRIOR_TEMPERATURE = 2.5
# As in Gumbel search, an action's utility counts for (50 + the most visits) times this, beside its logit.
_VISITS_OFFSET, _UTILITY_SCALE = 50, 0.4


@dataclass(frozen=True, slots=True)
class Candidate:
    """An action that the search has tried at the root."""

    action: int
    visits: int
    prior: float
    share: float  # its probability under the improved policy
    outcome: Outcomes  # [kinds, seats], the mean over its visits
    line: list[int]  # the principal variation, starting with this action. It stops where chance has a part.


class Search:
    """A tree that grows from a model's only root. Each seat chooses by its own outcome, so parity plays no part."""

    def __init__(self, model: Model[Any]) -> None:
        from league.search.forest import Forest  # It loads numba, which play without search does not wait for.

        self.simulations = 0
        self._forest = Forest(model, np.random.default_rng(0), _PRIOR_TEMPERATURE)

    def run(self, simulations: int, deadline: float = math.inf, stopped: Callable[[], bool] = lambda: False) -> None:
        """Search until the tree has that many simulations in all, `time.monotonic()` passes the deadline, or `stopped`.

        The deadline and `stopped` are checked only after a batch, so there is always a move to play.
        """
        while self.simulations < min(simulations, MAX_SIMULATIONS):
            size = max(size for least, size in _BATCH_SIZES.items() if self.simulations >= least)
            size = min(size, simulations - self.simulations)
            self.simulations += self._forest.simulate(np.zeros(size, np.int64))
            if time.monotonic() >= deadline or stopped():
                break

    def candidates(self) -> list[Candidate]:
        """Return the actions that were tried, best first.

        A few visits say little by their number, and much by their outcomes. So an action's share is its prior, times
        its visits, times the exponential of its mean utility on a scale that grows with the search.
        """
        sums = self._forest.root_outcomes
        tried = np.flatnonzero(self._forest.edges["visits"][: len(sums)])
        edges = self._forest.edges[tried]
        visits, priors = edges["visits"], self._forest.roots.priors[0, edges["action"]].astype(np.float64)
        logits = np.log(priors * visits) + (_VISITS_OFFSET + visits.max()) * _UTILITY_SCALE * edges["total"] / visits
        shares = np.exp(logits - np.logaddexp.reduce(logits))
        return [
            Candidate(
                action=int(edges["action"][each]),
                visits=int(visits[each]),
                prior=float(priors[each]),
                share=float(shares[each]),
                outcome=sums[tried[each]] / visits[each],
                line=self._line(edges[each]),
            )
            for each in np.argsort(-logits, kind="stable")
        ]

    def _line(self, edge: Any) -> list[int]:
        line = [int(edge["action"])]
        while (node := self._forest.nodes[edge["child"]])["status"] == OPEN and node["visits"] > 1:
            if node["is_by_chance"]:
                break
            own = self._forest.edges[node["first_edge"] : node["end_edge"]]
            edge = own[np.lexsort((own["prior"], own["visits"]))[-1]]
            line.append(int(edge["action"]))
        return line
