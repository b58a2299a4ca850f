"""The distributions over actions that a network's logits stand for. Acting and learning share them."""

import functools
import math
from typing import Self, TypeAlias

import torch
from torch import Tensor

from league.games.protocol import GameSpec

LARGEST_LOGIT = 1e8  # beyond this, masking fails
_MASKED_LOGIT = -1e9  # finite, so that a masked action adds 0 and not NaN to the entropy and its gradient
_FIRST_STD = 0.6  # of a continuous action whose logit is 0. Its range is from -1 to 1.
_LOG_STDS = -5.0, 0.5  # the least and the greatest
_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2

# For the discrete and the continuous parts of an action: the mean entropy, and a share that is free of units.
Randomness: TypeAlias = dict[str, tuple[Tensor, float]]


class MaskedCategorical:
    """One choice among the legal actions."""

    def __init__(self, logits: Tensor, masks: Tensor, temperature: float = 1.0) -> None:
        """`logits` and `masks` are [..., actions]. At temperature 0 all the probability is on the top action."""
        logits = logits.masked_fill(~masks, _MASKED_LOGIT)
        if temperature == 0:
            logits = torch.full_like(logits, _MASKED_LOGIT).scatter(-1, logits.argmax(-1, keepdim=True), 0.0)
        elif temperature != 1:
            logits = logits / temperature
        self._log_probs, self._masks = logits.log_softmax(-1), masks

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._log_probs.gather(-1, actions[..., None])[..., 0]

    def entropy(self) -> Tensor:
        return -(self._log_probs.exp() * self._log_probs).sum(-1)

    def randomness(self) -> Randomness:
        """The share is that of uniform play's entropy."""
        entropy, greatest = self.entropy(), self._masks.sum(-1).log().sum().item()
        return {"discrete": (entropy.sum() / len(entropy), entropy.sum().item() / greatest if greatest else 1.0)}

    def barrier(self) -> Tensor:
        """Return the cross-entropy from uniform play. Unlike entropy, it still pulls on an action that is rare."""
        return -(self._log_probs * self._masks).sum(-1) / self._masks.sum(-1)

    def divergence_from(self, other: "Distribution") -> Tensor:
        """Return KL(self || other)."""
        assert isinstance(other, MaskedCategorical)
        return (self._log_probs.exp() * (self._log_probs - other._log_probs)).sum(-1)

    def probabilities(self) -> Tensor:
        return self._log_probs.exp()

    def mode(self) -> Tensor:
        return self._log_probs.argmax(-1)

    def sample(self, generator: torch.Generator) -> Tensor:
        uniform = torch.rand(self._log_probs.shape, generator=generator).clamp_(min=1e-20)
        return (self._log_probs - (-uniform.log()).log()).argmax(-1)  # the Gumbel-max trick


class ClippedGaussian:
    """Independent Gaussians, [B, N], whose draws are clipped to -1 and 1. Results are [B, N] too.

    A draw at a bound has the whole tail's probability (Fujita and Maeda 2018), so the policy can learn to stay there.
    The entropy and the divergence are those of the Gaussians before clipping.
    """

    def __init__(self, means: Tensor, log_stds: Tensor, temperature: float = 1.0) -> None:
        self.means = means
        bounded = (log_stds + math.log(_FIRST_STD)).clamp(*_LOG_STDS)
        if log_stds.requires_grad:  # The gradient passes the bounds, or a scale that once crossed one would stay there.
            bounded = bounded.detach() + (log_stds - log_stds.detach())
        self._log_stds = bounded + math.log(max(temperature, 1e-12))
        self.stds = self._log_stds.exp()

    def log_prob(self, actions: Tensor) -> Tensor:
        distances = (actions - self.means) / self.stds
        densities = -distances.square() / 2 - self._log_stds - _LOG_ROOT_TWO_PI
        is_inside = actions.abs() < 1
        tails = torch.special.log_ndtr(torch.where(is_inside, 0, -actions.sign() * distances))
        return torch.where(is_inside, densities, tails)

    def entropy(self) -> Tensor:
        return self._log_stds + 0.5 + _LOG_ROOT_TWO_PI

    def divergence_from(self, other: Self) -> Tensor:
        spreads = self.stds.square() + (self.means - other.means).square()
        return other._log_stds - self._log_stds + spreads / (2 * other.stds.square()) - 0.5

    def mode(self) -> Tensor:
        return self.means.clamp(-1, 1)

    def sample(self, generator: torch.Generator) -> Tensor:
        return (self.means + self.stds * torch.randn(self.means.shape, generator=generator)).clamp(-1, 1)


class Factored:
    """Independent parts: a categorical for each of the spec's choices, and then its continuous values.

    The logits are the choices' end to end, then the means, and then the logarithms of the standard deviations.
    """

    def __init__(self, spec: GameSpec, logits: Tensor, masks: Tensor, temperature: float = 1.0) -> None:
        flags, reals, self._count = spec.actions, spec.continuous, len(spec.choices)
        self._places, self._is_used = _side_by_side(spec.choices)
        self.choices = MaskedCategorical(logits[:, self._places], masks[:, self._places] & self._is_used, temperature)
        self.reals = ClippedGaussian(logits[:, flags : flags + reals], logits[:, flags + reals :], temperature)

    def log_prob(self, actions: Tensor) -> Tensor:
        chosen, reals = actions[:, : self._count].long(), actions[:, self._count :]
        return self.choices.log_prob(chosen).sum(1) + self.reals.log_prob(reals).sum(1)

    def entropy(self) -> Tensor:
        return self.choices.entropy().sum(1) + self.reals.entropy().sum(1)

    def randomness(self) -> Randomness:
        """The share for continuous values is the geometric mean of their standard deviations."""
        found = self.choices.randomness() if self._count else {}
        if self.reals.means.shape[1]:
            found["continuous"] = self.reals.entropy().sum(1).mean(), self.reals.stds.log().mean().exp().item()
        return found

    def barrier(self) -> Tensor:
        """For a continuous value the barrier is minus the entropy, which also grows without bound as it narrows."""
        return self.choices.barrier().sum(1) - self.reals.entropy().sum(1)

    def divergence_from(self, other: "Distribution") -> Tensor:
        assert isinstance(other, Factored)
        return self.choices.divergence_from(other.choices).sum(1) + self.reals.divergence_from(other.reals).sum(1)

    def probabilities(self) -> Tensor:
        """Return each choice's probabilities, laid out as a mask is."""
        return self.choices.probabilities().flatten(1)[:, self._is_used.flatten().nonzero()[:, 0]]

    def mode(self) -> Tensor:
        return torch.cat([self.choices.mode().float(), self.reals.mode()], 1)

    def sample(self, generator: torch.Generator) -> Tensor:
        return torch.cat([self.choices.sample(generator).float(), self.reals.sample(generator)], 1)


Distribution: TypeAlias = MaskedCategorical | Factored


def distribution(spec: GameSpec, logits: Tensor, masks: Tensor, temperature: float = 1.0) -> Distribution:
    if spec.is_discrete:
        return MaskedCategorical(logits, masks, temperature)
    return Factored(spec, logits, masks, temperature)


@functools.cache
@torch.inference_mode(False)
def _side_by_side(choices: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """Return where each choice's options lie in a mask, [choices, most options], and which entries are not padding."""
    sizes, options = torch.tensor(choices, dtype=torch.int64), torch.arange(max(choices, default=1))
    is_used = options < sizes[:, None]
    return ((sizes.cumsum(0) - sizes)[:, None] + options) * is_used, is_used
