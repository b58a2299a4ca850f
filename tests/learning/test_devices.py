import numpy as np
import pytest
import torch

from league.games.registry import make_game
from league.inference.policy import NetworkPolicy
from league.learning.devices import CPU, Device
from league.learning.learner import Learner
from league.learning.trajectories import Trajectories
from league.run.settings import LearnerSettings, NetworkSettings
from tests.fakes import record_game

CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU"))


@pytest.mark.parametrize("place", ["cpu", CUDA])
@pytest.mark.parametrize(("name", "core"), [("go5", "none"), ("tic_tac_toe", "none"), ("kuhn_poker", "lstm")])
def test_bfloat16_follows_float32_and_the_state_moves_between_devices(place, name, core):
    game, network = make_game(name), NetworkSettings(width=8, blocks=1, core=core)
    device, settings = Device(torch.device(place), bfloat16=True), LearnerSettings(magnet=0.1, threads=1)
    plain, other = (Learner(game.spec, network, settings, 0, each) for each in (CPU, device))
    (policy := NetworkPolicy(game.spec, network, device)).load(0, plain.network.weights())
    batch = Trajectories.joined(record_game(game.spec, game.batch(1), policy, count=4))
    expected, found = (each.update(batch, 1.0) for each in (plain, other))
    assert found["policy/ratio"] == pytest.approx(1, abs=0.01)
    assert found["optimiser/gradient_norm"] == pytest.approx(expected["optimiser/gradient_norm"], rel=0.1)
    assert (found != expected) == (core == "none") or place == "cuda"
    plain.restore(other.state())
    np.testing.assert_equal(plain.state(), other.state())
