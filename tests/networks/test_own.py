import re
from pathlib import Path

import numpy as np
import pytest
import torch

from league.algorithms.vtrace import VTrace
from league.config.settings import NetworkSettings
from league.core.experience import Experience
from league.core.policy import Request
from league.errors import InputError
from league.games.registry import make_game
from league.networks.base import Seen
from league.networks.factory import make_network
from tests.fakes import FULL_RATE, Uniform, algorithm_for, record_game, with_arrays

OWN = Path(__file__).with_name("own_networks.py")
GAME = make_game("go5")
RECURRENT = {"core": "own", "core_size": 5}


def settings_of(factory, **more):
    return NetworkSettings(factory=f"{OWN}:{factory}", **more)


def network_of(factory):
    torch.manual_seed(0)
    return make_network(GAME.spec, settings_of(factory))


def played(policy, count=1):
    return Experience.joined(record_game(GAME.spec, GAME.batch(1), policy, unroll_length=4, count=count, settled=1.0))


def test_a_policy_gives_those_of_the_networks_heads_that_are_asked_for():
    torch.manual_seed(0)
    policy = algorithm_for(GAME.spec).make_policy(settings_of("Headed"))
    seen = torch.rand(3, *GAME.spec.observation_shape)
    masks, memories = np.ones((3, GAME.spec.actions), bool), np.zeros((3, 0), np.float32)
    extras = policy.submit(Request(seen.numpy(), masks, memories, extras=("mood", "values", "absent"))).extras
    expected = policy.network.own(seen)
    assert extras.keys() == {"mood", "values"}
    np.testing.assert_allclose(extras["mood"], expected["mood"], atol=1e-6)
    np.testing.assert_allclose(extras["values"], expected["values"][:, 0], atol=1e-6)


class Moody(VTrace):
    def loss(self, batch, outputs):
        loss = super().loss(batch, outputs)
        loss.add("loss/mood", (outputs["mood"] - 1).square().mean())
        return loss


@pytest.mark.parametrize(("kind", "unchanged"), [(VTrace, ["mood"]), (Moody, [])])
def test_a_head_named_for_a_games_target_is_trained_and_any_other_only_by_a_loss_that_uses_it(kind, unchanged):
    learner = algorithm_for(GAME.spec, settings_of("Headed"), kind).make_learner(0)
    module, before = learner.network.own, learner.weights()
    metrics = learner.update(played(Uniform(0)), FULL_RATE)
    changed = {name for name, array in learner.weights().items() if (array != before[name]).any()}
    assert [name for place, name in enumerate(module.names) if f"own.heads.{place}.weight" not in changed] == unchanged
    assert metrics["loss/ownership"] > 0


@pytest.mark.parametrize("lengths", [[1], [1, 1, 1], [2, 5, 1, 3, 5]])
def test_an_unroll_with_a_memory_matches_one_decision_at_a_time_and_so_do_its_gradients(lengths):
    network = network_of("Recurrent")
    seen, memories = torch.rand(sum(lengths), *GAME.spec.observation_shape), torch.randn(len(lengths), 5)
    steps, last_memories = [], []
    for trajectory, memory in zip(seen.split(lengths), memories.split(1), strict=True):
        for observation in trajectory.split(1):
            steps.append(network.own(observation, memory))
            memory = steps[-1]["memory"]
        last_memories.append(memory)
    slow = {name: torch.cat([each[name] for each in steps]) for name in ("logits", "values", "mood")}
    slow["values"] = slow["values"][:, 0]

    heads, after = network.unroll(Seen(seen), memories, torch.tensor(lengths))
    torch.testing.assert_close((heads, after), (slow, torch.cat(last_memories)))
    slopes = {name: torch.randn_like(head) for name, head in slow.items()}
    totals = (sum((each[name] * slope).sum() for name, slope in slopes.items()) for each in (heads, slow))
    torch.testing.assert_close(*(torch.autograd.grad(total, list(network.parameters())) for total in totals))


def test_a_tuple_is_read_as_logits_values_and_memory():
    networks = network_of("Recurrent"), network_of("Recurrent(named=false)")
    seen, memories = torch.rand(3, *GAME.spec.observation_shape), torch.randn(3, 5)
    (heads, after), found = (each.step(Seen(seen), memories) for each in networks)
    del heads["mood"]
    torch.testing.assert_close(found, (heads, after))


@pytest.mark.parametrize("threads", [1, 3])
def test_the_learner_replays_what_an_actor_with_a_memory_did(threads):
    network = settings_of("Recurrent", **RECURRENT)
    algorithm = algorithm_for(GAME.spec, network, learning_rate=0.0, threads=threads)
    learner, policy = algorithm.make_learner(0), algorithm.make_policy(network)
    sharp = {name: 3 * array for name, array in learner.weights().items()}
    learner.reset(sharp)
    policy.load(0, sharp)
    experience = played(policy, count=2)
    metrics = learner.update(experience, FULL_RATE)
    assert (metrics["policy/ratio"], metrics["policy/truncated_ratio"]) == pytest.approx((1, 1), abs=1e-4)
    forgetful = with_arrays(experience, memories=np.zeros_like(experience.per_trajectory["memories"]))
    assert learner.update(forgetful, FULL_RATE)["policy/truncated_ratio"] < 0.99


def test_an_optional_memory_with_no_size_is_never_passed():
    assert network_of("OptionalMemory").memory == 0


@pytest.mark.parametrize(
    ("factory", "cause"),
    [
        ("not_a_module", "int, and not a torch.nn.Module"),
        ("Returning(logits=25)", "should return logits (3, 26) and values (3,), not {'logits': (3, 25)"),
        ("Returning(values=2)", "'values': (3, 2)"),
        ("Returning(ownership=24)", "head 'ownership' should be floats of shape (3, 25)"),
        ("Returning(mood=2, dtype=int64)", "head 'mood' should be floats of shape (3, 2)"),
        ("Returning(versions=1)", "a head called 'versions', a name that league uses"),
        ("Returning(memory=4)", "needs a parameter called `memory`"),
        ("Unnamed(mood=2)", "Return a dict, to name each head"),
        ("WithMemory(memory=4)", "set its `memory_size`, from 1 to 4,096"),
        ("WithMemory(size=0, memory=0)", "set its `memory_size`"),
        ("WithMemory(size=4097, memory=4097)", "set its `memory_size`"),
        ("WithMemory(size=4)", "and memory (3, 4), not"),
        ("WithMemory(size=4, memory=3)", "'memory': (3, 3)"),
    ],
)
def test_a_network_that_breaks_the_protocol_is_refused_with_what_to_change(factory, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        network_of(factory)


def test_a_built_in_core_and_a_network_of_ones_own_do_not_mix():
    with pytest.raises(ValueError, match="Give its forward a `memory` parameter"):
        settings_of("Headed", core="gru")
    with pytest.raises(InputError, match="give --network too"):
        make_network(GAME.spec, NetworkSettings(width=8, blocks=1, **RECURRENT))
