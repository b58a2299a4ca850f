"""What a loss is given: experience as tensors, and the network's outputs on it. Both have a row for each decision."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import Self

import numpy as np
import torch
from torch import Tensor

from league.algorithms.common.returns import Transitions
from league.core.experience import Experience, places
from league.errors import suggestion
from league.games.protocol import Flags, GameSpec
from league.networks.base import Heads
from league.networks.distributions import Distribution, distribution


class Batch:
    """T decisions. `batch[name]` is [T, ...], for `observations`, `masks`, `actions`, `rewards` and what was recorded.

    Each trajectory's decisions are consecutive. Rewards are already scaled, so that values stay near 1.
    """

    def __init__(self, experience: Experience, budget_used: float = 0.0) -> None:
        self.experience = experience
        self.budget_used = budget_used  # from 0 to 1, for a schedule of one's own
        trajectories, steps = places(experience.lengths)
        last, observed = steps == experience.lengths[trajectories] - 1, experience.observed
        self.last = torch.from_numpy(last)  # [T], whether a trajectory ends here
        self.terminal = torch.from_numpy(last & experience.terminated[trajectories])  # [T], whether its game did
        self.rows = torch.from_numpy((observed.cumsum() - observed)[trajectories] + steps)  # [T], among observations

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> Tensor:
        if name in self.experience.per_decision:
            return torch.from_numpy(self.experience.per_decision[name])
        if name in self.experience.per_observation:
            return torch.from_numpy(self.experience.per_observation[name])[self.rows]
        raise _unknown("The batch", name, [*self.experience.per_observation, *self.experience.per_decision])

    def final(self, name: str) -> Tensor:
        """Return one of the game's final targets, [T, ...], which is zero except at terminal decisions."""
        targets = torch.from_numpy(self.experience.per_trajectory[name][self.experience.terminated])
        final = targets.new_zeros(len(self), *targets.shape[1:])
        final[self.terminal] = targets
        return final

    def having(self, **arrays: Tensor) -> Self:
        """Return this batch with more arrays, or other ones, each [T, ...]."""
        added = {name: np.ascontiguousarray(array.detach().numpy()) for name, array in arrays.items()}
        experience = dataclasses.replace(self.experience, per_decision=self.experience.per_decision | added)
        return type(self)(experience, self.budget_used)

    def chunks(self, count: int) -> list[Self]:
        return [type(self)(each, self.budget_used) for each in self.experience.chunks(count)]

    def only(self, trajectories: Flags) -> Self:
        return type(self)(self.experience.only(trajectories), self.budget_used)


class Outputs:
    """`outputs[name]` is a head of the network at each decision, [T, ...], such as `logits` or `values`."""

    def __init__(
        self,
        heads: Heads,
        batch: Batch,
        spec: GameSpec,
        magnet_logits: Tensor | None = None,
        estimates: Heads | None = None,
        weights: Tensor | None = None,
    ) -> None:
        """The tensors have a row for each observation, and maybe rows of padding.

        If only a subsample went through the learner's network, `estimates` has the actors' heads for every row, and
        `weights` is what each row stands for.
        """
        self._heads, self._batch, self._spec = heads, batch, spec
        self._magnet_logits, self._weights = magnet_logits, weights
        self._estimates = estimates or heads

    def __contains__(self, name: str) -> bool:
        return name in self._heads

    def __getitem__(self, name: str) -> Tensor:
        return _head(self._heads, name)[self._batch.rows]

    def estimate(self, name: str) -> Tensor:
        """Return a head at each decision, with no gradient, to build targets and advantages from."""
        return _head(self._estimates, name).detach()[self._batch.rows]

    def at_next(self, name: str) -> Tensor:
        """Return that estimate at each seat's next observation. It means nothing at a terminal decision."""
        return _head(self._estimates, name).detach()[self._batch.rows + ~self._batch.terminal]

    def mean(self, values: Tensor) -> Tensor:
        """Return the mean of [T] values as it is under the learner's weights, even if only a subsample had those."""
        if self._weights is None:
            return values.mean()
        weights = self._weights[self._batch.rows]
        return (values * weights).sum() / weights.sum()

    @functools.cached_property
    def policy(self) -> Distribution:
        """The distribution over the legal actions, with `log_prob(actions)`, `entropy()` and `probabilities()`."""
        return distribution(self._spec, self["logits"], self._batch["masks"])

    @property
    def magnet(self) -> Distribution | None:
        """The policy of the slowly moving copy, if `learner.magnet` is set."""
        if self._magnet_logits is None:
            return None
        return distribution(self._spec, self._magnet_logits[self._batch.rows], self._batch["masks"])

    def transitions(self, name: str, rewards: Tensor, discount: float) -> Transitions:
        """Return the transitions along which this head predicts the discounted sum of `rewards`, [T, ...]."""
        batch = self._batch
        columns = (each.reshape(len(batch), -1) for each in (self.estimate(name), self.at_next(name), rewards))
        return Transitions(*columns, discounts_t=discount * ~batch.terminal, last_t=batch.last)  # type: ignore[misc]


def _head(heads: Heads, name: str) -> Tensor:
    if name not in heads:
        raise _unknown("The network", name, heads)
    return heads[name]


def _unknown(owner: str, name: str, known: Iterable[str]) -> LookupError:
    return LookupError(f"{owner} has no '{name}'.{suggestion(name, known)} It has {', '.join(known)}.")
