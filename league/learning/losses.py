"""What the learner minimises."""

from dataclasses import dataclass

import torch
from torch import Tensor

from league.learning.batches import Batch
from league.learning.distribution import MaskedCategorical
from league.learning.networks import Outputs, margin
from league.learning.vtrace import VTrace, vtrace
from league.run.settings import LearnerSettings

_VARIANCE_DECAY = 0.98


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
    final[batch.terminal] = batch.ownership
    worth, earned = outputs.values + margin(outputs.ownership), batch.rewards + margin(final)
    values = trace(outputs.values[:, None], batch.rewards[:, None], settings.discount, settings.value_lambda)
    policy = trace(worth[:, None], earned[:, None], settings.discount, settings.advantage_lambda)
    ownership = trace(outputs.ownership, final, 1.0, settings.value_lambda)
    return Targets(values.targets[:, 0], ownership.targets, policy.advantages[:, 0])


class Loss:
    """Advantages are centred and scaled, and updates kept in a trust region. Without both, runs collapse midway."""

    def __init__(self, settings: LearnerSettings) -> None:
        self._settings = settings
        self.advantage_moments = torch.zeros(2)  # running sums of the batches' variances, and of their weights

    def __call__(self, outputs: Outputs, batch: Batch) -> tuple[Tensor, dict[str, float]]:
        settings = self._settings
        policy = MaskedCategorical(outputs.logits[batch.rows], batch.masks)
        log_probs = policy.log_prob(batch.actions)
        log_ratios = log_probs.detach() - batch.behaviour_log_probs
        ratios = log_ratios.exp()
        wanted = targets(outputs, batch, ratios, settings)

        advantages = self._standardised(wanted.advantages)
        trusted = log_ratios * advantages.sign() < settings.trust_region
        policy_loss = -(ratios.clamp(max=settings.rho_clip) * advantages * trusted * log_probs).mean()
        value_loss = (outputs.values[batch.rows] - wanted.values).square().mean()
        ownership_errors = (outputs.ownership[batch.rows] - wanted.ownership).square()
        ownership_loss = ownership_errors.sum() / max(1, ownership_errors.numel())
        entropy = policy.entropy().mean()
        total = (
            policy_loss
            + settings.value_weight * value_loss
            + settings.ownership_weight * ownership_loss
            - settings.entropy * entropy
        )
        metrics = {
            "loss/total": total,
            "loss/policy": policy_loss,
            "loss/value": value_loss,
            **({"loss/ownership": ownership_loss} if ownership_errors.numel() else {}),
            "policy/entropy": entropy,
            "policy/ratio": ratios.mean(),
            "policy/truncated_ratio": ratios.clamp(max=1).mean(),
            "policy/trusted_share": trusted.float().mean(),
        }
        return total, {key: value.item() for key, value in metrics.items()}

    def _standardised(self, advantages: Tensor) -> Tensor:
        centred = advantages - advantages.mean()
        self.advantage_moments.mul_(_VARIANCE_DECAY).add_(torch.tensor([centred.square().mean(), 1.0]))
        return centred / (self.advantage_moments[0] / self.advantage_moments[1] + 1e-8).sqrt()
