"""A network that chooses actions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from league.eval.advisor import Judgement
from league.eval.players import Choices
from league.games.protocol import Flags, Floats, GameSpec, Observations
from league.learning.distribution import LARGEST_LOGIT, MaskedCategorical
from league.learning.networks import make_network
from league.learning.networks.base import Outputs, padded
from league.run.settings import NetworkSettings


class NetworkPolicy:
    def __init__(self, spec: GameSpec, settings: NetworkSettings) -> None:
        with torch.random.fork_rng(devices=[]):  # leave a caller's random numbers alone
            self.network = make_network(spec, settings).requires_grad_(False)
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
    ) -> Choices:
        outputs, after = self._outputs(observations, memories)
        distribution = MaskedCategorical(outputs.logits, torch.from_numpy(masks), temperature)
        actions = distribution.sample(torch.Generator().manual_seed(seed))
        probabilities = distribution.probabilities().numpy() if whole else np.zeros((len(masks), 0), np.float32)
        return Choices(actions.numpy(), distribution.log_prob(actions).numpy(), after.numpy(), probabilities)

    @torch.inference_mode()
    def judge(self, observations: Observations, masks: Flags, memories: Floats) -> Judgement:
        outputs, after = self._outputs(observations, memories)
        probabilities = MaskedCategorical(outputs.logits, torch.from_numpy(masks)).probabilities()
        return Judgement(probabilities.numpy(), outputs.values.numpy(), outputs.ownership.numpy(), after.numpy())

    def _outputs(self, observations: Observations, memories: Floats) -> tuple[Outputs, torch.Tensor]:
        rows, seen = len(observations), torch.from_numpy(observations)
        one_each = torch.ones(rows, dtype=torch.int64)
        outputs, after = self.network.unroll(
            seen if self.memory else padded(seen), torch.from_numpy(memories), one_each
        )
        if not outputs.logits[:rows].abs().max() < LARGEST_LOGIT:
            raise FloatingPointError(f"the weights of step {self.version} have diverged; lower learner.learning_rate")
        return Outputs(*(each[:rows] for each in outputs)), after
