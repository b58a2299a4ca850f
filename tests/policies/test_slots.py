import dataclasses

import numpy as np
import pytest

from league.config.settings import NetworkSettings
from league.core.policy import PROBABILITIES, VERSIONS, Request
from league.games.registry import make_game
from league.policies.network import NetworkPolicy
from league.policies.slots import FROZEN_SLOTS, LENT_VERSIONS, NoSuchSlot, Slots, SlotWeights, own_shape
from league.policies.split import LastStages, run_first_stages
from tests.fakes import algorithm_for

SPEC, NETWORK = make_game("tic_tac_toe").spec, NetworkSettings(width=4, blocks=1)
SIZE = own_shape(NETWORK)
ALGORITHM = algorithm_for(SPEC, NETWORK)
EXTRAS = PROBABILITIES, VERSIONS
SEEDS = np.random.default_rng(0)


def always(action):
    weights = NetworkPolicy(SPEC, NETWORK).network.weights()
    weights["head.bias"][1 + action] = 100
    return weights


def ask(slots, names, temperature=1):
    seen, masks = np.zeros((len(names), *SPEC.observation_shape), np.float32), np.ones((len(names), 9), bool)
    memories = np.zeros((len(names), 0), np.float32)
    return slots.submit(Request(seen, masks, memories, temperature, extras=EXTRAS, members=names))


def test_each_row_is_answered_by_its_own_slot_and_versions_never_go_back():
    slots = Slots(ALGORITHM, lambda slot: SlotWeights(int(slot), always(int(slot)), SIZE), SEEDS)
    slots.publish("main", 50, always(8))
    slots.publish("main", 49, always(7))
    decision = ask(slots, ["main", "1", "2", "main", "1"])
    assert (decision.actions.tolist(), decision.extras[VERSIONS].tolist()) == ([8, 1, 2, 8, 1], [50, 1, 2, 50, 1])


def test_a_guest_may_have_a_network_of_the_other_version():
    spec = make_game("othello").spec
    seen = SEEDS.integers(2, size=(2, *spec.observation_shape)).astype(spec.observation_dtype)
    masks = SEEDS.random((2, spec.actions)) < 0.5
    request = Request(seen, masks, np.zeros((2, 0), np.float32), 1, extras=EXTRAS, members=["guest"] * 2)
    networks = [NetworkSettings(width=4, blocks=1, version=version, critic=version == 2) for version in (1, 2)]
    for own, theirs in (networks, networks[::-1]):
        guest = NetworkPolicy(spec, theirs)
        weights = SlotWeights(0, guest.weights(), own_shape(theirs))
        slots = Slots(algorithm_for(spec, own), {"guest": weights}.get, SEEDS)
        np.testing.assert_equal(*(each.submit(request).extras[PROBABILITIES] for each in (slots, guest)))


def test_the_longest_unused_frozen_slot_is_dropped():
    fetched = []
    slots = Slots(ALGORITHM, lambda slot: SlotWeights(fetched.append(slot) or 0, always(0), SIZE), SEEDS)
    for number in [*range(FROZEN_SLOTS), 0]:
        ask(slots, ["busy", str(number)])
    assert (fetched.count("busy"), fetched.count("0"), fetched.count("1")) == (1, 2, 1)


def test_in_training_a_frozen_slot_plays_as_its_checkpoint_would_and_may_have_its_own_size():
    def mildly_for_0(network):
        weights = {name: 0 * array for name, array in NetworkPolicy(SPEC, network).network.weights().items()}
        weights["head.bias"][1] = 1
        return weights

    slots = Slots(
        ALGORITHM,
        lambda _: SlotWeights(0, mildly_for_0(NetworkSettings(width=6, blocks=2)), SIZE | {"width": 6, "blocks": 2}),
        SEEDS,
    )
    slots.publish("main", 0, mildly_for_0(NETWORK))
    probabilities = ask(slots, ["main", "guest"], temperature=None).extras[PROBABILITIES]
    np.testing.assert_allclose(probabilities[:, 0], [np.e / (np.e + 8), np.e**5 / (np.e**5 + 8)], rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "core", "version"),
    [
        ("go5", "none", 1),
        ("tic_tac_toe", "gru", 1),
        ("kuhn_poker", "none", 1),
        ("go5", "none", 2),
        ("othello", "none", 2),
        ("battle", "gru", 2),
    ],
)
@pytest.mark.parametrize("stages", [1, 2, 3])
def test_a_split_network_is_finished_with_the_weights_that_began_it(name, core, version, stages):
    spec, network = make_game(name).spec, NetworkSettings(width=4, blocks=2, core=core, version=version)
    server, actor = (Slots(algorithm_for(spec, network), None, SEEDS) for _ in range(2))
    shapes = NetworkPolicy(spec, network).network.weights()

    def update(version):
        weights = {key: SEEDS.normal(key.endswith(".scale"), 0.2, each.shape) for key, each in shapes.items()}
        server.publish("main", version, weights)
        return server.lend("main", newer_than=version - 1)

    def answer(decision):
        return np.c_[decision.extras[PROBABILITIES], decision.memories, decision.extras[VERSIONS]]

    def finished(features, versions):
        return answer(LastStages(server, stages).decide(request, features, versions))

    seen = SEEDS.integers(2, size=(3, *spec.observation_shape)).astype(spec.observation_dtype)
    masks, memories = np.ones((3, spec.actions), bool), np.ones((3, network.memory), np.float32)
    request, lent = Request(seen, masks, memories, extras=EXTRAS, members=["main"] * 3), update(1)
    actor.publish("main", lent.version, lent.arrays)
    features, versions = run_first_stages(actor, request, stages)
    update(2)
    whole = answer(actor.submit(request))
    np.testing.assert_allclose(finished(features, versions), whole, atol=1e-6)
    other = dataclasses.replace(request, observations=1 - seen)
    assert np.abs(finished(*run_first_stages(actor, other, stages)) - whole).max() > 1e-5
    assert server.lend("main", newer_than=2) == SlotWeights(2, {}, lent.size)
    for version in range(3, 3 + LENT_VERSIONS):
        update(version)
    with pytest.raises(NoSuchSlot, match="version 2 of main is too old"):
        finished(features, {"main": 2})
