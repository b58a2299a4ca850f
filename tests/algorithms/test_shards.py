import weakref

import pytest
import torch

from league.algorithms.common.batch import Batch
from league.config.settings import NetworkSettings
from league.core.experience import Experience
from league.games.registry import make_game
from league.networks.devices import Device
from tests.fakes import Uniform, algorithm_for, record_game, with_arrays

LIMIT = 400_000


def gradients_and_most_held(game, network, trajectories):
    """The second is the most bytes of activations that were alive at once."""
    learner = algorithm_for(game.spec, network, threads=1).make_learner(0)
    alive, most = weakref.WeakSet(), [0]

    def note(module, inputs, output):
        alive.add(output.untyped_storage())
        most[0] = max(most[0], sum(each.nbytes() for each in alive))

    for layer in learner.network.modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.register_forward_hook(note)
    return learner._gradients(Batch(trajectories), learner._algorithm.loss)[0], most[0]


@pytest.mark.parametrize("core", ["none", "gru"])
def test_a_batch_past_the_memory_limit_gives_the_same_gradient_within_it(monkeypatch, core):
    game, network = make_game("go5"), NetworkSettings(width=8, blocks=2, core=core, core_size=4)
    played = Experience.joined(record_game(game.spec, game.batch(1), Uniform(0), unroll_length=4, count=12))
    played = with_arrays(played, memories=torch.rand(len(played.lengths), network.memory).numpy())
    whole, unlimited = gradients_and_most_held(game, network, played)
    monkeypatch.setattr(Device, "activation_bytes", LIMIT)
    sharded, limited = gradients_and_most_held(game, network, played)
    torch.testing.assert_close(sharded, whole)
    assert limited < 1.25 * LIMIT < unlimited / 2
