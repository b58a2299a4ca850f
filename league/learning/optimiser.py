"""Muon on the trunk's matrices, and Adam on the rest.

Torch's own Muon takes no convolutions and works in bfloat16, which most CPUs emulate slowly, and any optimiser of
torch's loads its compiler, which adds seconds to every start. The state here is also plain named tensors, as a
checkpoint needs.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from league.learning.networks.base import Network
from league.run.settings import LearnerSettings

_MOMENTUM = 0.9
_SQUARES_DECAY = 0.99
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Keller Jordan's coefficients, which torch's Muon uses too


class Optimiser:
    def __init__(self, network: Network, settings: LearnerSettings) -> None:
        self._settings = settings
        self._parameters = network.trained()
        matrices = {name for name, each in self._parameters.items() if each.ndim > 1 and "trunk" in name.split(".")}
        self._muon = matrices if settings.optimiser == "muon" else set()
        self.state = {
            f"{kind}/{name}": torch.zeros_like(parameter)
            for name, parameter in self._parameters.items()
            for kind in (["momentum"] if name in self._muon else ["momentum", "squares"])
        }

    @torch.no_grad()
    def apply(self, gradients: Sequence[Tensor], step: int, rate_scale: float) -> None:
        """Make update number `step`, counted from 1."""
        rate = self._settings.learning_rate * rate_scale
        muon_rate = rate * self._settings.muon_rate_ratio
        for (name, parameter), gradient in zip(self._parameters.items(), gradients, strict=True):
            momentum = self.state[f"momentum/{name}"].lerp_(gradient, 1 - _MOMENTUM)
            if name in self._muon:
                direction = _orthogonalised(gradient.lerp(momentum, _MOMENTUM).flatten(1))  # Nesterov
                parameter.mul_(1 - muon_rate * self._settings.weight_decay)
                parameter.sub_(direction.view(parameter.shape), alpha=muon_rate)
            else:
                squares = self.state[f"squares/{name}"].lerp_(gradient.square(), 1 - _SQUARES_DECAY)
                scale = (squares / (1 - _SQUARES_DECAY**step)).sqrt_().add_(1e-8)
                parameter.addcdiv_(momentum, scale, value=-rate / (1 - _MOMENTUM**step))


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values all moved near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T.contiguous()
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
