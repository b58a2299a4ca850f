"""The learner of DDPG and TD3. The heads' weights are rows of two matrices, so that all take each step at once."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from league.algorithms.common.loss import mean_metrics
from league.algorithms.common.replaying import importance_weights
from league.algorithms.common.schedules import rate_scale
from league.config.settings import NetworkSettings
from league.core.algorithm import AllReduce, Update
from league.core.experience import Experience, places
from league.core.progress import SchedulePoint
from league.errors import InputError
from league.games.protocol import Arrays, GameSpec, Numbers
from league.networks.base import Seen
from league.networks.devices import Device
from league.networks.ensemble import Ensemble
from league.networks.factory import make_network
from league.policies.acting import UNTRAINED
from league.replay.records import IMITATED

_MOMENTUM, _SQUARES_DECAY = 0.9, 0.999
_NOISE_CLIP = 2.5  # standard deviations, for a target's action
_SATURATION = 2.5  # Beyond this, tanh passes almost no gradient, so an actor's output is pulled back.
_SATURATION_WEIGHT = 0.01


@dataclass(frozen=True, slots=True)
class _Batch:
    """T decisions in N trajectories. Each return runs to its trajectory's end, and bootstraps from there."""

    inputs: Tensor  # [T, inputs]
    actions: Tensor  # [T, continuous]
    returns: Tensor  # [T], scaled
    discounts: Tensor  # [T], on the value of the last observation, or zero if the game terminated
    last_inputs: Tensor  # [N, inputs]
    trajectories: Tensor  # [T]
    weights: Tensor  # [T]
    imitated: Tensor | None  # [T], in a batch of recorded games


class _Stack:
    """The weights of all the actors or all the critics, with their targets and Adam's state. Each row has its rate."""

    def __init__(self, weights: Tensor, rates: Tensor) -> None:
        self.weights, self.target, self._rates = weights, weights.detach().clone(), rates[:, None].to(weights)
        self._momentum, self._squares = torch.zeros_like(weights), torch.zeros_like(weights)

    @torch.no_grad()
    def descend(self, gradient: Tensor, rate: float, step: int) -> None:
        self._momentum.lerp_(gradient, 1 - _MOMENTUM)
        self._squares.mul_(_SQUARES_DECAY).addcmul_(gradient, gradient, value=1 - _SQUARES_DECAY)
        scales = (self._squares / (1 - _SQUARES_DECAY**step)).sqrt_().add_(1e-9)
        self.weights.addcdiv_(self._momentum * self._rates, scales, value=-rate / (1 - _MOMENTUM**step))

    def state(self) -> dict[str, Tensor]:
        return {"target": self.target, "momentum": self._momentum, "squares": self._squares}


class EnsembleLearner:
    """Checkpoints play the target networks, which are a moving average of the live ones."""

    def __init__(self, game: GameSpec, settings: Any, network: NetworkSettings, seed: int, device: Device) -> None:
        torch.manual_seed(seed)
        made = device.adopt(make_network(game, network))
        assert isinstance(made, Ensemble)
        self.network, self._settings, self._seed, self._place = made, settings, seed, device.place
        self.return_scale: float = settings.return_scale
        self.step = 0  # of the critics, since the last reset
        heads, self._critics_a_head = torch.arange(network.heads), 1 + network.twins
        critic_rates = (1 + settings.critic_rate_step * heads).repeat(self._critics_a_head)
        self._actors = _Stack(made.actors.weights, settings.actor_rate_ratio * (1 - settings.actor_rate_step * heads))
        self._critics = _Stack(made.critics.weights, critic_rates)
        made.noise.fill_(UNTRAINED)

    def update(self, sample: Experience, point: SchedulePoint, all_reduce: AllReduce = list) -> Update:
        settings = self._settings
        if settings.learning_rate:
            self.network.observe(Seen(self._there(sample.per_observation["observations"])))
        statistics = self.network.statistics()
        for own, common in zip(statistics, all_reduce(statistics), strict=True):
            own.copy_(common)
        rate = settings.learning_rate * rate_scale(point, settings)
        generator = torch.Generator().manual_seed(int(np.random.default_rng([self._seed, self.step]).integers(2**63)))
        steps = [self._descend(batch, rate, generator, all_reduce) for batch in self._batches(sample, point)]
        metrics = mean_metrics([own for own, _ in steps])
        if not math.isfinite(sum(metrics.values())):
            raise FloatingPointError(f"the loss is not finite after step {self.step}; lower learner.learning_rate")
        noise = settings.noise + (settings.final_noise - settings.noise) * point.budget_used
        self.network.noise.fill_(noise)
        errors = torch.cat([own for _, own in steps]).cpu().numpy()
        return Update(metrics | {"policy/noise": noise, "optimiser/learning_rate": rate}, errors)

    def imitate(self, sample: Experience, point: SchedulePoint, all_reduce: AllReduce = list) -> dict[str, float]:
        """The critics learn from records as from any game, and the actors regress to the recorded actions."""
        return self.update(sample, point, all_reduce).metrics

    def weights(self) -> Arrays:
        return self.network.weights()

    def playing_weights(self) -> Arrays:
        targets = {"actors.weights": self._actors.target, "critics.weights": self._critics.target}
        return self.weights() | {name: each.cpu().numpy().copy() for name, each in targets.items()}

    @torch.no_grad()
    def reset(self, weights: Arrays) -> None:
        """The weights may have another number of heads. Head k then starts from head k modulo that number."""
        given, chosen = len(weights["actors.weights"]), self._settings.from_head
        if chosen >= given:
            raise InputError(f"learner.from_head is {chosen}, and these weights have heads 0 to {given - 1}.")
        heads = np.arange(self.network.heads) % given if chosen < 0 else np.full(self.network.heads, chosen)
        critics = np.concatenate([heads + given * twin for twin in range(self._critics_a_head)])
        own = {
            "actors.weights": weights["actors.weights"][heads],
            "critics.weights": weights["critics.weights"][critics],
        }
        self.network.load_weights(weights | own)
        self.step = 0
        for stack in (self._actors, self._critics):
            for tensor in stack.state().values():
                tensor.zero_()
            stack.target.copy_(stack.weights)

    def state(self) -> Arrays:
        tensors = self._tensors() | {"step": torch.tensor([self.step])}
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}

    @torch.no_grad()
    def restore(self, state: Arrays) -> None:
        self.step = int(state["step"][0])
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(state[name]))

    def _batches(self, sample: Experience, point: SchedulePoint) -> list[_Batch]:
        settings, decisions = self._settings, sample.per_decision
        trajectories, steps = places(sample.lengths)
        left, ends = sample.lengths[trajectories] - steps, sample.observed.cumsum()
        inputs = self.network.read(self._there(sample.per_observation["observations"]))
        returns = returns_to_the_end(decisions["rewards"] / self.return_scale, left, settings.discount)
        discounts = settings.discount**left * ~sample.terminated[trajectories]
        weights = importance_weights(sample, settings, point.budget_used)
        columns = [
            inputs[self._there((ends - sample.observed)[trajectories] + steps)],
            *(self._there(each.astype(np.float32)) for each in (decisions["actions"], returns, discounts)),
        ]
        last_inputs, batches = inputs[self._there(ends - 1)], []
        cuts = np.arange(settings.gradient_steps + 1) * len(ends) // settings.gradient_steps
        for first, end in zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True):
            rows = slice(*np.searchsorted(trajectories, [first, end]))
            numbers, own_weights = self._there(trajectories[rows] - first), self._there(weights[rows])
            imitated = self._there(decisions[IMITATED][rows]) if IMITATED in decisions else None
            own = [each[rows] for each in columns]
            batches.append(
                _Batch(own[0], own[1], own[2], own[3], last_inputs[first:end], numbers, own_weights, imitated)
            )
        return batches

    def _descend(
        self, batch: _Batch, rate: float, generator: torch.Generator, all_reduce: AllReduce
    ) -> tuple[dict[str, float], Tensor]:
        """Take a step of the critics, and one of the actors if it is due. Return the metrics and the errors, [T]."""
        network, critics, actors, delay = self.network, self._critics, self._actors, self._settings.actor_delay
        self.step += 1
        values = network.rate(batch.inputs, batch.actions[None], critics.weights)
        errors = values.unflatten(0, (-1, network.heads)) - self._targets(batch, generator)
        loss = (errors.square() * batch.weights).mean()
        critics.descend(all_reduce(torch.autograd.grad(loss, critics.weights))[0], rate, self.step)
        metrics = {"loss/value": loss.item()}
        if self.step % delay == 0:
            loss = self._actors_loss(batch)
            actors.descend(all_reduce(torch.autograd.grad(loss, actors.weights))[0], rate, self.step // delay)
            metrics["loss/policy"] = loss.item()
            for stack in (actors, critics):
                stack.target.lerp_(stack.weights.detach(), self._settings.target_rate)
        return metrics, errors.detach().abs().mean((0, 1))

    @torch.no_grad()
    def _targets(self, batch: _Batch, generator: torch.Generator) -> Tensor:
        """Return each head's target for each decision, [heads, T]."""
        network = self.network
        actions = network.propose(batch.last_inputs, self._actors.target).tanh()
        if std := self._settings.target_noise:
            noise = torch.randn(actions.shape, generator=generator).clamp_(-_NOISE_CLIP, _NOISE_CLIP)
            actions = actions.add_(noise.to(self._place), alpha=std).clamp_(-1, 1)
        values = network.rate(batch.last_inputs, actions.repeat(self._critics_a_head, 1, 1), self._critics.target)
        lowest: Tensor = values.unflatten(0, (-1, network.heads)).amin(0)
        return batch.returns + batch.discounts * lowest[:, batch.trajectories]

    def _actors_loss(self, batch: _Batch) -> Tensor:
        outputs = self.network.propose(batch.inputs)
        if batch.imitated is None:
            own_critics = self._critics.weights.detach()[: self.network.heads]
            losses = -self.network.rate(batch.inputs, outputs.tanh(), own_critics)
        else:
            losses = (outputs.tanh() - batch.actions).square().sum(2) * batch.imitated
        loss: Tensor = losses.mean() + _SATURATION_WEIGHT * (outputs.abs() - _SATURATION).relu().square().mean()
        return loss

    def _tensors(self) -> dict[str, Tensor]:
        stacks = {"actors": self._actors, "critics": self._critics}
        return {f"live.{name}": each for name, each in self.network.tensors().items()} | {
            f"{kind}/{name}": each for name, stack in stacks.items() for kind, each in stack.state().items()
        }

    def _there(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._place)


def returns_to_the_end(rewards: Numbers, left: np.ndarray, discount: float) -> Numbers:
    """Return each decision's discounted rewards, over the `left` decisions of its trajectory from itself on."""
    return np.asarray(sum(discount**step * np.roll(rewards, -step) * (step < left) for step in range(left.max())))
