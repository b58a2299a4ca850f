"""torch's `meta` device stands in for a GPU. It holds no data, and refuses tensors of the CPU as a GPU does."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from league.algorithms.common.learner import GradientLearner
from league.config.settings import NetworkSettings
from league.core.experience import Experience
from league.core.policy import Request
from league.games.registry import make_game
from league.networks.devices import Device
from league.policies.network import NetworkPolicy
from tests.fakes import FULL_RATE, Uniform, algorithm_for, record_game

AWAY = Device(torch.device("meta"))


class Waits(TorchDispatchMode):
    """Counts what would make the CPU wait for a GPU: reading from it, and a blocking copy to it. All reads give 1."""

    def __init__(self):
        super().__init__()
        self.count = 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        options, aten = options or {}, torch.ops.aten
        with self:  # In inference mode, operations such as `to` arrive whole.
            if (result := operation.decompose(*arguments, **options)) is not NotImplemented:
                return result
        if operation == aten._local_scalar_dense.default and arguments[0].is_meta:
            self.count += 1
            return 1.0
        if operation == aten._to_copy.default and options.get("device", arguments[0].device) != arguments[0].device:
            self.count += arguments[0].is_meta or not options.get("non_blocking")
            if arguments[0].is_meta:
                return torch.ones(arguments[0].shape, dtype=arguments[0].dtype)
        if operation == aten.copy_.default:
            self.count += arguments[0].device != arguments[1].device
        return operation(*arguments, **options)


@pytest.mark.parametrize("name", ["go5", "connect_four", "kuhn_poker"])
def test_an_update_waits_three_times_and_a_request_once(name):
    """An update fetches the heads for the loss, then two norms, and then the weights to publish."""
    game, network = make_game(name), NetworkSettings(width=8, blocks=1, version=2)
    played = Experience.joined(record_game(game.spec, game.batch(1), Uniform(0), count=2))
    masks = played.per_decision["masks"]
    request = Request(played.per_observation["observations"][: len(masks)], masks, np.zeros((len(masks), 0), "f4"))
    with Waits() as waits:
        learner = GradientLearner(algorithm_for(game.spec, network, whitening=0.25, threads=1), 0, AWAY)
        learner.update(played, FULL_RATE)
        policy, waits.count = NetworkPolicy(game.spec, network, AWAY), 0
        learner.update(played, FULL_RATE)
        weights = learner.weights()
        assert waits.count == 3
        policy.submit(request)
        assert waits.count == 4
    assert {key: each.shape for key, each in weights.items()} == {
        key: each.shape for key, each in learner.network.tensors().items()
    }
