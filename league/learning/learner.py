"""One update after another, and the state that they build up."""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from league.games.protocol import GameSpec
from league.learning.batches import Batch
from league.learning.losses import Loss
from league.learning.networks import Outputs, make_network, padded
from league.learning.optimiser import Optimiser
from league.learning.trajectories import Trajectory
from league.run.settings import LearnerSettings, NetworkSettings

_SHARD_ROWS = 128


class Learner:
    def __init__(self, spec: GameSpec, network: NetworkSettings, settings: LearnerSettings, seed: int) -> None:
        torch.manual_seed(seed)
        self.step = 0
        self.network = make_network(spec, network)
        self.average = make_network(spec, network).requires_grad_(False)
        self.average.load_weights(self.network.weights())
        self._settings = settings
        self._loss = Loss(settings)
        self._optimiser = Optimiser(self.network, settings)
        self._threads = ThreadPoolExecutor(settings.threads or 1, initializer=lambda: torch.set_flush_denormal(True))

    def update(self, trajectories: Sequence[Trajectory], rate_scale: float) -> dict[str, float]:
        """Train on one batch, and return its metrics."""
        batch = Batch.of(trajectories)
        gradients, metrics = self._gradients(batch)
        norm = torch.nn.utils.get_total_norm(gradients).item()
        if not math.isfinite(norm + metrics["loss/total"]):
            raise FloatingPointError(f"the loss or its gradient is not finite after step {self.step}: {metrics}")
        if norm > self._settings.gradient_clip:
            gradients = [gradient * (self._settings.gradient_clip / norm) for gradient in gradients]
        metrics |= {"policy/lag": self.step - batch.versions.double().mean().item(), "optimiser/gradient_norm": norm}

        self.step += 1
        self._optimiser.apply(gradients, self.step, rate_scale)
        rate = max(self._settings.average_rate, 10 / (self.step + 10))
        for averaged, live in zip(self.average.parameters(), self.network.parameters(), strict=True):
            averaged.lerp_(live.detach(), rate)
        return metrics | {"optimiser/learning_rate": self._settings.learning_rate * rate_scale}

    def _gradients(self, batch: Batch) -> tuple[list[Tensor], dict[str, float]]:
        """Threads take shards of the batch forwards and then backwards; the loss between sees all of it.

        Threads inside each operation would meet after every one, and so stall whenever another worker has a core.
        """
        parameters = list(self.network.parameters())
        threads = self._settings.threads or 1
        shards = padded(batch.observations).chunk(threads * math.ceil(len(batch.observations) / _SHARD_ROWS / threads))
        forwards = list(self._threads.map(self.network, shards))
        outputs = Outputs(*(torch.cat(parts).detach().requires_grad_() for parts in zip(*forwards, strict=True)))
        total, metrics = self._loss(outputs, batch)
        slopes = [slope.split(len(shards[0])) for slope in torch.autograd.grad(total, outputs)]

        def backward(forward: Outputs, *slope: Tensor) -> Sequence[Tensor]:
            # A scalar with the same gradient, since handing torch the slopes makes it import sympy.
            proxy = torch.stack([(output * weights).sum() for output, weights in zip(forward, slope, strict=True)])
            return torch.autograd.grad(proxy.sum(), parameters)

        backwards = self._threads.map(backward, forwards, *slopes)
        return [sum(rest, first) for first, *rest in zip(*backwards, strict=True)], metrics

    def state(self) -> dict[str, NDArray[Any]]:
        """A copy of all that `restore` needs."""
        return {name: tensor.detach().numpy().copy() for name, tensor in self._tensors().items()}

    @torch.no_grad()
    def restore(self, step: int, state: Mapping[str, NDArray[Any]]) -> None:
        self.step = step
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(state[name]))

    def _tensors(self) -> dict[str, Tensor]:
        return {
            **dict(self.network.named_parameters(prefix="live")),
            **dict(self.average.named_parameters(prefix="average")),
            **self._optimiser.state,
            "advantage_moments": self._loss.advantage_moments,
        }
