"""A network as a policy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from league.config.settings import NetworkSettings
from league.core.policy import PROBABILITIES, VERSIONS, Decision, Request
from league.games.protocol import Arrays, GameSpec
from league.networks.base import Front, Heads, Seen
from league.networks.devices import CPU, Device
from league.networks.distributions import LARGEST_LOGIT, Distribution, distribution
from league.networks.factory import make_network
from league.networks.pointers import reads_masks


@dataclass(frozen=True, slots=True)
class Choice:
    """B decisions as they are made. An algorithm computes its recorded arrays from this."""

    outputs: Heads  # the network's heads by name, each [B, ...]
    policy: Distribution
    actions: Tensor  # [B, *action_shape]


class NetworkPolicy:
    """Its extras are the probabilities, the versions, each of the network's heads, and an algorithm's own."""

    def __init__(
        self,
        spec: GameSpec,
        settings: NetworkSettings,
        device: Device = CPU,
        extras: Mapping[str, Callable[[Choice], Tensor]] | None = None,
    ) -> None:
        with torch.random.fork_rng(devices=[]):  # Leave the caller's random numbers alone.
            self.network = device.adopt(make_network(spec, settings).requires_grad_(False))
        self.device, self.memory = device, self.network.memory
        self._spec, self.version = spec, -1
        self._reads_masks = reads_masks(spec, settings)
        self._extras = {PROBABILITIES: lambda choice: choice.policy.probabilities(), **(extras or {})}

    def load(self, version: int, weights: Arrays) -> None:
        self.network.load_weights(weights)
        self.version = version

    def weights(self) -> Arrays:
        return self.network.weights()

    @torch.inference_mode()
    def submit(self, request: Request, front: Front | None = None) -> Decision:
        """`front` is what the network's first stages made of these observations, if they were run elsewhere."""
        heads, memories = self._run(request, front)
        temperature = 1.0 if request.temperature is None else request.temperature
        policy = distribution(self._spec, heads["logits"], torch.from_numpy(request.masks), temperature)
        actions = policy.mode() if request.seed is None else policy.sample(torch.Generator().manual_seed(request.seed))
        choice, extras = Choice(heads, policy, actions), {}
        for name in request.extras:
            if name == VERSIONS:
                extras[name] = np.full(len(request), self.version)
            elif name in self._extras:
                extras[name] = np.asarray(self._extras[name](choice), np.float32)
            elif name in heads:
                extras[name] = heads[name].numpy()
        return Decision(actions.numpy(), memories.numpy(), extras)

    def seen(self, request: Request) -> Seen:
        masks = torch.from_numpy(request.masks) if self._reads_masks else None
        return Seen(torch.from_numpy(request.observations), masks)

    def _run(self, request: Request, front: Front | None) -> tuple[Heads, Tensor]:
        def padded(rows: Tensor) -> Tensor:
            return rows if self.memory else self.device.padded(rows)

        size = len(request)
        heads, memories = self.device.unroll(
            self.network,
            self.seen(request).map(padded),
            torch.from_numpy(request.memories),
            torch.ones(size, dtype=torch.int64),
            Front(front.stages, padded(front.features)) if front else None,
        )
        heads = {name: head[:size] for name, head in heads.items()}
        if not heads["logits"].abs().max() < LARGEST_LOGIT:
            raise FloatingPointError(f"the weights of step {self.version} have diverged; lower learner.learning_rate")
        return heads, memories
