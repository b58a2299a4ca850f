"""Training on a share of a batch's decisions, drawn by importance (after Katharopoulos and Fleuret, 2018).

A backward pass costs the same for every decision, and most teach little: the move was forced, or went as the critic
expected. The actors have already run the network on all of them, so the loss on their outputs shows which matter. Only
the drawn decisions go through the learner's network, and each one's gradient is divided by its chance of being drawn.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from league.algorithms.common.batch import Batch, Outputs
from league.games.protocol import GameSpec, Integers, Numbers
from league.networks.base import Heads
from league.networks.head_names import recorded_name

_FLOOR = 0.15  # of the typical size. A decision whose gradient was nil for the actor may have one for the learner.


@dataclass(frozen=True, slots=True)
class Subsample:
    """K of a batch's decisions."""

    actors_heads: Heads  # with a row for each of the batch's observations
    rows: Tensor  # [K], among the observations
    weights: Tensor  # [K], one over each row's chance

    @classmethod
    def drawn(cls, batch: Batch, actors_heads: Heads, slopes: Heads, count: int, random: np.random.Generator) -> Self:
        """`slopes` are the loss's gradients with respect to `actors_heads`."""
        squares = torch.stack([each.reshape(len(each), -1).square().sum(1) for each in slopes.values()]).sum(0)
        each_chance = chances(squares[batch.rows].double().numpy(), count)
        decisions = systematic_draw(each_chance, random)
        return cls(actors_heads, batch.rows[decisions], torch.from_numpy(1 / each_chance[decisions]).float())

    def outputs(self, heads: Heads, batch: Batch, spec: GameSpec, magnet_logits: Tensor | None) -> Outputs:
        """Return the actors' outputs with the learner's `heads`, [K or more, ...], in the drawn rows."""

        def merged(name: str, head: Tensor) -> Tensor:
            return self.actors_heads[name].index_copy(0, self.rows, head[: len(self.rows)])

        weights = torch.zeros(len(self.actors_heads["values"])).index_copy_(0, self.rows, self.weights)
        return Outputs(
            {name: merged(name, head) for name, head in heads.items()},
            batch,
            spec,
            None if magnet_logits is None else merged("logits", magnet_logits),
            estimates=self.actors_heads,
            weights=weights,
        )

    def weigh(self, slopes: Heads) -> None:
        for each in slopes.values():
            each[: len(self.rows)] *= self.weights.view(-1, *[1] * (each.ndim - 1))


def recorded_heads(batch: Batch, names: Iterable[str], run: Callable[[Tensor], Heads]) -> Heads:
    """Return the actors' heads for each observation. The rows to bootstrap from have none, so they go to `run`."""
    experience, heads = batch.experience, {}
    last_rows = torch.from_numpy(experience.observed.cumsum()[~experience.terminated] - 1)
    for name in names:
        recorded = batch[recorded_name(name)]
        heads[name] = recorded.new_empty(len(batch) + len(last_rows), *recorded.shape[1:])
        heads[name][batch.rows] = recorded
    if len(last_rows):
        for name, head in run(last_rows).items():
            heads[name][last_rows] = head[: len(last_rows)]
    return heads


def chances(squares: Numbers, count: int) -> Numbers:
    """Return chances that add up to `count`, and are in proportion to the gradients' sizes until they reach 1.

    `squares` are the squares of those sizes. These chances give the weighted sum its least variance, and a floor under
    the sizes bounds the weights.
    """
    typical = squares.mean()
    sizes = np.sqrt(squares / typical + _FLOOR**2) if 0 < typical < np.inf else np.ones_like(squares)
    # If the largest k are certain, the rest share count - k. The right k is the least that leaves none above 1.
    descending = np.sort(sizes)[::-1]
    scales = (count - np.arange(count)) / descending[::-1].cumsum()[::-1][:count]
    return np.asarray(np.minimum(1, sizes * scales[np.argmax(descending[:count] * scales <= 1)]))


def systematic_draw(each_chance: Numbers, random: np.random.Generator) -> Integers:
    """Return indices, each with its chance. They are spread evenly, which suits neighbours that are much alike."""
    marks = np.floor(np.append(0, each_chance.cumsum()) + random.random())
    return np.flatnonzero(np.diff(marks))
