"""What Gumbel AlphaZero and MuZero share: a search chooses the moves, and the network learns what it found."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from league.algorithms.common import replaying
from league.algorithms.common.actor_critic import ActorCritic
from league.algorithms.common.loss import Loss
from league.algorithms.common.replaying import ReplaySettings
from league.algorithms.common.schedules import entropy_scale
from league.core.algorithm import Replay
from league.core.experience import ArraySpec, ExperienceSpec, SearchPlan
from league.policies.acting import SEARCH_POLICY, SEARCH_VALUES

if TYPE_CHECKING:
    from torch import Tensor

    from league.algorithms.common.batch import Batch, Outputs


_GOOD_ENOUGH = 0.1  # of the top probability. A rarer action was played to explore.


class SearchSettings(ReplaySettings):
    simulations: int = Field(8, ge=1, le=2000, description="For each move in training.")
    considered: int = Field(16, ge=1, le=1024, description="The most actions that are tried at the root.")
    q_scale: float = Field(0.1, gt=0, description="c, in σ(q) = (50 + the largest visit count) c q.")
    least_q_range: float = Field(
        0.2, gt=0, description="q is Q over the range of a node's Qs, or over this if it is larger. A win is worth 1."
    )
    prior_temperature: float = Field(1.05, ge=1, le=10, description="Above 1, it keeps the policy from hardening.")
    random_share: float = Field(0.0, ge=0, le=1, description="Share of the moves in training that are uniform draws.")
    target_steps: int = Field(10, ge=0, le=100, description="The n of the n-step value targets.")


class SearchAlgorithm(ActorCritic):
    """An actor-critic whose targets come from a search, by way of a prioritised replay."""

    Settings = SearchSettings

    @property
    def sample_size(self) -> int:
        return int(self.settings.batch_size * self.settings.gradient_steps)

    def minibatches(
        self, batch: "Batch", predict: Callable[["Batch"], "Outputs"], random: np.random.Generator
    ) -> Iterator["Batch"]:
        yield from self.imitation_batches(batch)  # A sample of the replay is cut up as one of records is.

    def make_replay(self) -> Replay:
        return replaying.make_replay(self.experience_spec(), self.settings, SEARCH_VALUES)

    def _fixed_return_scale(self) -> float:
        """The replay's values, and the search's rewards, have to stay in one unit."""
        return float(self.settings.return_scale)

    def _plan(self) -> SearchPlan:
        own = self.settings
        sigma = {"scale": own.q_scale, "least_range": own.least_q_range, "return_scale": own.return_scale}
        exploring = {"prior_temperature": own.prior_temperature, "random_share": own.random_share}
        return SearchPlan(own.simulations, own.considered, **sigma, **exploring)

    def _spec_with_targets(self, values_shape: tuple[int, ...]) -> ExperienceSpec:
        targets = {
            SEARCH_POLICY: ArraySpec((self.game.actions,), low=0, high=1),
            SEARCH_VALUES: ArraySpec(values_shape),
        }
        return dataclasses.replace(super().experience_spec(), from_policy=targets, early_stop=None)

    def _weights(self, batch: "Batch") -> "Tensor":
        import torch

        return torch.from_numpy(replaying.importance_weights(batch.experience, self.settings, batch.budget_used))

    def _traces(self, policies: "Tensor", actions: "Tensor") -> "Tensor":
        """Return how far a value target follows each action, [T]: by λ, or less if the search thought little of it."""
        traces: Tensor = policies.gather(1, actions[:, None])[:, 0] / policies.amax(1).clamp(min=1e-9)
        return (traces / _GOOD_ENOUGH).clamp(max=1) * float(self.settings.value_lambda)

    def _add_entropy(self, loss: Loss, batch: "Batch", outputs: "Outputs") -> None:
        weight = self.settings.entropy * entropy_scale(batch.budget_used, self.settings)
        loss.add("policy/entropy", outputs.policy.entropy().mean(), -weight)
