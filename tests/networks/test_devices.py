import numpy as np
import pytest
import torch

from league.algorithms.vtrace import VTrace
from league.config.settings import NetworkSettings
from league.core.experience import Experience
from league.core.policy import PROBABILITIES, Request
from league.games.registry import make_game
from league.networks.devices import CPU, Device
from league.policies.network import NetworkPolicy
from league.store import lookup
from tests.fakes import FIRST_HOUR, FULL_RATE, Uniform, algorithm_for, record_game

NEEDS_A_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
CUDA = pytest.param("cuda", marks=NEEDS_A_GPU)
RECURRENT = """
from torch import nn

class Net(nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.rnn, self.head = nn.LSTM(1, 8, 2, dropout=0.5, batch_first=True), nn.Linear(8, 1 + spec.actions)

    def forward(self, observations):
        outputs = self.head(self.rnn(observations.flatten(1)[:, :, None])[0][:, -1])
        return outputs[:, 1:], outputs[:, 0]
"""


def learners_on(places, spec, network, **settings):
    return [algorithm_for(spec, network, **settings).make_learner(0, place) for place in places]


@NEEDS_A_GPU
@pytest.mark.parametrize(("name", "core"), [("go5", "none"), ("tic_tac_toe", "none"), ("kuhn_poker", "lstm")])
def test_a_gpu_follows_the_cpu_and_the_state_moves_between_them(name, core):
    game, network = make_game(name), NetworkSettings(width=8, blocks=1, core=core)
    plain, other = learners_on(["cpu", "cuda"], game.spec, network, magnet=0.1, threads=1)
    sharp = {key: 3 * array for key, array in plain.network.weights().items()}  # so that the policy is not uniform
    (policy := algorithm_for(game.spec, network).make_policy(network, "cuda")).load(0, sharp)
    for learner in (plain, other):
        learner.reset(sharp)
    batch = Experience.joined(record_game(game.spec, game.batch(1), policy, count=4))
    expected, found = (each.update(batch, FULL_RATE) for each in (plain, other))
    assert min(expected["policy/truncated_ratio"], found["policy/truncated_ratio"]) > 0.995
    assert found["optimiser/gradient_norm"] == pytest.approx(expected["optimiser/gradient_norm"], rel=0.05)
    plain.restore(other.state())
    np.testing.assert_equal(plain.state(), other.state())


def in_tf32(tensor):
    """Rounded to ten bits after the point, as cuDNN rounds a convolution's operands."""
    return ((tensor.detach().view(torch.int32) + (1 << 12)) & -(1 << 13)).view(torch.float32)


@pytest.mark.parametrize("place", ["cpu", CUDA])
@pytest.mark.parametrize(("name", "share"), [(str(FIRST_HOUR), 0.2), ("pretrained:go9", 0.5)], ids=["usual", "sharp"])
def test_tf32_keeps_a_trained_policys_log_ratios_far_inside_the_trust_region(name, share, place, monkeypatch):
    """A CPU imitates it."""
    found, game = lookup.checkpoint(name, None), make_game("go9")
    exact, rounded = (NetworkPolicy(game.spec, found.checkpoint.network, each) for each in (CPU, Device.named(place)))
    for policy in (exact, rounded):
        policy.load(0, found.weights)
    played = Experience.joined(record_game(game.spec, game.batch(1), exact, settled=1.0))
    seen, masks = played.per_observation["observations"], played.per_decision["masks"]
    request = Request(seen, masks, np.zeros((len(played), 0), np.float32), extras=(PROBABILITIES,))
    one = exact.submit(request).extras[PROBABILITIES]
    if place == "cpu":
        monkeypatch.setattr("league.networks.kernels.convolution.applies", lambda *_: False)
        for layer in (each for each in rounded.network.modules() if isinstance(each, torch.nn.Conv2d)):
            layer.weight.copy_(in_tf32(layer.weight))
            layer.register_forward_pre_hook(lambda _, inputs: in_tf32(inputs[0]))
    other = rounded.submit(request).extras[PROBABILITIES]
    assert 0 < np.abs(np.log(one[one > 1e-3] / other[one > 1e-3])).max() < VTrace.Settings().trust_region * share


@pytest.mark.filterwarnings("error")  # torch warns of weights that are not in one block
@pytest.mark.parametrize("place", ["cpu", CUDA])
def test_a_users_recurrent_layer_trains_in_float32_with_no_dropout(place, tmp_path):
    (tmp_path / "net.py").write_text(RECURRENT)
    game, network = make_game("kuhn_poker"), NetworkSettings(factory=f"{tmp_path}/net.py:Net")
    plain, other = learners_on(["cpu", place], game.spec, network, magnet=0.1)
    batch = Experience.joined(record_game(game.spec, game.batch(1), Uniform(0), count=8))
    assert other.update(batch, FULL_RATE) == pytest.approx(plain.update(batch, FULL_RATE), rel=1e-4, abs=1e-6)
    assert (other.network.own.training, other.network.own.rnn.training) == (False, True)


@pytest.mark.parametrize("name", ["go5", "connect_four"])
def test_threads_that_share_a_forward_pass_give_the_same_answers(name):
    spec, network = make_game(name).spec, NetworkSettings(width=16, blocks=1)
    alone, shared = (NetworkPolicy(spec, network, Device(CPU.place, threads=threads)) for threads in (1, 3))
    shared.load(0, alone.network.weights())
    seen, passes = np.random.default_rng(0).integers(2, size=(101, *spec.observation_shape), dtype=np.uint8), []
    shared.network.head.register_forward_hook(lambda _, __, out: passes.append(len(out)))
    asked = seen, np.ones((101, spec.actions), bool), np.zeros((101, 0), np.float32)
    request = Request(*asked, extras=(PROBABILITIES, "values", *spec.final_targets))
    one, other = (each.submit(request).extras for each in (alone, shared))
    for name in request.extras:
        np.testing.assert_allclose(one[name], other[name], atol=1e-6)
    assert passes == [34] * 3
