"""V-trace (Espeholt et al. 2018, "IMPALA", section 4.1 with the λ of remark 2) over trajectories laid end to end."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True, slots=True)
class VTrace:
    targets: Tensor  # [T, K], the paper's v_t
    advantages: Tensor  # [T, K], r_t + γ_t (V_t+1 + λ (v_t+1 − V_t+1)) − V_t, not yet weighted by ρ_t


def vtrace(
    *,
    values_t: Tensor,  # [T, K]: K quantities are traced at once
    values_tp1: Tensor,  # [T, K], at the same seat's next observation
    rewards_t: Tensor,  # [T, K]
    discounts_t: Tensor,  # [T], zero where the game terminated
    ratios_t: Tensor,  # [T], target policy over behaviour policy
    last_t: Tensor,  # [T], true at the end of each trajectory
    lambda_: float,
    rho_clip: float,
    c_clip: float,
) -> VTrace:
    assert values_t.ndim == 2 and values_t.shape == values_tp1.shape == rewards_t.shape
    assert discounts_t.shape == ratios_t.shape == last_t.shape == values_t.shape[:1]
    errors_t = rewards_t + discounts_t[:, None] * values_tp1 - values_t
    carries_t = (lambda_ * discounts_t * ~last_t)[:, None]
    corrections_t = sum_backwards(
        ratios_t.clamp(max=rho_clip)[:, None] * errors_t, ratios_t.clamp(max=c_clip)[:, None] * carries_t
    )
    corrections_tp1 = torch.cat([corrections_t[1:], torch.zeros_like(corrections_t[:1])])
    return VTrace(targets=values_t + corrections_t, advantages=errors_t + carries_t * corrections_tp1)


def sum_backwards(terms_t: Tensor, factors_t: Tensor) -> Tensor:
    """Solve x_t = terms_t + factors_t x_t+1 by doubling the reach of each row, in log T passes and not T."""
    sums, factors = terms_t.clone(), factors_t.clone()
    reach = 1
    while reach < len(sums):
        sums[:-reach] += factors[:-reach] * sums[reach:]
        factors[:-reach] = factors[:-reach] * factors[reach:]
        reach *= 2
    return sums
