import numpy as np
import pytest
import torch

from league.config.settings import NetworkSettings
from league.core.experience import Experience
from league.games.registry import make_game
from league.networks.base import Seen
from league.networks.symmetry import square_ties
from tests.fakes import FULL_RATE, Uniform, algorithm_for, record_game, with_arrays
from tests.games.test_conformance import OWN


def learner_for(game, core="none", **settings):
    network = NetworkSettings(width=8, blocks=1, core=core, core_size=5)
    algorithm = algorithm_for(game.spec, network, **settings)
    return algorithm.make_learner(0), algorithm.make_policy(network)


@pytest.mark.parametrize("core", ["none", "gru", "lstm"])
@pytest.mark.parametrize(
    "name",
    ["dots_and_boxes", "connect_four", "othello", "go5", f"{OWN}:Hunt", f"{OWN}:Picture(shape=(40,32,3),dtype=uint8)"],
)
def test_the_learner_replays_what_the_actor_did_across_unrolls_and_games(name, core):
    game = make_game(name)
    learner, policy = learner_for(game, core, learning_rate=0.0)
    sharp = {name: 3 * array for name, array in learner.network.weights().items()}
    learner.network.load_weights(sharp)
    policy.load(0, sharp)
    count = 6 if "Hunt" in name else 3  # In a hunt, only two decisions come after an unroll's end.
    played = Experience.joined(record_game(game.spec, game.batch(1), policy, unroll_length=2, count=count))
    metrics = learner.update(played, FULL_RATE)
    assert (metrics["policy/ratio"], metrics["policy/truncated_ratio"]) == pytest.approx((1, 1), abs=1e-4)
    if core != "none" and "Picture" not in name:
        memories = played.per_trajectory["memories"]
        forgetful = with_arrays(played, memories=np.zeros_like(memories))
        assert learner.update(forgetful, FULL_RATE)["policy/truncated_ratio"] < 1 - 1e-4
        assert (~memories.any(1)).sum() == count * len(game.spec.seats)  # each seat's first unroll in each game


def test_a_side_trains_only_its_own_network():
    game = make_game(f"{OWN}:Hunt")
    learner, _ = learner_for(game, weight_decay=0.0)
    before = learner.network.weights()
    learner.update(
        Experience.joined(record_game(game.spec, game.batch(1), Uniform(0), learns=[False, True, True])), FULL_RATE
    )
    changed = {name.split(".")[1] for name, array in learner.network.weights().items() if (array != before[name]).any()}
    assert changed == {"1"}


def test_the_magnet_holds_the_policy_back_and_survives_a_restore():
    game, drifts = make_game("kuhn_poker"), []
    played = Experience.joined(record_game(game.spec, game.batch(1), Uniform(0), count=50))
    for magnet in (1e-6, 30.0):
        learner, _ = learner_for(game, magnet=magnet, magnet_rate=0.0, trust_region=99.0)
        learner.step = 10**9  # so late that the magnet stands still
        drifts.append([learner.update(played, FULL_RATE)["loss/magnet"] for _ in range(60)])
    assert drifts[0][0] == pytest.approx(0, abs=1e-7)
    assert drifts[1][-1] < drifts[0][-1] / 10
    restored, _ = learner_for(game, magnet=30.0, magnet_rate=0.0, trust_region=99.0)
    restored.restore(learner.state())
    assert restored.update(played, FULL_RATE) == learner.update(played, FULL_RATE)


def test_a_magnet_added_on_resume_starts_at_the_live_weights():
    game = make_game("kuhn_poker")
    played = Experience.joined(record_game(game.spec, game.batch(1), Uniform(0), count=20))
    (plain, _), (pulled, _) = learner_for(game, learning_rate=0.1), learner_for(game, magnet=1.0)
    plain.update(played, FULL_RATE)
    pulled.restore(plain.state())
    assert pulled.update(played, FULL_RATE)["loss/magnet"] == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize(("clip", "factor"), [(0.0, 1000.0), (1.0, 7.0)])
def test_learning_does_not_depend_on_the_units_of_reward(clip, factor):
    game = make_game(f"{OWN}:Counter")
    played = Experience.joined(record_game(game.spec, game.batch(1), Uniform(0), count=4))
    larger = played.per_decision["rewards"] * (torch.linspace(1, factor, len(played)).numpy() if clip else factor)
    updates = [
        learner_for(game, reward_clip=clip)[0].update(each, FULL_RATE)
        for each in (played, with_arrays(played, rewards=larger))
    ]
    assert updates[0] == pytest.approx(updates[1], rel=1e-3, abs=1e-6)


@pytest.mark.parametrize(("width", "symmetric"), [(32, True), (7, True), (32, False)])
def test_a_trained_network_answers_a_turned_board_with_turned_answers(width, symmetric):
    game, network = make_game("go5"), NetworkSettings(width=width, blocks=2, symmetric=symmetric)
    learner = algorithm_for(game.spec, network, learning_rate=0.01, warmup_steps=0, whitening=0.25).make_learner(0)
    played = Experience.joined(record_game(game.spec, game.batch(1), Uniform(0), count=2))
    losses = [learner.update(played, FULL_RATE)["loss/ownership"] for _ in range(12)]
    assert losses[-1] < losses[0]

    def maps(boards):
        heads = learner.network(Seen(boards))
        logits, values, ownership = (heads[name].detach() for name in ("logits", "values", "ownership"))
        wholes = [each[:, None].expand(-1, 25) for each in (values, logits[:, 25])]
        return torch.stack([logits[:, :25], ownership, *wholes], 1).unflatten(2, (5, 5))

    boards = torch.from_numpy(played.per_observation["observations"])
    for turn in (lambda each: each.rot90(1, (2, 3)), lambda each: each.flip(3)):
        assert torch.allclose(maps(turn(boards)), turn(maps(boards)), atol=1e-3) == symmetric
    kernels = learner.network.trunk[0].weight
    assert not torch.allclose(kernels, kernels.flip(3), atol=1e-3)  # some channels tell left from right


def test_a_value_that_is_sure_and_wrong_recovers():
    """The tanh of -19 is -1 in float32, where its own slope is zero."""
    game, network = make_game("go5"), NetworkSettings(width=16, blocks=1)
    learner = algorithm_for(game.spec, network, learning_rate=0.05, warmup_steps=0).make_learner(0)
    played = Experience.joined(record_game(game.spec, game.batch(1), Uniform(0), count=2))
    seen = Seen(torch.from_numpy(played.per_observation["observations"]))
    learner.network.head[2].bias.data[0] = -30.0
    assert learner.network(seen)["values"].max() == -1
    for _ in range(30):
        learner.update(played, FULL_RATE)
    assert learner.network(seen)["values"].max() > 0


def test_ties_that_were_used_on_another_device_still_work_on_the_cpu():
    weights = torch.randn(8, 8, 3, 3, generator=torch.Generator().manual_seed(0))
    ties = square_ties(weights, outputs=8, inputs=8)
    before = ties.first(weights), ties.mean(weights)
    assert ties.mean(weights.to("meta")).is_meta
    torch.testing.assert_close((ties.first(weights), ties.mean(weights)), before)
