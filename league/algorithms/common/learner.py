"""The learner of an actor-critic: gradient steps on its loss, and the state that they build up."""

import copy
import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
import torch
from torch import Tensor

from league.algorithms.common.batch import Batch, Outputs
from league.algorithms.common.loss import Loss, mean_metrics
from league.algorithms.common.optimiser import WHITENING, Optimiser
from league.algorithms.common.scaling import migrated
from league.algorithms.common.schedules import rate_scale
from league.algorithms.common.shards import Shard, Sharding, seen_in
from league.algorithms.common.subsampling import Subsample, recorded_heads
from league.core.algorithm import AllReduce, Update
from league.core.experience import Experience
from league.core.progress import SchedulePoint
from league.games.protocol import Arrays
from league.networks.base import Heads, Network, joined
from league.networks.devices import CPU, Device, thread_pool
from league.networks.factory import make_network

if TYPE_CHECKING:
    from league.algorithms.common.actor_critic import ActorCritic

T = TypeVar("T")
LossOf: TypeAlias = Callable[[Batch, Outputs], Loss]
_AVERAGE_PACE, _MAGNET_PACE = 10, 30


class GradientLearner:
    """Two EMAs trail the live network: the average, which checkpoints play, and the magnet, which the loss pulls to."""

    def __init__(self, algorithm: "ActorCritic", seed: int, device: Device = CPU) -> None:
        torch.manual_seed(seed)
        self._algorithm, self._settings = algorithm, algorithm.settings
        self._seed, self._device = seed, device
        self.step = 0  # gradient steps since the last reset
        self.network = device.adopt(make_network(algorithm.game, algorithm.network))
        self.average = device.adopt(copy.deepcopy(self.network).requires_grad_(False))
        self._magnet = device.adopt(copy.deepcopy(self.average)) if self._settings.magnet else None
        self._parameters = list(self.network.parameters())
        self._threads = self._settings.threads or 1
        self._sharding = Sharding(self.network, algorithm.game, device, self._threads)
        self._optimiser = Optimiser(self.network, self._settings)
        self._statistics = {name: torch.from_numpy(array) for name, array in algorithm.state.items()}  # not copies
        self._input_statistics = self.network.statistics()
        for follower in filter(None, [self.average, self._magnet]):
            follower.share_statistics(self.network)

    @property
    def return_scale(self) -> float:
        return self._algorithm.reward_scale.value

    def update(
        self, sample: Experience, point: SchedulePoint, all_reduce: AllReduce = list
    ) -> dict[str, float] | Update:
        """Return the means of the metrics over the update's gradient steps."""
        random = np.random.default_rng([self._seed, self.step])
        minibatches = self._algorithm.minibatches(self._batch(sample, point), self._predict, random)
        losses = [
            self._descend(each, self._algorithm.loss, point, all_reduce, self._subsample(each, random))
            for each in minibatches
        ]
        errors = [each.errors for each in losses if each.errors is not None]
        metrics = mean_metrics([each.metrics for each in losses])
        return Update(metrics, torch.cat(errors).detach().numpy()) if errors else metrics

    def imitate(self, sample: Experience, point: SchedulePoint, all_reduce: AllReduce = list) -> dict[str, float]:
        batches = self._algorithm.imitation_batches(self._batch(sample, point))
        losses = [self._descend(each, self._algorithm.imitation_loss, point, all_reduce) for each in batches]
        return mean_metrics([each.metrics for each in losses])

    def weights(self) -> Arrays:
        return self.network.weights()

    def playing_weights(self) -> Arrays:
        return self.average.weights()

    def state(self) -> Arrays:
        tensors = self._tensors() | {"step": torch.tensor([self.step])}
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}

    @torch.no_grad()
    def reset(self, weights: Arrays) -> None:
        self.step = 0
        for tensor in self._tensors().values():
            tensor.zero_()
        for network in filter(None, [self.network, self.average, self._magnet]):
            network.load_weights(weights)

    @torch.no_grad()
    def restore(self, state: Arrays) -> None:
        """The settings may have changed. A new magnet starts at the live weights, and a new statistic as it is."""
        self.step = int(state["step"][0])
        state = migrated(state)
        for name, tensor in self._tensors().items():
            if name in state or not (name in self._statistics or name.startswith(WHITENING)):
                stored = state[name] if name in state else state[name.replace("magnet.", "live.", 1)]
                tensor.copy_(torch.from_numpy(stored).view_as(tensor))

    def _batch(self, sample: Experience, point: SchedulePoint) -> Batch:
        """Take a sample into the statistics of the inputs before learning from it. A rate of 0 freezes them too."""
        if self._input_statistics and self._settings.learning_rate:
            self.network.observe(seen_in(sample).map(self._device.sent))
        batch = Batch(sample, point.budget_used)
        return batch.having(rewards=self._algorithm.reward_scale.scaled_rewards(batch))

    def _subsample(self, batch: Batch, random: np.random.Generator) -> Subsample | None:
        """Draw the decisions to train on, unless all are. Trying the loss must leave the statistics as they were."""
        if (count := self._algorithm.trained_of(len(batch))) == len(batch):
            return None

        def run(rows: Tensor) -> Heads:
            shards = self._sharding.split(batch.experience, rows, threads=1)  # too few rows to share out
            return joined([self._forward(self.network, shard) for shard in shards])

        actors_heads = recorded_heads(batch, self._algorithm.actors_heads(), run)
        heads = {name: head.detach().requires_grad_() for name, head in actors_heads.items()}
        magnet_logits = actors_heads["logits"] if self._magnet else None
        before = [each.clone() for each in self._statistics.values()]
        loss = self._algorithm.loss(batch, Outputs(heads, batch, self._algorithm.game, magnet_logits))
        for statistic, value in zip(self._statistics.values(), before, strict=True):
            statistic.copy_(value)
        return Subsample.drawn(batch, actors_heads, _slopes(_total(loss), heads), count, random)

    def _descend(
        self,
        batch: Batch,
        loss_of: LossOf,
        point: SchedulePoint,
        all_reduce: AllReduce,
        subsample: Subsample | None = None,
    ) -> Loss:
        """Take one gradient step, and return its loss with the optimiser's metrics added."""
        settings = self._settings
        gradients, loss = self._gradients(batch, loss_of, subsample)
        metrics = loss.metrics
        statistics = [*self._statistics.values(), *self._input_statistics]
        averaged = all_reduce([*self.network.tied(gradients), *statistics])
        gradients = averaged[: len(gradients)]
        for own, common in zip(statistics, averaged[len(gradients) :], strict=True):
            if own is not common:
                own.copy_(common)
        if not math.isfinite(metrics["loss/total"]):
            raise FloatingPointError(f"the loss is not finite after step {self.step}: {metrics}")
        size = torch.nn.utils.get_total_norm(gradients)
        clip = (settings.gradient_clip / size).clamp(max=1)
        gradients = [gradient * clip for gradient in gradients]

        self.step += 1
        warmth = self.step / max(1, settings.warmup_steps)  # A member that was reset warms up too.
        scale = min(rate_scale(point, settings), warmth)
        self._optimiser.apply(gradients, self.step, scale)
        # Both norms are read together, since a GPU has to finish its work for each reading.
        norm, weights_norm = torch.stack([size, torch.nn.utils.get_total_norm(self._parameters)]).tolist()
        if not math.isfinite(norm):
            raise FloatingPointError(f"the gradient is not finite in step {self.step}: {metrics}")
        if not math.isfinite(weights_norm):
            raise FloatingPointError(f"the weights are not finite after step {self.step}; lower learner.learning_rate")
        self._trail(self.average, self._ema_rate(settings.average_rate, _AVERAGE_PACE))
        if self._magnet:  # It slows with the policy. If it caught up as the rate decays, it would no longer damp.
            self._trail(self._magnet, self._ema_rate(settings.magnet_rate, _MAGNET_PACE) * scale)
        metrics |= {"optimiser/gradient_norm": norm, "optimiser/learning_rate": settings.learning_rate * scale}
        return loss

    def _ema_rate(self, least: float, pace: int) -> float:
        """Early on an EMA moves faster, so that it never lags by more than about one in `pace` of the steps."""
        return max(least, pace / (self.step + pace))

    def _trail(self, follower: Network, rate: float) -> None:
        for own, live in zip(follower.parameters(), self._parameters, strict=True):
            own.lerp_(live.detach(), rate)

    def _predict(self, batch: Batch) -> Outputs:
        shards = self._sharding.split(batch.experience)
        return Outputs(
            joined(list(self._map(lambda shard: self._forward(self.network, shard), shards))),
            batch,
            self._algorithm.game,
        )

    def _gradients(
        self, batch: Batch, loss_of: LossOf, subsample: Subsample | None = None
    ) -> tuple[list[Tensor], Loss]:
        """Threads take shards of the batch forwards and then backwards. The loss between sees the whole batch.

        Threads inside each operation would meet after every one, and so stall whenever another worker has a core.
        A shard whose activations would pass the memory limit goes forwards again just before it goes backwards.
        """
        parameters = list(self.network.trained().values())
        shards = self._sharding.split(batch.experience, subsample.rows if subsample else None)
        parts = list(self._map(lambda shard: self._forward(self.network, shard, shard.is_kept), shards))
        heads = {name: head.detach().requires_grad_() for name, head in joined(parts).items()}
        magnet_logits = None
        if magnet := self._magnet:
            # Without the states, no critic runs.
            plain = [dataclasses.replace(shard, seen=shard.seen._replace(states=None)) for shard in shards]
            magnet_logits = torch.cat(list(self._map(lambda shard: self._forward(magnet, shard)["logits"], plain)))

        outputs = (subsample.outputs if subsample else Outputs)(heads, batch, self._algorithm.game, magnet_logits)
        loss = loss_of(batch, outputs)
        total = _total(loss)
        slopes = _slopes(total, heads)
        if subsample:
            subsample.weigh(slopes)

        def backward(shard: Shard, kept: Heads, *own_slopes: Tensor) -> Sequence[Tensor]:
            again = kept if shard.is_kept else self._forward(self.network, shard, with_gradient=True)
            # A scalar with the same gradient, since handing torch the slopes makes it import sympy.
            proxy = torch.stack([(head * slope).sum() for head, slope in zip(again.values(), own_slopes, strict=True)])
            return torch.autograd.grad(proxy.sum(), parameters, materialize_grads=True)

        rows = [len(shard.seen.observations) for shard in shards]
        backwards = self._map(backward, shards, parts, *(slope.split(rows) for slope in slopes.values()))
        gradients = list(next(backwards))
        for more in backwards:
            gradients = [one + other for one, other in zip(gradients, more, strict=True)]
        loss.metrics = {"loss/total": total.item(), **loss.metrics}
        return gradients, loss

    def _forward(self, network: Network, shard: Shard, with_gradient: bool = False) -> Heads:
        with torch.set_grad_enabled(with_gradient):
            return self._device.unroll(network, shard.seen, shard.memories, shard.lengths)[0]

    def _map(self, work: Callable[..., T], *arguments: Iterable[Any]) -> Iterator[T]:
        """With one thread, work on the caller's, where a debugger can stop."""
        if self._threads == 1:
            return map(work, *arguments)
        return thread_pool(self._threads, self._device.place).map(work, *arguments)

    def _tensors(self) -> dict[str, Tensor]:
        networks = {"live": self.network, "average": self.average, "magnet": self._magnet}
        weights = {
            f"{kind}.{name}": each
            for kind, network in networks.items()
            if network
            for name, each in network.tensors().items()
        }
        return weights | self._optimiser.state | self._statistics


def _total(loss: Loss) -> Tensor:
    if not (isinstance(loss, Loss) and loss.terms):
        raise TypeError(f"`loss` should return a league.Loss with a term in it, and returned {loss!r}.")
    return torch.stack(list(loss.terms.values())).sum()


def _slopes(total: Tensor, heads: Heads) -> Heads:
    """Return the loss's gradient with respect to each head."""
    return dict(zip(heads, torch.autograd.grad(total, list(heads.values()), materialize_grads=True), strict=True))
