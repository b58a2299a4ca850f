import numpy as np
import pytest
import torch

from league.config.settings import NetworkSettings
from league.core.experience import Experience
from league.games.registry import make_game
from league.networks.normaliser import Normaliser
from tests.fakes import FULL_RATE, Uniform, algorithm_for, record_game, with_arrays


def after(*batches):
    normaliser = Normaliser(batches[0].shape[-1])
    for batch in batches:
        normaliser.observe(torch.tensor(batch, dtype=torch.float32))
    return normaliser


def test_it_follows_a_slow_version_that_keeps_every_row():
    random = np.random.default_rng(0)
    batches = [random.normal([0, 1000, -3], [1, 1, 50], (rows, 3)).astype(np.float32) for rows in (7, 300, 1, 64)]
    deviations = []  # each from the mean of all the rows up to the end of its own batch
    for count, batch in enumerate(batches, 1):
        mean = np.concatenate(batches[:count]).mean(0, np.float64)
        deviations.extend(np.abs(batch - mean))
    scale = np.square(deviations).mean(0) / np.mean(deviations, 0)
    found = after(*batches)(torch.from_numpy(batches[1]))
    np.testing.assert_allclose(found, np.arcsinh((batches[1] - mean) / scale), atol=2e-4)


@pytest.mark.parametrize("share", [0.5, 0.01, 0.0005])
def test_a_flag_is_scaled_by_half_its_step_however_rare_it_is(share):
    assert after((np.arange(2000)[:, None] < 2000 * share) * 8.0).scale.item() == pytest.approx(4)


@pytest.mark.parametrize(("resting", "step"), [(0.0, 1.0), (1000.0, 1.0), (0.0, 1e-4), (5.0, 1e6)])
def test_a_feature_that_first_changes_late_is_seen_at_once_and_is_not_magnified(resting, step):
    still = np.full((10_000, 1), resting)
    both = torch.tensor([[resting], [resting + step]])
    assert after(still)(both)[0] == 0
    assert after(still)(both)[1] < 15
    quiet, changed = after(*[still] * 20, np.vstack([still, [[resting + step]]]))(both)
    assert abs(quiet) < 0.01 and 0.8 < changed < 1.5


def test_huge_values_leave_the_statistics_finite():
    normaliser = after(np.array([[1e30, 3e38], [-1e30, 3e38]]))
    assert all(each.isfinite().all() for each in normaliser.buffers())


@pytest.mark.parametrize("name", ["gym:CartPole-v1", "connect_four"])
def test_the_learning_curve_is_the_same_when_observations_are_scaled_or_shifted(name):
    game, network = make_game(name), NetworkSettings(width=8, blocks=1, version=2, critic=False, core="none")
    played = [
        Experience.joined(record_game(game.spec, game.batch(1), Uniform(seed), count=4, network=network))
        for seed in range(5)
    ]
    planes = game.spec.observation_shape[0] - 2 * game.spec.seat_marks  # The marks are league's own, and stay.

    def curve(factor, shift):
        learner, found = algorithm_for(game.spec, network, warmup_steps=0, entropy_target=0.0).make_learner(0), []
        for each in played:
            seen = each.per_observation["observations"].copy()
            seen[:, :planes] = seen[:, :planes] * factor + shift
            metrics = learner.update(with_arrays(each, observations=seen), FULL_RATE)
            found += [metrics[key] for key in ("loss/value", "policy/entropy", "optimiser/gradient_norm")]
        return found

    plain = curve(1, 0)
    assert curve(1000, 0) == pytest.approx(plain, rel=0.01)
    assert curve(1, 1000) == pytest.approx(plain, rel=0.01)


def test_the_playing_weights_carry_the_live_statistics_and_a_restored_learner_carries_on_exactly():
    game, network = make_game("gym:CartPole-v1"), NetworkSettings(width=8, blocks=1, version=2)
    played = Experience.joined(record_game(game.spec, game.batch(1), Uniform(0), count=3))
    learner, restored = (algorithm_for(game.spec, network, entropy_target=1.0).make_learner(seed) for seed in (0, 1))
    learner.update(played, FULL_RATE)
    means = played.per_observation["observations"].mean(0)
    np.testing.assert_allclose(learner.playing_weights()["reader.vector.mean"], means, atol=1e-6)
    restored.restore(learner.state())
    assert restored.update(played, FULL_RATE) == learner.update(played, FULL_RATE)
    np.testing.assert_equal(restored.state(), learner.state())
