"""The distribution over actions that a network's logits stand for. Acting and learning share it."""

import torch
from torch import Tensor

LARGEST_LOGIT = 1e8  # beyond this, masking fails
_MASKED_LOGIT = -1e9  # finite, so that a masked action adds 0 and not NaN to the entropy and its gradient


class MaskedCategorical:
    def __init__(self, logits: Tensor, masks: Tensor, temperature: float = 1.0) -> None:
        """`logits` and `masks` are [B, actions]. At temperature 0 all the probability is on the top action."""
        logits = logits.masked_fill(~masks, _MASKED_LOGIT)
        if temperature == 0:
            logits = torch.full_like(logits, _MASKED_LOGIT).scatter(1, logits.argmax(1, keepdim=True), 0.0)
        elif temperature != 1:
            logits = logits / temperature
        self._log_probs, self._masks = logits.log_softmax(1), masks

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._log_probs.gather(1, actions[:, None])[:, 0]

    def entropy(self) -> Tensor:
        return -(self._log_probs.exp() * self._log_probs).sum(1)

    def barrier(self) -> Tensor:
        """Return the cross-entropy from uniform play. Unlike entropy, it still pulls on an action that is rare."""
        return -(self._log_probs * self._masks).sum(1) / self._masks.sum(1)

    def divergence_from(self, other: "MaskedCategorical") -> Tensor:
        """Return KL(self || other), [B]."""
        return (self._log_probs.exp() * (self._log_probs - other._log_probs)).sum(1)

    def probabilities(self) -> Tensor:
        return self._log_probs.exp()

    def mode(self) -> Tensor:
        return self._log_probs.argmax(1)

    def sample(self, generator: torch.Generator) -> Tensor:
        uniform = torch.rand(self._log_probs.shape, generator=generator).clamp_(min=1e-20)
        return (self._log_probs - (-uniform.log()).log()).argmax(1)  # the Gumbel-max trick
