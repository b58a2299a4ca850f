"""PPO (Schulman et al. 2017): GAE, and then epochs of clipped gradient steps over minibatches.

The actors keep playing during an update, so a sample comes from weights that are an update or two old. The clipping
is therefore centred on the weights at the start of the update, and each decision is weighted by how likely those are
to make it, beside the actor's. That is the decoupled objective of Hilton et al. 2022. With no lag it is plain PPO.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from league.algorithms.common.actor_critic import ActorCritic
from league.algorithms.common.loss import Loss
from league.algorithms.common.returns import gae
from league.config.presets import Preset, for_minibatches
from league.config.settings import LearnerSettings
from league.games.measures import Measures
from league.games.protocol import Game

if TYPE_CHECKING:
    from league.algorithms.common.batch import Batch, Outputs

_LARGEST_LAG_WEIGHT = 2.0


class PPO(ActorCritic):
    """Subclass it to change its loss."""

    class Settings(LearnerSettings):
        epochs: int = Field(2, ge=1, le=100, description="Passes over each batch.")
        minibatches: int = Field(4, ge=1, le=1024, description="Gradient steps in each pass, on whole trajectories.")
        clip_range: float = Field(0.2, gt=0, description="The ratio is clipped to within this of 1.")

    @classmethod
    def presets(cls, values: Mapping[str, Any], game: Game, measures: Measures) -> dict[str, Preset]:
        return {"minibatches": for_minibatches(values, cls.Settings.model_fields["minibatches"].default)}

    def minibatches(
        self, batch: "Batch", predict: Callable[["Batch"], "Outputs"], random: np.random.Generator
    ) -> Iterator["Batch"]:
        """Fix the advantages and targets once, and then shuffle. Trajectories stay whole, as a memory needs."""
        settings, before = self.settings, predict(batch)
        fixed = {
            "old_log_probs": before.policy.log_prob(batch["actions"]),
            "advantages": gae(self.objective(batch, before), settings.advantage_lambda).advantages[:, 0],
        }
        for prediction in self.predictions(batch, before):
            targets = gae(prediction.steps, settings.value_lambda).targets
            fixed[f"target_{prediction.head}"] = targets.view_as(before[prediction.head])
        batch, trajectories = batch.having(**fixed), np.arange(len(batch.experience.lengths))
        for _ in range(settings.epochs):
            # Torchrun's ranks must take equally many steps, so a trajectory is repeated if there are too few.
            order = np.resize(random.permutation(trajectories), max(len(trajectories), settings.minibatches))
            for chosen in np.array_split(order, settings.minibatches):
                yield batch.only(np.isin(trajectories, chosen))

    def loss(self, batch: "Batch", outputs: "Outputs") -> Loss:
        clip, loss = self.settings.clip_range, Loss()
        log_ratios = outputs.policy.log_prob(batch["actions"]) - batch["old_log_probs"]
        ratios = log_ratios.exp()
        lag_weights = (batch["old_log_probs"] - batch["behaviour_log_probs"]).exp().clamp(max=_LARGEST_LAG_WEIGHT)

        advantages = batch["advantages"]
        if len(batch) > 1:
            scale = self.advantage_scale if self.settings.advantage_scale else advantages.std() + 1e-8
            advantages = (advantages - advantages.mean()) / scale
        objective = (ratios * advantages).minimum(ratios.clamp(1 - clip, 1 + clip) * advantages)
        loss.add("loss/policy", -(lag_weights * objective).mean())

        for prediction in self.predictions(batch, outputs):
            errors = outputs[prediction.head] - batch[f"target_{prediction.head}"]
            loss.add(prediction.key, errors.square().mean(), prediction.weight)

        self.add_regularisers(loss, batch, outputs)
        loss.log("policy/ratio", ratios.mean())
        loss.log("policy/clip_fraction", ((ratios - 1).abs() > clip).float().mean())
        loss.log("policy/approximate_kl", (ratios - 1 - log_ratios).mean())
        return loss
