import dataclasses

import numpy as np
import pytest
import torch
from torch import nn

from league import InputError
from league.algorithms.ddpg import DDPG, TD3
from league.config.settings import NetworkSettings
from league.core.experience import Experience
from league.core.policy import Positions, Request
from league.core.progress import SchedulePoint
from league.games.protocol import GameSpec
from league.networks.base import Seen
from league.policies.acting import acting_policy
from tests.fakes import FULL_RATE, algorithm_for

SPEC = GameSpec(seats=("a",), observation_shape=(3,), continuous=2)
WIDTH, HEADS = 6, 3


def algorithm(kind=TD3, heads=HEADS, **settings):
    network = NetworkSettings(width=WIDTH, blocks=1, heads=heads, twins=kind is TD3)
    return algorithm_for(SPEC, network, kind, **{"gradient_steps": 1, "unroll_length": 3, "discount": 0.9} | settings)


def sample():
    random, lengths, terminated = np.random.default_rng(0), np.array([3, 1, 2, 3]), np.array([0, 1, 0, 1], bool)
    decisions = {"actions": random.uniform(-1, 1, (9, 2)), "rewards": random.normal(size=9)}
    return Experience(
        {"lengths": lengths, "terminated": terminated},
        {"observations": random.normal(size=(11, 3)).astype(np.float32)},
        {name: each.astype(np.float32) for name, each in decisions.items()},
    )


def plain(row, inputs, outputs):
    """One row of weights as torch's own layers."""
    layers = [nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, outputs)]
    row = torch.tensor(row)
    for layer in layers[::2]:
        weight, bias, row = row.split(
            [layer.weight.numel(), len(layer.bias), len(row) - layer.weight.numel() - len(layer.bias)]
        )
        layer.weight.data, layer.bias.data = weight.view(layer.in_features, -1).T.clone(), bias.clone()
    return nn.Sequential(*layers)


def flat(network):
    return torch.cat([each.detach().t().flatten() for each in network.parameters()]).numpy()


@pytest.mark.parametrize("kind", [DDPG, TD3])
def test_each_head_takes_the_steps_that_it_would_take_alone_under_torchs_adam(kind):
    delay, rate, tau = 1 + (kind is TD3), 0.01, 0.3
    settings = {"learning_rate": rate, "actor_delay": delay, "target_rate": tau, "return_scale": 2.0}
    learner, experience = algorithm(kind, **settings).make_learner(0), sample()
    learner.network.observe = lambda seen: None
    first = learner.weights()
    updates = [learner.update(experience, FULL_RATE) for _ in range(4)]

    rows, errors = [], []
    for one in (experience.taken(np.array([each])) for each in range(4)):
        seen, (actions, rewards) = torch.tensor(one.per_observation["observations"]).asinh(), one.per_decision.values()
        for at in range(len(one)):
            earned = sum(0.9**later * reward / 2 for later, reward in enumerate(rewards[at:]))
            rows.append(
                (
                    seen[at],
                    torch.tensor(actions[at]),
                    earned,
                    0.9 ** (len(one) - at) * (not one.terminated[0]),
                    seen[-1],
                )
            )
    for head in range(HEADS):
        actor, slow_actor = (plain(first["actors.weights"][head], 3, 2) for _ in range(2))
        critics, slow_critics = (
            nn.ModuleList(plain(each, 5, 1) for each in first["critics.weights"][head::HEADS]) for _ in range(2)
        )
        actor_steps = torch.optim.Adam(actor.parameters(), rate * 0.5 * (1 - 0.05 * head), eps=1e-9)
        critic_steps = torch.optim.Adam(critics.parameters(), rate * (1 + 0.1 * head), eps=1e-9)
        for step in range(1, 5):
            wrong = []
            for seen, action, earned, discount, last in rows:
                later = min(each(torch.cat([last, slow_actor(last).tanh()])).item() for each in slow_critics)
                wrong.append(
                    torch.cat([each(torch.cat([seen, action])) - earned - discount * later for each in critics])
                )
            errors += [torch.stack(wrong).detach().abs().mean(1)] * (step == 1)
            critic_steps.zero_grad()
            (torch.stack(wrong).square().mean() / HEADS).backward()
            critic_steps.step()
            if step % delay == 0:
                actor_steps.zero_grad()
                (-sum(critics[0](torch.cat([seen, actor(seen).tanh()])) for seen, *_ in rows) / 9 / HEADS).backward()
                actor_steps.step()
                for slow, live in zip(
                    [*slow_actor.parameters(), *slow_critics.parameters()],
                    [*actor.parameters(), *critics.parameters()],
                    strict=True,
                ):
                    slow.data.lerp_(live.data, tau)
        np.testing.assert_allclose(learner.weights()["actors.weights"][head], flat(actor), atol=1e-4)
        np.testing.assert_allclose(learner.weights()["critics.weights"][head::HEADS].ravel(), flat(critics), atol=1e-4)
        np.testing.assert_allclose(learner.playing_weights()["actors.weights"][head], flat(slow_actor), atol=1e-4)
    np.testing.assert_allclose(updates[0].errors, torch.stack(errors).mean(0), rtol=1e-4)


def test_smoothing_changes_the_targets_and_a_restored_learner_goes_on_alike():
    one, other, smooth = (algorithm(target_noise=noise).make_learner(0) for noise in (0.5, 0.5, 0.0))
    assert not np.array_equal(one.update(sample(), FULL_RATE).errors, smooth.update(sample(), FULL_RATE).errors)
    other.restore(one.state())
    for each in (one, other):
        each.update(sample(), FULL_RATE)
    np.testing.assert_equal(one.state(), other.state())


def test_the_network_plays_the_proposal_that_its_critics_rate_highest():
    network, seen = algorithm().make_learner(0).network, torch.randn(20, 3, generator=torch.Generator().manual_seed(0))
    weights, heads = network.weights(), network(Seen(seen))
    proposals = torch.stack([plain(each, 3, 2)(seen.asinh()).tanh() for each in weights["actors.weights"]], 1)
    pairs = torch.cat([seen.asinh()[:, None].expand(-1, HEADS, -1), proposals], 2)
    ratings = sum(plain(each, 5, 1)(pairs)[:, :, 0] for each in weights["critics.weights"][:HEADS]) / HEADS
    torch.testing.assert_close(heads["logits"][:, :2], proposals[range(20), ratings.argmax(1)])
    torch.testing.assert_close(heads["values"], ratings.amax(1))


def test_play_is_random_at_first_and_then_each_game_has_one_head_and_each_place_its_noise():
    made, games = algorithm(noise=0.2, final_noise=0.0), np.arange(3000)
    learner, slot, seeds = made.make_learner(0), made.make_policy(made.network), games // 3
    acting = acting_policy(made.experience_spec(), None, slot, ["main"], np.random.default_rng(0))
    arrays = np.ones((3000, 3), np.float32), np.zeros((3000, 0), bool), np.zeros((3000, 0), np.float32)
    request = Request(*arrays, members=["main"] * 3000, positions=Positions(None, games, 0 * games, [], SPEC, seeds))

    slot.load(0, learner.weights())
    assert acting.submit(request).result().actions.std() == pytest.approx(3**-0.5, rel=0.03)
    learner.update(sample(), SchedulePoint(budget_used=0.5, schedule_step=100))
    slot.load(1, learner.weights())
    decision = acting.submit(request).result()
    noise = decision.actions - decision.extras["proposals"][games, seeds % HEADS]
    assert sorted(noise[place::3].std() for place in range(3)) == pytest.approx([0, 0.1, 0.2], rel=0.05)
    frozen = acting.submit(dataclasses.replace(request, members=["main-1"] * 3000)).result()
    np.testing.assert_array_equal(frozen.actions, slot.submit(request).actions)


def test_one_head_can_seed_them_all():
    weights, lone = (algorithm(heads=heads).make_learner(1).weights() for heads in (HEADS, 1))
    for given, head, settings in ((weights, 2, {"from_head": 2}), (lone, 0, {})):
        (learner := algorithm(**settings).make_learner(0)).reset(given)
        twins = given["critics.weights"][head :: len(given["actors.weights"])]
        np.testing.assert_array_equal(learner.playing_weights()["actors.weights"], given["actors.weights"][[head] * 3])
        np.testing.assert_array_equal(learner.weights()["critics.weights"], twins.repeat(3, 0))
    with pytest.raises(InputError, match="heads 0 to 0"):
        algorithm(from_head=2).make_learner(0).reset(lone)
