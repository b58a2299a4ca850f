"""A critic that only the learner runs, so that it may see the game's whole state (as in MAPPO, Yu et al. 2022)."""

import torch
from torch import Tensor, nn

from league.networks.layers import Residual, quiet
from league.networks.normaliser import Normaliser

CRITIC = "critic"  # the head's name: [B], a value as `values` is


class Critic(nn.Module):
    def __init__(self, own_inputs: int, state_size: int, width: int) -> None:
        super().__init__()
        self.states = Normaliser(state_size) if state_size else None
        self.trunk = nn.Sequential(
            nn.Linear(own_inputs + state_size, width),
            nn.ReLU(inplace=True),
            Residual(lambda: nn.Linear(width, width)),
        )
        self.head = quiet(nn.Linear(width, 1))

    def forward(self, own: Tensor, states: Tensor) -> Tensor:
        """`own` is what the seat itself knows."""
        inputs = torch.cat([own, self.states(states)], 1) if self.states else own
        values: Tensor = self.head(self.trunk(inputs))[:, 0]
        return values
