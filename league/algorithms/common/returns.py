"""Estimates of returns and advantages, over trajectories that are laid end to end."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True, slots=True)
class Transitions:
    """T decisions, with K quantities that are each predicted like a value. No tensor has a gradient."""

    values_t: "Tensor"  # [T, K]
    values_tp1: "Tensor"  # [T, K], at the same seat's next observation
    rewards_t: "Tensor"  # [T, K]
    discounts_t: "Tensor"  # [T], zero where the game terminated
    last_t: "Tensor"  # [T], true at the end of each trajectory

    def __post_init__(self) -> None:
        assert self.values_t.ndim == 2 and self.values_t.shape == self.values_tp1.shape == self.rewards_t.shape
        assert self.discounts_t.shape == self.last_t.shape == self.values_t.shape[:1]

    def errors(self) -> "Tensor":
        """Return the temporal-difference errors, [T, K]."""
        return self.rewards_t + self.discounts_t[:, None] * self.values_tp1 - self.values_t

    def carries(self, lambda_: float) -> "Tensor":
        """Return the weight with which each decision's successor counts towards it, [T, 1]."""
        return (lambda_ * self.discounts_t * ~self.last_t)[:, None]


@dataclass(frozen=True, slots=True)
class Estimates:
    targets: "Tensor"  # [T, K], for the values
    advantages: "Tensor"  # [T, K]


def vtrace(steps: Transitions, ratios_t: "Tensor", lambda_: float, rho_clip: float, c_clip: float) -> Estimates:
    """Return V-trace's targets and advantages (IMPALA, Espeholt et al. 2018, section 4.1, with the λ of remark 2).

    An advantage is r_t + γ_t (V_t+1 + λ (v_t+1 − V_t+1)) − V_t. It is not yet weighted by ρ_t.
    """
    assert ratios_t.shape == steps.last_t.shape
    errors_t, carries_t = steps.errors(), steps.carries(lambda_)
    corrections_t = sum_backwards(
        ratios_t.clamp(max=rho_clip)[:, None] * errors_t, ratios_t.clamp(max=c_clip)[:, None] * carries_t
    )
    corrections_tp1 = corrections_t.roll(-1, 0)  # The row that wraps around has a carry of zero.
    return Estimates(targets=steps.values_t + corrections_t, advantages=errors_t + carries_t * corrections_tp1)


def gae(steps: Transitions, lambda_: float) -> Estimates:
    """Return generalised advantage estimates (Schulman et al. 2016), and the λ-returns that go with them."""
    advantages_t = sum_backwards(steps.errors(), steps.carries(lambda_))
    return Estimates(targets=steps.values_t + advantages_t, advantages=advantages_t)


def sum_backwards(terms_t: "Tensor", factors_t: "Tensor") -> "Tensor":
    """Solve x_t = terms_t + factors_t x_t+1. Each pass doubles a row's reach, so there are log T passes and not T."""
    sums, factors = terms_t.clone(), factors_t.clone()
    reach = 1
    while reach < len(sums) and factors[:-reach].any():
        sums[:-reach] += factors[:-reach] * sums[reach:]
        factors[:-reach] = factors[:-reach] * factors[reach:]
        reach *= 2
    return sums


def n_step_targets(steps: Transitions, traces_t: "Tensor", n: int) -> "Tensor":
    """Return n-step returns, [T, K], that bootstrap from `values_t`, or at a trajectory's end from `values_tp1`.

    With traces of 1 they are MuZero's: r_t + ... + γ^(n-1) r_t+n-1 + γ^n v_t+n. A trace of c takes only that share of
    what followed an action, and the rest from v_t, so that a move that was played to explore spoils no target.
    """
    targets_t = steps.values_t
    for _ in range(n):
        targets_tp1 = steps.values_tp1.where(steps.last_t[:, None], targets_t.roll(-1, 0))
        targets_t = steps.values_t.lerp(steps.rewards_t + steps.discounts_t[:, None] * targets_tp1, traces_t[:, None])
    return targets_t
