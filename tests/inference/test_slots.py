import numpy as np

from league.games.registry import make_game
from league.inference.policy import NetworkPolicy
from league.inference.slots import FROZEN_SLOTS, Slots
from league.run.settings import NetworkSettings

SPEC, NETWORK = make_game("tic_tac_toe").spec, NetworkSettings(width=4, blocks=1)
SIZE = {"width": 4, "blocks": 1}


def always(action):
    weights = NetworkPolicy(SPEC, NETWORK).network.weights()
    weights["head.bias"][1 + action] = 100
    return weights


def ask(slots, names):
    seen, masks = np.zeros((len(names), *SPEC.observation_shape), np.float32), np.ones((len(names), 9), bool)
    return slots.choose(names, seen, masks, np.zeros((len(names), 0), np.float32), temperature=1, whole=False)


def test_each_row_is_answered_by_its_own_slot_and_versions_never_go_back():
    slots = Slots(SPEC, NETWORK, lambda slot: (int(slot), always(int(slot)), SIZE), seed=0)
    slots.publish("main", 50, always(8))
    slots.publish("main", 49, always(7))
    choices, versions = ask(slots, ["main", "1", "2", "main", "1"])
    assert (choices.actions.tolist(), versions.tolist()) == ([8, 1, 2, 8, 1], [50, 1, 2, 50, 1])


def test_the_longest_unused_frozen_slot_is_dropped():
    fetched = []
    slots = Slots(SPEC, NETWORK, lambda slot: (fetched.append(slot) or 0, always(0), SIZE), seed=0)
    for number in [*range(FROZEN_SLOTS), 0]:
        ask(slots, ["busy", str(number)])
    assert (fetched.count("busy"), fetched.count("0"), fetched.count("1")) == (1, 2, 1)


def test_in_training_a_frozen_slot_plays_as_its_checkpoint_would_and_may_have_its_own_size():
    def mildly_for_0(network):
        weights = {name: 0 * array for name, array in NetworkPolicy(SPEC, network).network.weights().items()}
        weights["head.bias"][1] = 1
        return weights

    slots = Slots(
        SPEC, NETWORK, lambda _: (0, mildly_for_0(NetworkSettings(width=6, blocks=2)), {"width": 6, "blocks": 2}), 0
    )
    slots.publish("main", 0, mildly_for_0(NETWORK))
    seen, masks = np.zeros((2, *SPEC.observation_shape), np.float32), np.ones((2, 9), bool)
    choices, _ = slots.choose(
        ["main", "guest"], seen, masks, np.zeros((2, 0), np.float32), temperature=None, whole=True
    )
    np.testing.assert_allclose(choices.probabilities[:, 0], [np.e / (np.e + 8), np.e**5 / (np.e**5 + 8)], rtol=1e-5)
