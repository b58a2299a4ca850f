"""Gumbel's and MuZero's targets, against the same sums written the slow way."""

import dataclasses

import numpy as np
import pytest
import torch

from league.algorithms.common.batch import Batch, Outputs
from league.algorithms.common.replaying import actors_errors, importance_weights
from league.algorithms.common.returns import Transitions, n_step_targets
from league.algorithms.common.shards import seen_in
from league.algorithms.gumbel import Gumbel
from league.algorithms.muzero import MuZero
from league.config.settings import NetworkSettings
from league.core.experience import OPPONENTS_VERSION, Experience
from league.core.recorder import NOBODY, make_recorder
from league.core.rollout import Rollout
from league.games.registry import make_game
from league.networks.factory import make_network
from league.policies.acting import SEARCH_POLICY, SEARCH_VALUES, acting_policy
from league.replay.prioritised import ODDS
from tests.fakes import ONLY, ScriptedBatch, Seeded, Uniform, algorithm_for

MODEL = NetworkSettings(width=8, blocks=1, model=True)


def played(algorithm, batch, policy, members, games=1):
    spec, parts = algorithm.experience_spec(), []
    rollout, recorder = Rollout(spec.game, batch, 1, policy, spec.extras, True), make_recorder(spec, batch, 1)
    for seed in range(games):
        rollout.begin(ONLY, np.array([seed]), "main")
        recorder.begin(ONLY, np.array([seed]), np.array([members]))
        while True:
            rollout.ask(ONLY)
            parts += recorder.record(move := rollout.step())
            if move.is_over[0]:
                break
    return Experience.joined(parts)


def test_n_step_targets_are_muzeros_sums_and_a_trace_of_zero_stops_them():
    random, lengths, terminated, n, discount = (
        np.random.default_rng(0),
        [7, 1, 4, 2],
        [True, False, False, True],
        3,
        0.9,
    )
    values, after, rewards = random.normal(size=(3, sum(lengths)))
    last = np.isin(np.arange(sum(lengths)), np.cumsum(lengths) - 1)
    discounts = discount * ~(last & np.repeat(terminated, lengths))
    steps = Transitions(
        *(torch.tensor(each)[:, None] for each in (values, after, rewards)), *map(torch.tensor, (discounts, last))
    )
    for traces in (np.ones(sum(lengths)), random.integers(2, size=sum(lengths)).astype(float)):
        expected = []
        for start in range(sum(lengths)):
            total, weight, at = 0.0, 1.0, start
            while at < start + n and not (at > start and last[at - 1]) and traces[at]:
                total, weight, at = total + weight * rewards[at], weight * discounts[at], at + 1
            expected.append(total + weight * (after[at - 1] if at > start and last[at - 1] else values[at]))
        np.testing.assert_allclose(n_step_targets(steps, torch.tensor(traces), n)[:, 0], expected)


def test_a_models_trajectory_has_every_seats_moves_and_a_long_game_comes_in_parts():
    algorithm = algorithm_for(ScriptedBatch.spec, MODEL, MuZero, unroll_length=3)
    rewards = [[0, 1], [2, 0], [0, 0], [3, 4], [5, 6]]
    experience = played(algorithm, ScriptedBatch([0, 1, 1, 0, 1], rewards), Uniform(), [NOBODY, 0])
    assert (experience.lengths.tolist(), experience.terminated.tolist()) == ([3, 2], [False, True])
    assert experience.per_observation["seats"].tolist() == [0, 1, 1, 0, 0, 1]
    assert experience.per_observation["observations"][:, 0].tolist() == [0, 1, 2, 3, 3, 4]
    assert experience.per_decision["rewards"].tolist() == rewards
    assert (experience.per_decision["versions"] == OPPONENTS_VERSION).tolist() == [True, False, False, True, False]


def test_muzeros_loss_is_that_of_unrolling_each_decision_on_its_own():
    """Pig has three seats here, which move many times in a row, and some trajectories are cut."""
    game, steps, discount = make_game("pig(players=3,winscore=15)"), 3, 0.9
    settings = {"model_steps": steps, "target_steps": 2, "discount": discount, "value_lambda": 1.0, "gradient_steps": 1}
    algorithm = algorithm_for(game.spec, MODEL, MuZero, unroll_length=6, q_scale=1e-3, **settings)
    torch.manual_seed(0)
    network, policy = make_network(game.spec, MODEL), algorithm.make_policy(MODEL)
    network.load_weights(
        {name: 3 * each for name, each in network.weights().items()} | {"head.weight": network.weights()["head.weight"]}
    )
    policy.load(0, network.weights())
    experience = played(algorithm, game.batch(1), Seeded(policy), [0, 0, 0], games=4)
    assert 0 < experience.terminated.mean() < 1
    (batch,) = algorithm.imitation_batches(Batch(experience))
    metrics = algorithm.loss(batch, Outputs(network(seen_in(batch.experience)), batch, game.spec)).metrics

    expected = dict.fromkeys(["policy", "value", "reward", "ending", "turn", "consistency"], 0.0)
    for one in (experience.taken(np.array([each])) for each in range(len(experience.lengths))):
        real, seats, length = network.represent(seen_in(one)), one.per_observation["seats"], len(one)
        arrays = {name: torch.from_numpy(each) for name, each in one.per_decision.items()}

        def value(at, n, seat, one=one, real=real, seats=seats, arrays=arrays):
            if at == len(one):
                return 0 if one.terminated[0] else network.predict(real[at])[1][(seat - seats[at]) % 3]
            if not n:
                return arrays[SEARCH_VALUES][at, (seat - seats[at]) % 3]
            return arrays["rewards"][at, seat] + discount * value(at + 1, n - 1, seat)

        for start in range(length):
            latent = real[start]
            for at in range(start, min(start + steps, length) + 1):
                share = 1 if at == start else 1 / steps
                if at > start:
                    latent, (rewards, goes_on, turns) = network.advance(latent, arrays["actions"][at - 1])
                    paid = arrays["rewards"][at - 1].roll(-seats[at - 1])
                    expected["reward"] += share * (rewards - paid).square().mean()
                    expected["ending"] -= (
                        share * (-goes_on if at == length and one.terminated[0] else goes_on).sigmoid().log()
                    )
                if at == length:
                    continue
                logits, values = network.predict(latent)
                targets = torch.tensor([value(at, 2, (seats[at] + turn) % 3).item() for turn in range(3)])
                expected["policy"] -= share * arrays[SEARCH_POLICY][at] @ logits.log_softmax(0)
                expected["value"] += share * (values - targets).square().mean()
                if at > start:
                    expected["turn"] -= share * turns.log_softmax(0)[(seats[at] - seats[at - 1]) % 3]
                    expected["consistency"] += share * (1 - torch.cosine_similarity(latent, real[at], 0))
    found = {name: metrics[f"loss/{name}"] * len(experience) for name in expected}
    assert found == pytest.approx({name: each.item() for name, each in expected.items()}, rel=1e-3)


def test_gumbels_actors_record_the_search_in_the_values_own_units():
    """Stepping off the cliff costs 100. The network knows nothing, so only the search can tell."""
    game, network = make_game("cliff_walking(height=3,width=4,horizon=3)"), NetworkSettings(width=8, blocks=1)
    algorithm = algorithm_for(game.spec, network, Gumbel, return_scale=10.0, simulations=64, discount=1.0)
    (slot := algorithm.make_policy(network)).load(7, {name: 0 * each for name, each in slot.weights().items()})
    policy = acting_policy(algorithm.experience_spec(), game, slot, ["main"], np.random.default_rng(0))
    decisions = played(algorithm, game.batch(1), policy, [0]).per_decision
    assert (decisions["rewards"].tolist(), decisions["versions"].tolist()) == ([-1] * 3, [7] * 3)
    assert decisions[SEARCH_POLICY][0, 0] < 0.01 < 0.2 < decisions[SEARCH_POLICY][0, 1:].max()
    assert decisions[SEARCH_VALUES][-1] == pytest.approx(-0.1, abs=0.03)


def test_first_priorities_are_the_errors_of_the_actors_values_and_weights_undo_the_odds():
    algorithm = algorithm_for(ScriptedBatch.spec, MODEL, MuZero, unroll_length=2, importance_exponent=0.5)
    experience = played(algorithm, ScriptedBatch([0, 1, 1], [[0, 0], [0, 0], [-2, 2]]), Uniform(), [0, 0])
    arrays = {SEARCH_VALUES: np.array([[0.2, -0.2], [0.4, -0.4], [0.6, -0.6]]), ODDS: np.array([1.0, 4.0, 0.25])}
    experience = dataclasses.replace(experience, per_decision=experience.per_decision | arrays)
    assert actors_errors(experience, SEARCH_VALUES, 0.5, 2.0) == pytest.approx([0.4, 0.2, 0.4])
    assert importance_weights(experience, algorithm.settings, 0) == pytest.approx(np.array([1, 0.5, 2]) / 3.5 * 3)
    assert importance_weights(experience, algorithm.settings, 1) == pytest.approx(np.array([1, 0.25, 4]) / 5.25 * 3)
