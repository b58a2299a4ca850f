"""What V-trace and PPO share: a network with a policy and a value, trained by gradient steps on a loss."""

import functools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from league.algorithms.common import ownership
from league.algorithms.common.entropy import EntropyBonus
from league.algorithms.common.loss import Loss
from league.algorithms.common.returns import Transitions, gae
from league.algorithms.common.scaling import RewardScale, root_mean_square, take_in
from league.algorithms.common.schedules import entropy_scale
from league.config.settings import NetworkSettings
from league.core.algorithm import Algorithm, Learner, Replay
from league.core.experience import ArraySpec, ExperienceSpec
from league.core.policy import LoadablePolicy
from league.games.protocol import Arrays, GameSpec
from league.networks.head_names import CRITIC, recorded_name
from league.networks.pointers import reads_masks
from league.replay.queue import Queue
from league.replay.records import IMITATED, PLAYED_OUT

if TYPE_CHECKING:
    from torch import Tensor

    from league.algorithms.common.batch import Batch, Outputs
    from league.policies.network import Choice


@dataclass(frozen=True, slots=True)
class FromPolicy:
    """An array of floats that is computed when a move is chosen, and reaches the loss as `batch[name]`."""

    compute: Callable[["Choice"], "Tensor"]  # [B, *shape], from the choice's `outputs`, `policy` and `actions`
    shape: tuple[int, ...] = ()
    low: float = ArraySpec().low
    high: float = ArraySpec().high


@dataclass(frozen=True, slots=True)
class Prediction:
    """A head that the critic trains by squared error, such as the value."""

    head: str
    key: str  # of its term in the loss
    weight: float
    steps: Transitions


class ActorCritic(Algorithm):
    """A subclass defines `loss`, and `minibatches` if it takes more than one gradient step on a sample."""

    def __init__(self, game: GameSpec, settings: Any, network: NetworkSettings) -> None:
        super().__init__(game, settings, network)
        self.reward_scale = RewardScale(self._fixed_return_scale(), settings)
        # Running statistics in float32, updated in place. They are saved with the run, averaged over torchrun's ranks,
        # and zeroed when the member is reset.
        self.state: Arrays = {"advantage_moments": np.zeros(2, np.float32), **self.reward_scale.state}
        self._entropy = EntropyBonus(settings, self.state)

    @abstractmethod
    def loss(self, batch: "Batch", outputs: "Outputs") -> Loss:
        """Return what one gradient step minimises."""

    def minibatches(
        self, batch: "Batch", predict: Callable[["Batch"], "Outputs"], random: np.random.Generator
    ) -> Iterator["Batch"]:
        """Yield a batch for each gradient step of one update. `predict` runs the network, with no gradient."""
        yield batch

    def imitation_batches(self, batch: "Batch") -> list["Batch"]:
        """Return a batch for each gradient step of an update on recorded games."""
        return batch.chunks(self.sample_size // self.settings.batch_size)

    def imitation_loss(self, batch: "Batch", outputs: "Outputs") -> Loss:
        """Return the cross-entropy of recorded moves, with the critic's errors on their λ-returns."""
        loss, imitated = Loss(), batch[IMITATED]
        surprise = -outputs.policy.log_prob(batch["actions"])
        loss.add("loss/policy", (surprise * imitated).sum() / imitated.sum().clamp(min=1))
        for prediction in self.predictions(batch, outputs):
            targets = gae(prediction.steps, self.settings.value_lambda).targets
            errors = (outputs[prediction.head].view_as(targets) - targets).square().mean(1)
            is_known = batch[PLAYED_OUT] if prediction.head in self.game.final_targets else 1
            loss.add(prediction.key, (errors * is_known).mean(), prediction.weight)
        return loss

    def recorded(self) -> dict[str, FromPolicy]:
        """Return the arrays that travel from the policy to the loss, by name."""
        bounds = {"low": -80 * math.prod(self.game.action_shape), "high": 1e-3 + 5 * self.game.continuous}
        log_probs = FromPolicy(lambda choice: choice.policy.log_prob(choice.actions), (), **bounds)
        heads = {
            recorded_name(name): FromPolicy(functools.partial(_head_of, name=name, shape=shape), shape)
            for name, shape in self.actors_heads().items()
        }
        return {"behaviour_log_probs": log_probs} | heads

    def actors_heads(self) -> dict[str, tuple[int, ...]]:
        """Return the shapes of the heads that the actors record, which a subsample is drawn by."""
        return {}

    def _fixed_return_scale(self) -> float | None:
        """None leaves the scale to follow the returns."""
        return self.game.return_bound

    # The parts of a loss

    def predictions(self, batch: "Batch", outputs: "Outputs") -> list[Prediction]:
        """Return the value, and any auxiliary head. That is traced like a value whose one reward comes at the end."""
        values = outputs.transitions("values", batch["rewards"], self.settings.discount)
        predictions = [Prediction("values", "loss/value", self.settings.value_weight, values)]
        if CRITIC in outputs:
            central = outputs.transitions(CRITIC, batch["rewards"], self.settings.discount)
            predictions.append(Prediction(CRITIC, "loss/critic", 1.0, central))
        for head, weight in ownership.auxiliary_heads(self.game, outputs, self.settings).items():
            steps = outputs.transitions(head, batch.final(head), discount=1.0)
            predictions.append(Prediction(head, f"loss/{head}", weight, steps))
        return predictions

    def objective(self, batch: "Batch", outputs: "Outputs") -> Transitions:
        """Return the transitions, [T, 1], whose advantages the policy follows."""
        steps = outputs.transitions(CRITIC if CRITIC in outputs else "values", batch["rewards"], self.settings.discount)
        return ownership.with_lead(steps, self.game, batch, outputs)

    def normalised(self, advantages: "Tensor") -> "Tensor":
        """Centre and scale advantages. Without this and a trust region, runs collapse midway."""
        centred = advantages - advantages.mean()
        take_in(centred, self.state["advantage_moments"])
        return centred / self.advantage_scale

    @property
    def advantage_scale(self) -> float:
        """What advantages are divided by: the setting, in the units of the values, or else their running size."""
        fixed = self.settings.advantage_scale / self.reward_scale.value
        return float(fixed or root_mean_square(self.state["advantage_moments"]))

    def add_regularisers(self, loss: Loss, batch: "Batch", outputs: "Outputs") -> None:
        """Add the entropy bonus, and the log barrier and the pull to the magnet where they are set."""
        settings, policy = self.settings, outputs.policy
        scale = entropy_scale(batch.budget_used, settings)
        self._entropy.add_to(loss, policy, batch.budget_used)
        if settings.barrier:
            loss.add("loss/barrier", policy.barrier().mean(), settings.barrier * scale)
        if magnet := outputs.magnet:
            loss.add("loss/magnet", policy.divergence_from(magnet).mean(), settings.magnet)

    # The Algorithm protocol. Only the policy and the learner import torch.

    def experience_spec(self) -> ExperienceSpec:
        arrays = {name: ArraySpec(each.shape, "float32", each.low, each.high) for name, each in self.recorded().items()}
        return ExperienceSpec(
            self.game,
            self.settings.unroll_length,
            self.network.memory,
            arrays,
            ownership.early_stop(self.game, self.settings),
            with_last_masks=reads_masks(self.game, self.network),
            with_states=self.network.critic and self.game.state_size > 0,
            discount=self.settings.discount,
        )

    def make_policy(self, network: NetworkSettings, device: str = "cpu", threads: int = 1) -> LoadablePolicy:
        from league.networks.devices import Device
        from league.policies.network import NetworkPolicy

        extras = {name: each.compute for name, each in self.recorded().items()}
        extras[ownership.SETTLED] = ownership.settled
        return NetworkPolicy(self.game, network, Device.named(device, threads), extras)

    def make_replay(self) -> Replay:
        return Queue(self.experience_spec(), self.settings.batch_size)

    def make_learner(self, seed: int, device: str = "cpu") -> Learner:
        from league.algorithms.common.learner import GradientLearner
        from league.networks.devices import Device

        return GradientLearner(self, seed, Device.named(device))


def _head_of(choice: "Choice", name: str, shape: tuple[int, ...]) -> "Tensor":
    """A guest's network may lack the head. Its moves are not trained on."""
    return choice.outputs[name] if name in choice.outputs else choice.actions.new_zeros(len(choice.actions), *shape)
