"""A list of units: the same weights read each one, attention sums them up, and a pointer head chooses among them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from league.games.protocol import GameSpec
from league.networks.layers import quiet
from league.networks.pointers import numberings, pointed

_WIDTH, _HEADS = 32, 2


class UnitList(nn.Module):
    """Rows of padding are not masked. They all look alike, so attention learns to pass over them, or to count them."""

    outputs = _WIDTH * _HEADS

    def __init__(self, spec: GameSpec, shape: tuple[int, ...], context: int, features: int) -> None:
        """`context` is the size of the observation's vector, and `features` that of the network's last features."""
        super().__init__()
        units, values = shape
        self.first = nn.Linear(values, _WIDTH)
        self.context = nn.Linear(context, _WIDTH, bias=False) if context else None
        self.places = nn.Parameter(torch.zeros(units, _WIDTH))  # for a list whose order means something
        self.trunk = nn.Linear(_WIDTH, _WIDTH)
        self.attention = nn.Linear(_WIDTH, _HEADS)
        self._numberings = numberings(spec, units)
        self.query = nn.Linear(features, _WIDTH) if self._numberings else None
        self.pointer = quiet(nn.Linear(_WIDTH, len(self._numberings))) if self._numberings else None

    def forward(self, units: Tensor, vector: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return each unit's features, [B, units, width], and their summary, [B, outputs]."""
        read = self.first(units) + self.places
        if self.context:
            read = read + self.context(vector)[:, None]
        read = functional.relu(read)
        read = read + functional.relu(self.trunk(read))
        weights = self.attention(read).transpose(1, 2).softmax(2)
        return read, (weights @ read).flatten(1)

    def with_pointer(self, logits: Tensor, read: Tensor, features: Tensor) -> Tensor:
        """Add to the logits of the actions that name a unit."""
        if not (self.query and self.pointer):
            return logits
        scores = self.pointer(functional.relu(read + self.query(features)[:, None]))
        return logits + pointed(scores, self._numberings, logits.shape[1])
