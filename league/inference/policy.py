"""A network that chooses actions."""

from collections.abc import Mapping
from typing import Any

import torch
from numpy.typing import NDArray

from league.games.protocol import Flags, Floats, GameSpec, Integers, Observations
from league.learning.distribution import LARGEST_LOGIT, MaskedCategorical
from league.learning.networks import make_network, padded
from league.run.settings import NetworkSettings


class Policy:
    def __init__(self, spec: GameSpec, settings: NetworkSettings) -> None:
        with torch.random.fork_rng(devices=[]):  # leave a caller's random numbers alone
            self.network = make_network(spec, settings).requires_grad_(False)
        self.version = -1

    def load(self, version: int, weights: Mapping[str, NDArray[Any]]) -> None:
        self.network.load_weights(weights)
        self.version = version

    @torch.inference_mode()
    def act(
        self, observations: Observations, masks: Flags, temperature: float, generator: torch.Generator
    ) -> tuple[Integers, Floats]:
        """An action for each row, and its log probability."""
        logits = self.network(padded(torch.from_numpy(observations))).logits[: len(masks)]
        if not logits.abs().max() < LARGEST_LOGIT:
            raise FloatingPointError(f"the weights of step {self.version} have diverged; lower learner.learning_rate")
        distribution = MaskedCategorical(logits, torch.from_numpy(masks), temperature)
        actions = distribution.sample(generator)
        return actions.numpy(), distribution.log_prob(actions).numpy()
