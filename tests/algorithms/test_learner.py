import numpy as np
import pytest
import torch

from league.algorithms.common.batch import Batch, Outputs
from league.config.settings import NetworkSettings
from league.core.experience import Experience
from league.core.progress import SchedulePoint
from league.games.registry import make_game
from league.networks.base import Seen, padded
from league.networks.distributions import MaskedCategorical
from tests.fakes import FULL_RATE, Uniform, algorithm_for, record_game, with_arrays

NETWORK = NetworkSettings(width=8, blocks=2)
HALF_RATE = SchedulePoint(schedule_step=10)  # halfway through the warm-up
pytestmark = pytest.mark.parametrize("game", [make_game("go5"), make_game("tic_tac_toe")], ids=["go", "flat"])


def learner_for(game, seed=0, **settings):
    return algorithm_for(game.spec, NETWORK, **settings).make_learner(seed)


def games_of(game, policy, count=4, **options):
    return Experience.joined(record_game(game.spec, game.batch(1), policy, count=count, **options))


def same(first, second):
    return all(np.array_equal(first[name], second[name]) for name in first)


def test_at_rate_zero_weights_stand_still_and_ratios_are_one(game):
    learner, policy = learner_for(game, learning_rate=0.0), algorithm_for(game.spec, NETWORK).make_policy(NETWORK)
    sharp = {name: 4 * array for name, array in learner.network.weights().items()}  # so that the policy is not uniform
    learner.network.load_weights(sharp)
    policy.load(0, sharp)
    for _ in range(3):
        metrics = learner.update(games_of(game, policy, unroll_length=4), FULL_RATE)
        assert (metrics["policy/ratio"], metrics["policy/truncated_ratio"]) == pytest.approx((1, 1), abs=1e-5)
    assert same(sharp, learner.network.weights())
    assert learner.update(games_of(game, Uniform(0)), FULL_RATE)["policy/truncated_ratio"] < 0.99


def test_padding_and_threads_leave_the_gradient_as_it_is(game):
    played = (games_of(game, Uniform(seed), count=11, unroll_length=4) for seed in range(20))
    for experience in played:
        seen = torch.from_numpy(experience.per_observation["observations"])
        if len(padded(seen)) > len(seen):
            break
    assert len(padded(seen)) > len(seen)
    batch, learner = Batch(experience), learner_for(game, threads=3)
    memories, lengths = map(torch.from_numpy, (experience.per_trajectory["memories"], experience.observed))
    heads = learner.network.unroll(Seen(seen), memories, lengths)[0]
    loss = algorithm_for(game.spec).loss(batch, Outputs(heads, batch, game.spec))
    plain = torch.autograd.grad(sum(loss.terms.values()), list(learner.network.parameters()))
    torch.testing.assert_close(learner._gradients(batch, learner._algorithm.loss)[0], list(plain))


@pytest.mark.parametrize("decisions", [1, 3])
def test_rows_with_one_legal_move_give_finite_gradients(game, decisions):
    played = games_of(game, Uniform(0), unroll_length=decisions)
    masks = np.eye(game.spec.actions, dtype=bool)[played.per_decision["actions"]]
    forced = with_arrays(played, masks=masks, behaviour_log_probs=np.zeros(len(played), np.float32))
    learner = learner_for(game)
    for trajectories in (forced.split(1)[0], forced):
        metrics = learner.update(trajectories, FULL_RATE)
        assert (metrics["policy/entropy"], metrics["loss/policy"]) == (0, 0)
        assert 0 < metrics["optimiser/gradient_norm"] < 1e3
    assert all(np.isfinite(array).all() for array in learner.state().values())


def test_snapshots_do_not_change_when_the_learner_does(game):
    learner, policy = learner_for(game), algorithm_for(game.spec, NETWORK).make_policy(NETWORK)
    taken = [learner.weights(), learner.playing_weights(), learner.state()]
    policy.load(0, taken[0])
    copies = [{name: array.copy() for name, array in each.items()} for each in taken]
    learner.update(games_of(game, Uniform(0)), FULL_RATE)
    assert all(map(same, taken, copies))
    assert same(policy.network.weights(), copies[0])
    assert not same(learner.network.weights(), copies[0])


@pytest.mark.parametrize("optimiser", ["muon", "adam"])
def test_a_restored_learner_carries_on_exactly(game, optimiser):
    batches = [games_of(game, Uniform(seed)) for seed in range(4)]
    original, restored = learner_for(game, optimiser=optimiser), learner_for(game, seed=9, optimiser=optimiser)
    for batch in batches[:2]:
        original.update(batch, FULL_RATE)
    restored.restore(original.state())
    for batch in batches[2:]:
        assert original.update(batch, HALF_RATE) == restored.update(batch, HALF_RATE)
    assert same(original.state(), restored.state())


def test_the_magnet_slows_with_the_learning_rate(game):
    def share_moved(point):
        learner = learner_for(game, magnet=0.5)
        before = learner.state()
        learner.update(games_of(game, Uniform(0)), point)
        changes = {name: np.abs(each - before[name]).sum() for name, each in learner.state().items()}
        magnet, live = (sum(changes[each] for each in changes if each.startswith(kind)) for kind in ("magnet", "live"))
        return magnet / live

    # The first of 20 updates of warm-up has a twentieth of the rate, and the schedule ends at 0.03.
    ending = SchedulePoint(schedule_step=1000, schedule_left=0.0)
    assert [share_moved(FULL_RATE), share_moved(ending)] == pytest.approx([0.05 * 30 / 31, 0.03 * 30 / 31], rel=0.02)


def test_whitening_is_restored_exactly_and_can_be_taken_up_by_a_run_without_it(game):
    batch, plain = games_of(game, Uniform(0)), learner_for(game)
    original, restored = (learner_for(game, seed=seed, whitening=0.25) for seed in (1, 2))
    plain.update(batch, FULL_RATE)
    original.restore(plain.state())
    for _ in range(10):
        original.update(batch, FULL_RATE)
    restored.restore(original.state())
    assert original.update(batch, HALF_RATE) == restored.update(batch, HALF_RATE)
    assert same(original.state(), restored.state())
    assert any(array.any() for name, array in restored.state().items() if name.startswith("whitener/"))


def test_a_loss_that_is_not_finite_raises_and_spares_the_weights(game):
    learner, batch = learner_for(game), games_of(game, Uniform(0))
    before = learner.network.weights()
    batch.per_decision["rewards"][-1] = np.nan
    with pytest.raises(FloatingPointError):
        learner.update(batch, FULL_RATE)
    assert same(before, learner.network.weights())


@pytest.mark.parametrize("moved", [-0.3, 0.0, 0.3])
def test_no_policy_gradient_once_the_ratio_has_moved_the_way_the_advantage_pushes(game, moved):
    decided = (pair for seed in range(9) if (pair := games_of(game, Uniform(seed), 1)).per_decision["rewards"].any())
    batch = Batch(next(decided))
    batch["behaviour_log_probs"].sub_(moved)
    logits = torch.zeros(len(batch), game.spec.actions, requires_grad=True)
    shapes = {"values": (), **game.spec.final_targets}
    heads = {name: torch.zeros(len(batch), *shape, requires_grad=True) for name, shape in shapes.items()}
    loss = algorithm_for(game.spec, entropy=0.0).loss(batch, Outputs(heads | {"logits": logits}, batch, game.spec))
    push = -torch.autograd.grad(sum(loss.terms.values()), logits)[0].gather(1, batch["actions"][:, None])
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
