"""A critic that only the learner runs, so that it may see the game's whole state (as in MAPPO, Yu et al. 2022)."""

import torch
from torch import Tensor, nn

from league.networks.base import Heads
from league.networks.head_names import ACTION_VALUES, CRITIC
from league.networks.layers import Residual, quiet
from league.networks.normaliser import Normaliser


class Critic(nn.Module):
    def __init__(self, own_inputs: int, state_size: int, width: int, actions: int) -> None:
        """With no `actions`, it values only the state."""
        super().__init__()
        self.states = Normaliser(state_size) if state_size else None
        self.trunk = nn.Sequential(
            nn.Linear(own_inputs + state_size, width),
            nn.ReLU(inplace=True),
            Residual(lambda: nn.Linear(width, width)),
        )
        self.head = quiet(nn.Linear(width, 1 + actions))

    def forward(self, own: Tensor, states: Tensor) -> Heads:
        """`own` is what the seat itself knows."""
        inputs = torch.cat([own, self.states(states)], 1) if self.states else own
        head = self.head(self.trunk(inputs))
        return {CRITIC: head[:, 0]} | ({ACTION_VALUES: head[:, 1:]} if head.shape[1] > 1 else {})
