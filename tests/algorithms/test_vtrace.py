import dataclasses
import math

import numpy as np
import pytest
import torch

from league.algorithms.common.batch import Batch, Outputs
from league.config.settings import NetworkSettings
from league.core.experience import Experience
from league.games.registry import make_game
from tests.fakes import FULL_RATE, Uniform, algorithm_for, record_game, with_arrays

GAME, NETWORK = make_game("tic_tac_toe"), NetworkSettings(width=8, blocks=1)
UNBOUNDED = dataclasses.replace(GAME.spec, return_bound=None)
GAMES = Experience.joined(record_game(GAME.spec, GAME.batch(1), Uniform(0), count=6))


def test_the_barrier_is_the_cross_entropy_from_uniform_play_and_pulls_on_an_action_that_has_died_out():
    batch = Batch(GAMES, budget_used=1.0)
    rows, logits = len(batch.rows), torch.randn(len(batch.rows), 9, generator=torch.Generator().manual_seed(0))
    logits[0, 4] = -30  # the first move of a game, when all nine are legal
    logits.requires_grad_()

    def loss(barrier):
        outputs = Outputs({"logits": logits, "values": torch.zeros(rows, requires_grad=True)}, batch, GAME.spec)
        found = algorithm_for(GAME.spec, barrier=barrier, final_entropy=0.5).loss(batch, outputs)
        total = sum(found.terms.values())
        return total.item(), found.metrics, torch.autograd.grad(total, logits)[0]

    (with_it, metrics, pulled), (without, _, plain) = loss(0.2), loss(0.0)
    slow = []
    for row, mask in zip(logits.tolist(), batch["masks"].tolist(), strict=True):
        legal = [logit for logit, is_legal in zip(row, mask, strict=True) if is_legal]
        slow.append(sum(math.log(sum(map(math.exp, legal))) - logit for logit in legal) / len(legal))
    assert metrics["loss/barrier"] == pytest.approx(np.mean(slow), rel=1e-5)
    assert with_it - without == pytest.approx(0.2 * 0.5 * np.mean(slow), rel=1e-4)
    assert (pulled - plain)[0, 4] == pytest.approx(-0.2 * 0.5 / 9 / rows, rel=1e-3)
    assert not pulled[~batch["masks"]].any()


@pytest.mark.parametrize("scale", [1e-30, 1e-7, 1e20, 1e37])
def test_rewards_of_any_scale_train_alike(scale):
    plain, scaled = (algorithm_for(UNBOUNDED, NETWORK).make_learner(0) for _ in range(2))
    rewards = GAMES.per_decision["rewards"]
    for paid in (0, 1, 1):
        expected = plain.update(with_arrays(GAMES, rewards=rewards * paid), FULL_RATE)
        found = scaled.update(with_arrays(GAMES, rewards=rewards * np.float32(paid * scale)), FULL_RATE)
        assert found == pytest.approx(expected, rel=1e-3, abs=1e-5)
    assert scaled.return_scale == pytest.approx(scale * plain.return_scale, rel=1e-5, abs=0)


def test_the_scale_of_returns_that_format_1_stored_is_kept():
    learner = algorithm_for(UNBOUNDED, NETWORK).make_learner(0)
    state = {name: array for name, array in learner.state().items() if name != "return_size"}
    learner.restore(state | {"return_moments": np.array([50 * 7.0**2, 50], np.float32)})
    assert learner.return_scale == pytest.approx(7)
