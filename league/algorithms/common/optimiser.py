"""Muon on the trunk's matrices, and Adam on the rest.

Muon evens out a step among a layer's outputs. A convolution has nine times as many inputs, and those of nearby points
are much alike, so the step may also be whitened on that side, as in Shampoo (Gupta et al. 2018).

Torch's own Muon takes no convolutions and works in bfloat16, which most CPUs emulate slowly, and any optimiser of
torch's loads its compiler, which adds seconds to every start. The state here is also plain named tensors, as a
checkpoint needs.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from league.config.settings import LearnerSettings
from league.networks.base import Network

WHITENING = "covariance/", "whitener/"  # the state that a run may take up when it is resumed
_MOMENTUM = 0.9
_SQUARES_DECAY = 0.99
_COVARIANCE_DECAY, _RIDGE = 0.98, 1e-4
_WHITEN_EARLY, _WHITEN_EVERY = (10, 25), 50  # steps, since an eigendecomposition costs as much as a small update
_MOST_WHITENED = 1200  # inputs, as in a 3x3 convolution of 128 channels
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Keller Jordan's coefficients, which torch's Muon uses too


class Optimiser:
    def __init__(self, network: Network, settings: LearnerSettings) -> None:
        self._settings = settings
        self._parameters, self._tied = network.trained(), network.tied
        matrices = {name for name, each in self._parameters.items() if each.ndim > 1 and "trunk" in name.split(".")}
        self._muon = matrices if settings.optimiser == "muon" else set()
        self._whitened = {name for name in self._muon if settings.whitening and _fits(self._parameters[name])}
        self._ready: set[str] = set()  # those whose whitener is known to be made, since looking waits for a GPU
        self._step = 0
        self.state = {
            f"{kind}/{name}": torch.zeros_like(parameter)
            for name, parameter in self._parameters.items()
            for kind in (["momentum"] if name in self._muon else ["momentum", "squares"])
        } | {
            kind + name: parameter.new_zeros(parameter[0].numel(), parameter[0].numel())
            for name, parameter in self._parameters.items()
            for kind in (WHITENING if name in self._whitened else [])
        }

    @torch.no_grad()
    def apply(self, gradients: Sequence[Tensor], step: int, rate_scale: float) -> None:
        """Make update number `step`, counted from 1."""
        if step != self._step + 1:  # The state was reset or restored.
            self._ready.clear()
        self._step = step
        rate = self._settings.learning_rate * rate_scale
        muon_rate, changes = rate * self._settings.muon_rate_ratio, []
        for (name, parameter), gradient in zip(self._parameters.items(), gradients, strict=True):
            momentum = self.state[f"momentum/{name}"].lerp_(gradient, 1 - _MOMENTUM)
            if name in self._muon:
                ahead = gradient.lerp(momentum, _MOMENTUM).flatten(1)  # Nesterov
                whitener = self._whitener(name, gradient.flatten(1), step) if name in self._whitened else None
                direction = _orthogonalised(ahead) if whitener is None else _orthogonalised_after(whitener, ahead)
                parameter.mul_(1 - muon_rate * self._settings.weight_decay)
                changes.append(direction.view(parameter.shape) * muon_rate)
            else:
                squares = self.state[f"squares/{name}"].lerp_(gradient.square(), 1 - _SQUARES_DECAY)
                scale = (squares / (1 - _SQUARES_DECAY**step)).sqrt_().add_(1e-8)
                changes.append(momentum / scale * (rate / (1 - _MOMENTUM**step)))
        # A whitener's rounding errors would part the weights that are to stay equal.
        tied = self._tied(changes) if self._whitened else changes
        for parameter, change in zip(self._parameters.values(), tied, strict=True):
            parameter.sub_(change)

    def _whitener(self, name: str, gradient: Tensor, step: int) -> Tensor | None:
        """Return a negative power of the covariance of a layer's inputs, as its gradients show it. None at first."""
        covariance, whitener = (self.state[kind + name] for kind in WHITENING)
        covariance.addmm_(gradient.T, gradient, beta=_COVARIANCE_DECAY)
        if (step % _WHITEN_EVERY == 0 or step in _WHITEN_EARLY) and (mean := covariance.diagonal().mean()) > 0:
            ridge = _RIDGE * torch.eye(len(covariance), device=covariance.device)
            variances, axes = torch.linalg.eigh(covariance / mean + ridge)
            whitener.copy_(axes * variances.clamp(min=_RIDGE) ** -self._settings.whitening @ axes.T)
        if name not in self._ready and whitener[0, 0]:
            self._ready.add(name)
        return whitener if name in self._ready else None


def _fits(parameter: Tensor) -> bool:
    return parameter[0].numel() <= _MOST_WHITENED


def _orthogonalised_after(whitener: Tensor, matrix: Tensor) -> Tensor:
    """Take Muon's step for whitened inputs, map it back to the real inputs, and keep its norm."""
    direction = _orthogonalised(matrix @ whitener)
    back = direction @ whitener
    return back.mul(direction.norm() / (back.norm() + 1e-9))


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Move all of a matrix's singular values near 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T.contiguous()
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
