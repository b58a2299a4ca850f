import dataclasses

import numpy as np
import pytest
import torch

from league.algorithms.common.batch import Batch
from league.algorithms.common.learner import Learner
from league.algorithms.vtrace import Loss
from league.config.settings import LearnerSettings, NetworkSettings
from league.core.experience import Trajectories
from league.games.registry import make_game
from league.networks.base import Outputs, padded
from league.networks.distributions import MaskedCategorical
from league.policies.network import NetworkPolicy
from tests.fakes import record_game, uniformly

NETWORK = NetworkSettings(width=8, blocks=2)
pytestmark = pytest.mark.parametrize("game", [make_game("go5"), make_game("tic_tac_toe")], ids=["go", "flat"])


def learner_for(game, seed=0, **settings):
    return Learner(game.spec, NETWORK, LearnerSettings(**settings), seed)


def games_of(game, choose, count=4, **options):
    return Trajectories.joined(record_game(game.spec, game.batch(1), choose, count=count, **options))


def same(first, second):
    return all(np.array_equal(first[name], second[name]) for name in first)


def test_at_rate_zero_weights_stand_still_and_ratios_are_one(game):
    learner, policy = learner_for(game, learning_rate=0.0), NetworkPolicy(game.spec, NETWORK)
    sharp = {name: 4 * array for name, array in learner.network.weights().items()}  # so that the policy is not uniform
    learner.network.load_weights(sharp)
    policy.load(0, sharp)
    for _ in range(3):
        metrics = learner.update(games_of(game, policy, unroll_length=4), 1.0)
        assert (metrics["policy/ratio"], metrics["policy/truncated_ratio"]) == pytest.approx((1, 1), abs=1e-5)
    assert same(sharp, learner.network.weights())
    assert learner.update(games_of(game, uniformly(0)), 1.0)["policy/truncated_ratio"] < 0.99


def test_padding_and_threads_leave_the_gradient_as_it_is(game):
    batches = (Batch.of(games_of(game, uniformly(seed), count=11, unroll_length=4)) for seed in range(20))
    batch = next(each for each in batches if len(padded(each.observations)) > len(each.observations))
    learner = learner_for(game, threads=3)
    loss, _ = Loss(LearnerSettings(), 1.0)(
        learner.network.unroll(batch.observations, batch.memories, batch.observed)[0], batch
    )
    plain = torch.autograd.grad(loss, list(learner.network.parameters()))
    torch.testing.assert_close(learner._gradients(batch, 1.0)[0], list(plain))


@pytest.mark.parametrize("decisions", [1, 3])
def test_rows_with_one_legal_move_give_finite_gradients(game, decisions):
    played = games_of(game, uniformly(0), unroll_length=decisions)
    masks, certain = np.eye(game.spec.actions, dtype=bool)[played.actions], np.zeros(len(played), np.float32)
    forced = dataclasses.replace(played, masks=masks, behaviour_log_probs=certain)
    learner = learner_for(game)
    for trajectories in (forced.split(1)[0], forced):
        metrics = learner.update(trajectories, 1.0)
        assert (metrics["policy/entropy"], metrics["loss/policy"]) == (0, 0)
        assert 0 < metrics["optimiser/gradient_norm"] < 1e3
    assert all(np.isfinite(array).all() for array in learner.state().values())


def test_snapshots_do_not_change_when_the_learner_does(game):
    learner, policy = learner_for(game), NetworkPolicy(game.spec, NETWORK)
    taken = [learner.network.weights(), learner.average.weights(), learner.state()]
    policy.load(0, taken[0])
    copies = [{name: array.copy() for name, array in each.items()} for each in taken]
    learner.update(games_of(game, uniformly(0)), 1.0)
    assert all(map(same, taken, copies))
    assert same(policy.network.weights(), copies[0])
    assert not same(learner.network.weights(), copies[0])


@pytest.mark.parametrize("optimiser", ["muon", "adam"])
def test_a_restored_learner_carries_on_exactly(game, optimiser):
    batches = [games_of(game, uniformly(seed)) for seed in range(4)]
    original, restored = learner_for(game, optimiser=optimiser), learner_for(game, seed=9, optimiser=optimiser)
    for batch in batches[:2]:
        original.update(batch, 1.0)
    restored.restore(original.state())
    for batch in batches[2:]:
        assert original.update(batch, 0.5) == restored.update(batch, 0.5)
    assert same(original.state(), restored.state())


def test_whitening_is_restored_exactly_and_can_be_taken_up_by_a_run_without_it(game):
    batch, plain = games_of(game, uniformly(0)), learner_for(game)
    original, restored = (learner_for(game, seed=seed, whitening=0.25) for seed in (1, 2))
    plain.update(batch, 1.0)
    original.restore(plain.state())
    for _ in range(10):
        original.update(batch, 1.0)
    restored.restore(original.state())
    assert original.update(batch, 0.5) == restored.update(batch, 0.5)
    assert same(original.state(), restored.state())
    assert any(array.any() for name, array in restored.state().items() if name.startswith("whitener/"))


def test_a_loss_that_is_not_finite_raises_and_spares_the_weights(game):
    learner, batch = learner_for(game), games_of(game, uniformly(0))
    before = learner.network.weights()
    batch.rewards[-1] = np.nan
    with pytest.raises(FloatingPointError):
        learner.update(batch, 1.0)
    assert same(before, learner.network.weights())


@pytest.mark.parametrize("moved", [-0.3, 0.0, 0.3])
def test_no_policy_gradient_once_the_ratio_has_moved_the_way_the_advantage_pushes(game, moved):
    decided = (pair for seed in range(9) if (pair := games_of(game, uniformly(seed), 1)).rewards.any())
    batch = Batch.of(next(decided))
    batch.behaviour_log_probs.sub_(moved)
    rows, points = len(batch.rows), batch.ownership.shape[1]
    logits = torch.zeros(rows, game.spec.actions, requires_grad=True)
    loss, _ = Loss(LearnerSettings(entropy=0.0), 1.0)(
        Outputs(logits, torch.zeros(rows), torch.zeros(rows, points)), batch
    )
    push = -torch.autograd.grad(loss, logits)[0].gather(1, batch.actions[:, None])
    assert ((push > 0).any(), (push < 0).any()) == (moved <= 0, moved >= 0)


@pytest.mark.parametrize("temperature", [0, 0.5, 1])
def test_samples_follow_the_tempered_masked_distribution(game, temperature):
    logits, mask = torch.linspace(0, 3, game.spec.actions), torch.arange(game.spec.actions) % 3 == 0
    distribution = MaskedCategorical(logits.expand(20_000, -1), mask.expand(20_000, -1), temperature)
    counts = distribution.sample(torch.Generator().manual_seed(0)).bincount(minlength=game.spec.actions)
    assert not counts[~mask].any()
    torch.testing.assert_close(
        counts[mask] / 20_000, (logits[mask] / (temperature or 1e-6)).softmax(0), atol=0.015, rtol=0
    )
