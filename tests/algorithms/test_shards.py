import dataclasses
import weakref

import pytest
import torch

from league import InputError, train
from league.algorithms.common.batch import Batch
from league.algorithms.common.learner import Learner
from league.config import presets
from league.config.settings import LearnerSettings, NetworkSettings
from league.config.sizing import MAX_WEIGHTS
from league.core.experience import Trajectories
from league.games.registry import make_game
from league.networks.devices import Device
from league.networks.factory import make_network
from tests.fakes import record_game, uniformly

LIMIT = 400_000


def gradients_and_most_held(game, network, trajectories):
    """The second is the most bytes of activations that were alive at once."""
    learner, alive, most = Learner(game.spec, network, LearnerSettings(threads=1), 0), weakref.WeakSet(), [0]

    def note(module, inputs, output):
        alive.add(output.untyped_storage())
        most[0] = max(most[0], sum(each.nbytes() for each in alive))

    for layer in learner.network.modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.register_forward_hook(note)
    return learner._gradients(Batch.of(trajectories), 1.0)[0], most[0]


@pytest.mark.parametrize("core", ["none", "gru"])
def test_a_batch_past_the_memory_limit_gives_the_same_gradient_within_it(monkeypatch, core):
    game, network = make_game("go5"), NetworkSettings(width=8, blocks=2, core=core, core_size=4)
    played = Trajectories.joined(record_game(game.spec, game.batch(1), uniformly(0), unroll_length=4, count=12))
    played = dataclasses.replace(played, memories=torch.rand(len(played.lengths), network.memory).numpy())
    whole, unlimited = gradients_and_most_held(game, network, played)
    monkeypatch.setattr(Device, "activation_bytes", LIMIT)
    sharded, limited = gradients_and_most_held(game, network, played)
    torch.testing.assert_close(sharded, whole)
    assert limited < 1.25 * LIMIT < unlimited / 2


@pytest.mark.parametrize("name", ["go19", "chess"])
def test_the_defaults_shrink_on_a_machine_with_little_memory(monkeypatch, name):
    def sizes(memory):
        monkeypatch.setattr(presets, "available_memory", lambda: memory)
        recipe = presets.recipe_for(make_game(name))
        return recipe["actors.in_flight"], recipe["learner.batch_size"]

    assert sizes(64 << 30) == sizes(8 << 30)
    assert all(small < large for small, large in zip(sizes(256 << 20), sizes(8 << 30), strict=True))


@pytest.mark.parametrize("settings", [{"width": 4096, "blocks": 64}, {"core": "lstm", "core_size": 4096}])
def test_a_huge_network_is_refused_before_anything_is_made(tmp_path, settings):
    with pytest.raises(InputError, match="more than the 50,000,000 weights"):
        train("tic_tac_toe", run_dir=tmp_path / "run", settings={"network": settings})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["go9", "chess", "kuhn_poker", "gym:ALE/Pong-v5"])
def test_the_quick_count_of_weights_is_never_too_low(monkeypatch, name):
    spec = make_game(name).spec
    for network in (
        NetworkSettings(width=96, blocks=3),
        NetworkSettings(width=8, blocks=1, core="lstm", core_size=300),
    ):
        assert not network.may_be_too_large(spec)
        weights = sum(each.numel() for each in make_network(spec, network).parameters())
        assert weights < MAX_WEIGHTS
        with monkeypatch.context() as patch:
            patch.setattr("league.config.settings.MAX_WEIGHTS", weights - 1)
            assert network.may_be_too_large(spec)
