from dataclasses import astuple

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


@pytest.mark.parametrize("name", ["go5", "connect_four"])
def test_threads_that_share_a_forward_pass_give_the_same_answers(name):
    spec, network = make_game(name).spec, NetworkSettings(width=16, blocks=1)
    alone, shared = (NetworkPolicy(spec, network, Device(CPU.place, threads=threads)) for threads in (1, 3))
    shared.load(0, alone.network.weights())
    seen, passes = np.random.default_rng(0).integers(2, size=(101, *spec.observation_shape), dtype=np.uint8), []
    shared.network.head.register_forward_hook(lambda _, __, out: passes.append(len(out)))
    asked = seen, np.ones((101, spec.actions), bool), np.zeros((101, 0), np.float32)
    for one, other in zip(*(astuple(each.judge(*asked)) for each in (alone, shared)), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-6)
    assert passes == [34] * 3
