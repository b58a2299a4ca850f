"""One update after another, and the state that they build up."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import torch
from numpy.typing import NDArray
from torch import Tensor

from league.algorithms.common.batch import Batch
from league.algorithms.common.optimiser import WHITENING, Optimiser
from league.algorithms.common.shards import Shard, Sharding
from league.algorithms.vtrace import Loss, migrated
from league.config.settings import LearnerSettings, NetworkSettings
from league.core.experience import Trajectories
from league.games.protocol import GameSpec
from league.networks import make_network
from league.networks.base import Network, Outputs
from league.networks.devices import CPU, Device, thread_pool

Average: TypeAlias = Callable[[Sequence[Tensor]], list[Tensor]]  # over data-parallel learners


class Learner:
    """Two copies trail the live network: the average, which checkpoints play, and the magnet, which it is pulled to."""

    def __init__(
        self, spec: GameSpec, network: NetworkSettings, settings: LearnerSettings, seed: int, device: Device = CPU
    ) -> None:
        torch.manual_seed(seed)
        self.step = 0  # its updates since its last reset
        self.version = 0  # of its weights, which a reset raises too
        self.network = device.adopt(make_network(spec, network))
        self.average = device.adopt(copy.deepcopy(self.network).requires_grad_(False))
        self._magnet = device.adopt(copy.deepcopy(self.average)) if settings.magnet else None
        self._settings, self._device = settings, device
        self._sharding = Sharding(self.network, spec, network.memory, device, settings.threads or 1)
        self.loss = Loss(settings, spec.return_bound)
        self._optimiser = Optimiser(self.network, settings)
        self._threads = thread_pool(settings.threads or 1, device.place)

    def update(
        self, trajectories: Trajectories, rate_scale: float, entropy_scale: float = 1.0, average: Average = list
    ) -> dict[str, float]:
        """Train on one batch, and return its metrics."""
        batch = Batch.of(trajectories)
        gradients, metrics = self._gradients(batch, entropy_scale)
        statistics = list(self.loss.state.values())
        averaged = average([*self.network.tied(gradients), *statistics])
        gradients = averaged[: len(gradients)]
        for own, common in zip(statistics, averaged[len(gradients) :], strict=True):
            own.copy_(common)
        norm = torch.nn.utils.get_total_norm(gradients).item()
        if not math.isfinite(norm + metrics["loss/total"]):
            raise FloatingPointError(f"the loss or its gradient is not finite after step {self.step}: {metrics}")
        if norm > self._settings.gradient_clip:
            gradients = [gradient * (self._settings.gradient_clip / norm) for gradient in gradients]
        metrics |= {"policy/lag": self.version - batch.versions.double().mean().item(), "optimiser/gradient_norm": norm}

        self.step, self.version = self.step + 1, self.version + 1
        rate_scale = min(rate_scale, self.step / max(1, self._settings.warmup_steps))  # a reset warms up too
        self._optimiser.apply(gradients, self.step, rate_scale)
        if not torch.nn.utils.get_total_norm(self.network.parameters()).isfinite():
            raise FloatingPointError(f"the weights are not finite after step {self.step}; lower learner.learning_rate")
        self._trail(self.average, self._settings.average_rate)
        if self._magnet:
            self._trail(self._magnet, self._settings.magnet_rate)
        return metrics | {"optimiser/learning_rate": self._settings.learning_rate * rate_scale}

    def _trail(self, follower: Network, rate: float) -> None:
        """Early on it follows faster, so that it never lags by more than about a tenth of the updates so far."""
        rate = max(rate, 10 / (self.step + 10))
        for own, live in zip(follower.parameters(), self.network.parameters(), strict=True):
            own.lerp_(live.detach(), rate)

    def _gradients(self, batch: Batch, entropy_scale: float) -> tuple[list[Tensor], dict[str, float]]:
        """Threads take shards of the batch forwards and then backwards; the loss between sees all of it.

        Threads inside each operation would meet after every one, and so stall whenever another worker has a core.
        Shards whose activations would pass the memory limit go forwards again when their turn comes to go backwards.
        """
        parameters, shards = list(self.network.trained().values()), self._sharding.split(batch)

        def forward(network: Network, shard: Shard, keep: bool) -> Outputs:
            with torch.set_grad_enabled(keep):
                return self._device.unroll(network, shard.observations, shard.memories, shard.lengths)[0]

        def forwards(network: Network) -> list[Outputs]:
            return list(self._threads.map(lambda shard: forward(network, shard, shard.is_kept), shards))

        parts = forwards(self.network)
        outputs = Outputs(*(torch.cat(part).detach().requires_grad_() for part in zip(*parts, strict=True)))
        magnet_logits = torch.cat([each.logits for each in forwards(self._magnet)]) if self._magnet else None
        total, metrics = self.loss(outputs, batch, magnet_logits, entropy_scale)
        slopes = torch.autograd.grad(total, outputs, materialize_grads=True)

        def backward(shard: Shard, kept: Outputs, *slope: Tensor) -> Sequence[Tensor]:
            again = kept if shard.is_kept else forward(self.network, shard, keep=True)
            # A scalar with the same gradient, since handing torch the slopes makes it import sympy.
            proxy = torch.stack([(output * weights).sum() for output, weights in zip(again, slope, strict=True)])
            return torch.autograd.grad(proxy.sum(), parameters, materialize_grads=True)

        rows = [len(shard.observations) for shard in shards]
        backwards = self._threads.map(backward, shards, parts, *(slope.split(rows) for slope in slopes))
        gradients = list(next(backwards))
        for more in backwards:
            gradients = [one + other for one, other in zip(gradients, more, strict=True)]
        return gradients, metrics

    def state(self) -> dict[str, NDArray[Any]]:
        """A copy of all that `restore` needs."""
        tensors = self._tensors() | {"step": torch.tensor([self.step])}
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}

    @torch.no_grad()
    def reset(self, weights: Mapping[str, NDArray[Any]]) -> None:
        """Start again from these weights, with nothing else remembered."""
        self.step, self.version = 0, self.version + 1
        for tensor in self._tensors().values():
            tensor.zero_()
        for network in filter(None, [self.network, self.average, self._magnet]):
            network.load_weights(weights)

    @torch.no_grad()
    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """The settings may have changed. A new magnet starts at the live weights, and a new statistic at zero."""
        self.step = self.version = int(state["step"][0])
        state = migrated(state)
        for name, tensor in self._tensors().items():
            if name in state or not (name in self.loss.state or name.startswith(WHITENING)):
                stored = state[name] if name in state else state[name.replace("magnet.", "live.", 1)]
                tensor.copy_(torch.from_numpy(stored).view_as(tensor))

    def _tensors(self) -> dict[str, Tensor]:
        networks = {"live": self.network, "average": self.average, "magnet": self._magnet}
        weights = {
            f"{kind}.{name}": each
            for kind, network in networks.items()
            if network
            for name, each in network.tensors().items()
        }
        return weights | self._optimiser.state | self.loss.state
