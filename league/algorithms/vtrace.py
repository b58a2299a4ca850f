"""What the learner minimises."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from league.algorithms.common.batch import Batch
from league.algorithms.common.returns import VTrace, sum_backwards, vtrace
from league.config.settings import LearnerSettings
from league.networks.base import Outputs, margin
from league.networks.distributions import MaskedCategorical

_ADVANTAGE_DECAY = 0.98
_RETURN_DECAY = 0.998  # slow, since the values have to follow


@dataclass(frozen=True, slots=True)
class Targets:
    values: Tensor  # [T]
    ownership: Tensor  # [T, points]
    advantages: Tensor  # [T], of the reward plus the margin


@torch.no_grad()
def targets(outputs: Outputs, batch: Batch, ratios: Tensor, settings: LearnerSettings) -> Targets:
    """Ownership is traced like a value whose one reward is the final position."""

    def trace(estimates: Tensor, rewards: Tensor, discount: float, lambda_: float) -> VTrace:
        return vtrace(
            values_t=estimates[batch.rows],
            values_tp1=estimates[batch.rows + ~batch.terminal],
            rewards_t=rewards,
            discounts_t=discount * ~batch.terminal,
            ratios_t=ratios,
            last_t=batch.last,
            lambda_=lambda_,
            rho_clip=settings.rho_clip,
            c_clip=settings.c_clip,
        )

    final = torch.zeros(len(batch.rows), outputs.ownership.shape[1])
    final[batch.terminal] = batch.ownership[:, : final.shape[1]]
    worth, earned = outputs.values + margin(outputs.ownership), batch.rewards + margin(final)
    values = trace(outputs.values[:, None], batch.rewards[:, None], settings.discount, settings.value_lambda)
    policy = trace(worth[:, None], earned[:, None], settings.discount, settings.advantage_lambda)
    ownership = trace(outputs.ownership, final, 1.0, settings.value_lambda).targets if final.numel() else final
    return Targets(values.targets[:, 0], ownership, policy.advantages[:, 0])


class Loss:
    """Advantages are centred and scaled, and updates kept in a trust region. Without both, runs collapse midway."""

    def __init__(self, settings: LearnerSettings, return_bound: float | None) -> None:
        self._settings, self._return_bound = settings, None if settings.reward_clip else return_bound
        self.state = {"advantage_moments": torch.zeros(2)}
        if return_bound is None or settings.reward_clip:
            self.state["return_size"] = torch.zeros(2)  # their running root mean square, and its weight

    def __call__(
        self, outputs: Outputs, batch: Batch, magnet_logits: Tensor | None = None, entropy_scale: float = 1.0
    ) -> tuple[Tensor, dict[str, float]]:
        settings, batch = self._settings, dataclasses.replace(batch, rewards=self._rescaled_rewards(batch))
        policy = MaskedCategorical(outputs.logits[batch.rows], batch.masks)
        log_probs = policy.log_prob(batch.actions)
        log_ratios = log_probs.detach() - batch.behaviour_log_probs
        ratios = log_ratios.exp()
        wanted = targets(outputs, batch, ratios, settings)

        advantages = wanted.advantages - wanted.advantages.mean()
        advantages = advantages / _running_scale(self.state["advantage_moments"], advantages, _ADVANTAGE_DECAY)
        trusted = log_ratios * advantages.sign() < settings.trust_region
        terms = {  # each with its weight
            "loss/policy": (1.0, -(ratios.clamp(max=settings.rho_clip) * advantages * trusted * log_probs).mean()),
            "loss/value": (settings.value_weight, (outputs.values[batch.rows] - wanted.values).square().mean()),
            "policy/entropy": (-settings.entropy * entropy_scale, policy.entropy().mean()),
        }
        if settings.barrier:
            terms["loss/barrier"] = settings.barrier * entropy_scale, policy.barrier().mean()
        if wanted.ownership.numel():
            errors = outputs.ownership[batch.rows] - wanted.ownership
            terms["loss/ownership"] = settings.ownership_weight, errors.square().mean()
        if magnet_logits is not None:
            magnet = MaskedCategorical(magnet_logits[batch.rows], batch.masks)
            terms["loss/magnet"] = settings.magnet, policy.divergence_from(magnet).mean()
        total = torch.stack([weight * term for weight, term in terms.values()]).sum()
        metrics = {
            "loss/total": total,
            **{key: term for key, (_, term) in terms.items()},
            "policy/ratio": ratios.mean(),
            "policy/truncated_ratio": ratios.clamp(max=1).mean(),
            "policy/trusted_share": trusted.float().mean(),
        }
        return total, {key: value.item() for key, value in metrics.items()}

    @property
    def return_scale(self) -> float:
        """What a value of 1 stands for, in the game's own units."""
        return self._return_bound or self.state["return_size"][0].item() or 1.0

    def _rescaled_rewards(self, batch: Batch) -> Tensor:
        """By the game's bound, or else by the size of the returns seen, so that values are near 1 in any game."""
        if self._return_bound:
            return batch.rewards / self._return_bound
        clip = self._settings.reward_clip
        rewards = batch.rewards.clamp(-clip, clip) if clip else batch.rewards
        returns = sum_backwards(rewards.double(), self._settings.discount * ~batch.last)  # squares overflow float32
        size, weight = self.state["return_size"].tolist()
        squares = _RETURN_DECAY * weight * size**2 + returns.square().mean().item()
        weight = _RETURN_DECAY * weight + 1
        size = min(math.sqrt(squares / weight), torch.finfo(torch.float32).max)
        self.state["return_size"].copy_(torch.tensor([size, weight]))
        return rewards / self.return_scale


def migrated(state: Mapping[str, NDArray[Any]]) -> Mapping[str, NDArray[Any]]:
    """Format 1 stored the returns' summed squares, which float32 holds only for some scales of reward."""
    if "return_moments" not in state:
        return state
    squares, weight = state["return_moments"]
    return {**state, "return_size": np.array([math.sqrt(squares / weight) if weight else 0, weight], np.float32)}


def _running_scale(moments: Tensor, values: Tensor, decay: float) -> Tensor:
    """The root mean square of the batches so far. `moments` holds decaying sums of mean squares, and of weights."""
    moments.mul_(decay).add_(torch.tensor([values.square().mean(), 1.0]))
    return (moments[0] / moments[1] + 1e-8).sqrt()
