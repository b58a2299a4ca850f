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
_SMALLEST_BATCH = 8
_LARGEST_BATCH = 64


@dataclass(frozen=True, slots=True)
class Candidate:
    """An action that the search has tried at the root."""

    action: int
    visits: int
    prior: float
    outcome: Outcomes  # [kinds, seats], the mean over its visits
    line: list[int]  # the principal variation, starting with this action. It stops where chance has a part.


class Search:
    """A tree that grows from a model's only root. Each seat chooses by its own outcome, so parity plays no part."""

    def __init__(self, model: Model[Any]) -> None:
        from league.search.forest import Forest  # It loads numba, which play without search does not wait for.

        self.simulations = 0
        self._forest = Forest(model, np.random.default_rng(0))

    def run(self, simulations: int, deadline: float = math.inf, stopped: Callable[[], bool] = lambda: False) -> None:
        """Search until the tree has that many simulations in all, `time.monotonic()` passes the deadline, or `stopped`.

        The deadline and `stopped` are checked only after a batch, so there is always a move to play.
        """
        while self.simulations < min(simulations, MAX_SIMULATIONS):
            size = min(max(_SMALLEST_BATCH, self.simulations // 32), _LARGEST_BATCH, simulations - self.simulations)
            self.simulations += self._forest.simulate(np.zeros(size, np.int64))
            if time.monotonic() >= deadline or stopped():
                break

    def candidates(self) -> list[Candidate]:
        """Return the actions that were tried, best first: by visits, then by utility, and then by prior."""
        sums = self._forest.root_outcomes
        edges = self._forest.edges[: len(sums)]
        order = np.lexsort((-edges["prior"], -edges["total"], -edges["visits"]))[: np.count_nonzero(edges["visits"])]
        return [
            Candidate(int(edge["action"]), int(edge["visits"]), float(edge["prior"]), total / edge["visits"], line)
            for edge, total, line in zip(edges[order], sums[order], map(self._line, edges[order]), strict=True)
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
