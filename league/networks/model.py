"""MuZero's three networks: representation, dynamics and prediction (Schrittwieser et al. 2020)."""

import dataclasses

import torch
from torch import Tensor, nn

from league.config.settings import NetworkSettings
from league.games.protocol import GameSpec
from league.networks.base import Heads, Network, Seen
from league.networks.general import GeneralNetwork
from league.networks.layers import Residual, quiet

_GRADIENT_KEPT = 0.5  # at each step of an unroll, so that the representation's share does not grow with its length


class ModelNetwork(Network):
    """A state of the model is a vector. Rewards and values have a column for each seat, counted from the mover's."""

    def __init__(self, spec: GameSpec, settings: NetworkSettings) -> None:
        super().__init__()
        self.seats = len(spec.seats)
        self.representation = GeneralNetwork(dataclasses.replace(spec, symmetries=()), settings)
        units = self.representation.units
        del self.representation.head, self.representation.points  # The prediction network takes their place.
        self.actions = nn.Embedding(spec.actions, units)
        self.dynamics = nn.ModuleDict({"trunk": nn.Linear(units, units)})
        self.mixer = nn.ModuleDict({"trunk": Residual(lambda: nn.Linear(units, units))})
        self.transition = quiet(nn.Linear(units, 2 * self.seats + 1))
        self.prediction = nn.ModuleDict({"trunk": nn.Linear(units, units)})
        self.head = quiet(nn.Linear(units, self.seats + spec.actions))

    def represent(self, seen: Seen) -> Tensor:
        return self.representation.encode(seen)[0]

    def advance(self, latents: Tensor, actions: Tensor) -> tuple[Tensor, tuple[Tensor, Tensor, Tensor]]:
        """Return the next states, with the rewards, the logit that the game goes on, and those of who moves next."""
        after = self._next(latents, actions)
        return after, self._transition_of(after)

    def predict(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        """Return the policy's logits, and the values."""
        head = self.head(self.prediction["trunk"](latents).relu_())
        return head[..., self.seats :], head[..., : self.seats]

    def forward(self, seen: Seen) -> Heads:
        """With `next_actions`, [B, K], there are also heads for the unroll: [B, K + 1, ...] and [B, K, ...]."""
        latents = [self.represent(seen)]
        if seen.next_actions is None:
            logits, values = self.predict(latents[0])
            return {"logits": logits, "values": values[:, 0]}
        for actions in seen.next_actions.unbind(1):
            latest = latents[-1] if len(latents) == 1 else latents[-1].detach().lerp(latents[-1], _GRADIENT_KEPT)
            latents.append(self._next(latest, actions))
        states = torch.stack(latents, 1)
        (logits, values), (rewards, goes_on, turns) = self.predict(states), self._transition_of(states[:, 1:])
        unrolled = {"latents": states, "policies": logits, "seat_values": values}
        steps = {"rewards": rewards, "goes_on": goes_on, "turns": turns}
        return {"logits": logits[:, 0], "values": values[:, 0, 0], **unrolled, **steps}

    def observe(self, seen: Seen) -> None:
        self.representation.observe(seen)

    def _next(self, latents: Tensor, actions: Tensor) -> Tensor:
        hidden = (self.dynamics["trunk"](latents) + self.actions(actions)).relu_()
        after: Tensor = self.representation.norm(self.mixer["trunk"](hidden + latents))
        return after

    def _transition_of(self, after: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        outputs = self.transition(after)
        return outputs[..., : self.seats], outputs[..., self.seats], outputs[..., self.seats + 1 :]
