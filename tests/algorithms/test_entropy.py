import math

import pytest
import torch

from league.algorithms.common.entropy import EntropyBonus
from league.algorithms.common.loss import Loss
from league.config.settings import LearnerSettings
from league.games.protocol import GameSpec
from league.networks.distributions import distribution

MIXED = GameSpec(seats=("a",), observation_shape=(1,), factors=(4,), continuous=1)
MASKS = torch.ones(1, 4, dtype=torch.bool)


def bonus_of(state=None, **changes):
    values = {"entropy": 0.01, "final_entropy": 1.0, "entropy_target": 0.5, "final_entropy_target": 0.5} | changes
    return EntropyBonus(LearnerSettings(**values), {} if state is None else state)


def loss_of(bonus, logits, budget_used=0.0):
    loss = Loss()
    bonus.add_to(loss, distribution(MIXED, logits, MASKS), budget_used)
    return loss


def weights(bonus, lead, log_std, budget_used=0.0):
    metrics = loss_of(bonus, torch.tensor([[lead, 0, 0, 0, 0, log_std]], requires_grad=True), budget_used).metrics
    return metrics["policy/entropy_weight"], metrics["policy/continuous_entropy_weight"]


def test_with_no_target_the_weight_is_fixed_and_nothing_is_stored():
    state = {}
    loss = loss_of(bonus_of(state, entropy_target=0.0), torch.zeros(1, 6, requires_grad=True))
    assert loss.terms["policy/entropy"].item() == pytest.approx(-0.01 * math.log(4))
    assert (state, list(loss.metrics)) == ({}, ["policy/entropy", "policy/continuous_entropy"])


def test_the_discrete_weight_rises_to_a_limit_and_falls_back_to_the_least():
    bonus = bonus_of()
    assert weights(bonus, 0.0, 0.0)[0] == 0.01
    discrete = [weights(bonus, 20.0, 0.0)[0] for _ in range(400)]
    assert discrete == sorted(discrete) and discrete[0] < discrete[-2] == discrete[-1] < 10
    assert [weights(bonus, 0.0, 0.0)[0] for _ in range(400)][-1] == 0.01


def test_the_continuous_weight_pushes_towards_the_target_from_either_side():
    at_target = math.log(0.5 / 0.6)
    wide, exact, narrow = (weights(bonus_of(), 20.0, at_target + change)[1] for change in (1, 0, -1))
    assert wide < 0 < narrow and exact == pytest.approx(0, abs=1e-6)


def test_the_target_follows_the_budget_and_a_discrete_weight_of_zero_stays_off():
    discrete, continuous = weights(bonus_of(final_entropy_target=0.0), 4.0, -2.0, budget_used=1.0)
    assert discrete == 0.01 and continuous < 0
    assert min(weights(bonus_of(final_entropy_target=0.0), 4.0, -2.0, budget_used=0.0)) > 0.01
    assert weights(bonus_of(entropy=0.0), 4.0, -2.0)[0] == 0


@pytest.mark.parametrize("pull", [0.1, 1.0])
def test_it_holds_a_policy_at_the_target_however_hard_the_rewards_pull(pull):
    bonus, logits = bonus_of(), torch.zeros(1, 6, requires_grad=True)
    for _ in range(500):
        loss, policy = loss_of(bonus, logits), distribution(MIXED, logits, MASKS)
        reward = policy.probabilities()[0, 0] - policy.reals.stds.square().sum()
        (gradient,) = torch.autograd.grad(sum(loss.terms.values()) - pull * reward, logits)
        logits.data -= 0.05 / pull * gradient
    shares = loss.metrics["policy/entropy_share"], loss.metrics["policy/continuous_entropy_share"]
    assert shares == pytest.approx((0.5, 0.5), abs=0.05)
