"""A network that chooses actions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from league.config.settings import NetworkSettings
from league.games.protocol import Flags, Floats, GameSpec, Observations
from league.networks import make_network
from league.networks.base import Front, Outputs, StagedNetwork
from league.networks.devices import CPU, Device
from league.networks.distributions import LARGEST_LOGIT, MaskedCategorical
from league.policies.players import Choices
from league.policies.search import Judgement


class NetworkPolicy:
    def __init__(self, spec: GameSpec, settings: NetworkSettings, device: Device = CPU) -> None:
        with torch.random.fork_rng(devices=[]):  # leave a caller's random numbers alone
            self.network = device.adopt(make_network(spec, settings).requires_grad_(False))
        self._device, self._spec, self._feature_shapes = device, spec, dict[int, tuple[int, ...]]()
        self.settings, self.memory, self.version = settings, settings.memory, -1

    def load(self, version: int, weights: Mapping[str, NDArray[Any]]) -> None:
        self.network.load_weights(weights)
        self.version = version

    @torch.inference_mode()
    def choose(
        self,
        observations: Observations,
        masks: Flags,
        memories: Floats,
        temperature: float,
        seed: int,
        whole: bool = False,
        front: tuple[int, Floats] | None = None,
    ) -> Choices:
        """`front` is a number of stages, with what `first_stages` made of these observations."""
        outputs, after = self._outputs(observations, memories, front)
        distribution = MaskedCategorical(outputs.logits, torch.from_numpy(masks), temperature)
        actions = distribution.sample(torch.Generator().manual_seed(seed))
        probabilities = distribution.probabilities().numpy() if whole else np.zeros((len(masks), 0), np.float32)
        settled = np.abs(outputs.ownership.numpy()).sum(1) / max(1, outputs.ownership.shape[1])
        return Choices(actions.numpy(), distribution.log_prob(actions).numpy(), after.numpy(), probabilities, settled)

    @torch.inference_mode()
    def judge(self, observations: Observations, masks: Flags, memories: Floats) -> Judgement:
        outputs, after = self._outputs(observations, memories)
        probabilities = MaskedCategorical(outputs.logits, torch.from_numpy(masks)).probabilities()
        return Judgement(probabilities.numpy(), outputs.values.numpy(), outputs.ownership.numpy(), after.numpy())

    @torch.inference_mode()
    def first_stages(self, observations: Observations, stages: int) -> Floats:
        assert isinstance(self.network, StagedNetwork)
        seen = self._device.padded(torch.from_numpy(observations)).to(self._device.place)
        return self.network.first_stages(seen, stages)[: len(observations)].cpu().numpy()

    def feature_shape(self, stages: int) -> tuple[int, ...]:
        if stages not in self._feature_shapes:
            blank = np.zeros((1, *self._spec.observation_shape), self._spec.observation_dtype)
            self._feature_shapes[stages] = self.first_stages(blank, stages).shape[1:]
        return self._feature_shapes[stages]

    def _outputs(
        self, observations: Observations, memories: Floats, front: tuple[int, Floats] | None = None
    ) -> tuple[Outputs, torch.Tensor]:
        def tensor(array: NDArray[Any]) -> torch.Tensor:
            return torch.from_numpy(array) if self.memory else self._device.padded(torch.from_numpy(array))

        rows, begun = len(observations), Front(front[0], tensor(front[1])) if front else None
        outputs, after = self._device.unroll(
            self.network, tensor(observations), torch.from_numpy(memories), torch.ones(rows, dtype=torch.int64), begun
        )
        if not outputs.logits[:rows].abs().max() < LARGEST_LOGIT:
            raise FloatingPointError(f"the weights of step {self.version} have diverged; lower learner.learning_rate")
        return Outputs(*(each[:rows] for each in outputs)), after
