"""From games to targets, against the IMPALA paper's sum written the slow way."""

import itertools
import math

import numpy as np
import pytest
import torch

from league.algorithms.common.batch import Batch, Outputs
from league.algorithms.vtrace import VTrace
from league.config.settings import NetworkSettings
from league.core.experience import Experience
from league.games.registry import make_game
from tests.fakes import ScriptedBatch, Uniform, record_game


def paper(values, rewards, ratios, discount, lambda_, rho_clip, c_clip):
    """One unroll of n decisions, with n + 1 values. Returns v_s, and r_s + γ (λ v_s+1 + (1 − λ) V_s+1) − V_s."""
    n = len(rewards)
    deltas = [min(rho_clip, ratios[t]) * (rewards[t] + discount * values[t + 1] - values[t]) for t in range(n)]
    c = [lambda_ * min(c_clip, ratio) for ratio in ratios]
    v = [
        values[s] + sum(discount ** (t - s) * math.prod(c[s:t]) * deltas[t] for t in range(s, n)) for s in range(n + 1)
    ]
    return v[:n], [
        rewards[s] + discount * (lambda_ * v[s + 1] + (1 - lambda_) * values[s + 1]) - values[s] for s in range(n)
    ]


def targets(spec, heads, batch, ratios, settings):
    """Return each head's targets and the advantages, as V-trace's own loss computes them at these ratios."""
    algorithm, found = VTrace(spec, settings, NetworkSettings()), {}
    algorithm.normalised = lambda advantages: found.setdefault("advantages", advantages)
    heads = {name: head.clone().requires_grad_() for name, head in heads.items()}
    logits = torch.zeros(len(heads["values"]), spec.actions, requires_grad=True)
    outputs = Outputs(heads | {"logits": logits}, batch, spec)
    log_probs = outputs.policy.log_prob(batch["actions"])
    loss = algorithm.loss(batch.having(behaviour_log_probs=log_probs - ratios.log()), outputs)
    for each in algorithm.predictions(batch, outputs):  # The slope of a squared error shows its target.
        slopes = torch.autograd.grad(loss.terms[each.key], heads[each.head])[0][batch.rows]
        found[each.head] = outputs[each.head].detach() - slopes * slopes.numel() / (2 * each.weight)
    return found


SETTINGS = [
    VTrace.Settings(),
    VTrace.Settings(discount=0.9, value_lambda=1.0, advantage_lambda=1.0),
    VTrace.Settings(discount=0.7, value_lambda=0.6, advantage_lambda=0.0, rho_clip=1.5, c_clip=0.8),
]


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("unroll_length", [1, 2, 3, 64])
@pytest.mark.parametrize("truncated", [False, True])
@pytest.mark.parametrize("order", ["AABA", "ABABAB", "BAAABBABAAB", "A", "AB" * 40])
def test_targets_and_advantages_match_the_paper(order, truncated, unroll_length, settings):
    random, seats = np.random.default_rng(0), ["AB".index(each) for each in order]
    rewards = random.normal(size=(len(order), 2))  # by move, and by the seat that is paid
    values = random.normal(size=(len(order) + 1, 2))  # by move, and by the seat that observes
    ratios = random.lognormal(sigma=0.5, size=len(order))

    expected = {}
    for seat in range(2):
        turns = [move for move, mover in enumerate(seats) if mover == seat] + [len(order)]
        worth = [values[move, seat] for move in turns[:-1]] + [values[-1, seat] * truncated]
        earned = [rewards[move:until, seat].sum() for move, until in itertools.pairwise(turns)]
        for first in range(0, len(earned), unroll_length):
            moves = turns[:-1][first : first + unroll_length]
            unroll = worth[first:], earned[first : first + unroll_length], ratios[moves], settings.discount
            clips = settings.rho_clip, settings.c_clip
            v, advantages = (
                paper(*unroll, settings.value_lambda, *clips)[0],
                paper(*unroll, settings.advantage_lambda, *clips)[1],
            )
            expected |= dict(zip(moves, zip(v, advantages, strict=True), strict=True))

    game = ScriptedBatch(seats, rewards, truncated)
    batch = Batch(Experience.joined(record_game(game.spec, game, Uniform(0), unroll_length)))
    move, seat = batch.experience.per_observation["observations"].astype(int).T
    heads, moves = {"values": torch.tensor(values[move, seat]).float()}, move[batch.rows.numpy()]
    found = targets(game.spec, heads, batch, torch.tensor(ratios[moves]).float(), settings)
    assert sorted(moves) == list(range(len(order)))
    np.testing.assert_allclose(found["values"], [expected[each][0] for each in moves], atol=2e-5)
    np.testing.assert_allclose(found["advantages"], [expected[each][1] for each in moves], atol=2e-5)


@pytest.mark.parametrize("unroll_length", [5, 128])
def test_ownership_and_the_margin_are_traced_like_rewards(unroll_length):
    game, settings, generator = make_game("go5"), VTrace.Settings(), torch.Generator().manual_seed(0)
    trajectories = record_game(game.spec, game.batch(1), Uniform(0), unroll_length)
    batch = Batch(Experience.joined(trajectories))
    rows = batch.experience.observed.sum()
    values, owners = (torch.randn(rows, *shape, generator=generator).tanh() for shape in ([], [25]))
    ratios = torch.randn(len(batch.rows), generator=generator).exp()
    found = targets(game.spec, {"values": values, "ownership": owners}, batch, ratios, settings)

    row = first = 0
    for each in trajectories:
        seen, decided = slice(row, row + each.observed[0]), slice(first, first + len(each))
        row, first = seen.stop, decided.stop
        guesses, finals = np.vstack([owners[seen], np.zeros(25)]), np.zeros((len(each), 25))
        finals[-1] = each.per_trajectory["ownership"][0]
        worth = np.append(values[seen], 0) + guesses.sum(1) * 4 / 25
        earned, own_ratios = each.per_decision["rewards"] + finals.sum(1) * 4 / 25, ratios[decided].tolist()
        np.testing.assert_allclose(
            found["ownership"][decided], paper(guesses, finals, own_ratios, 1, 0.92, 1, 1)[0], atol=1e-5
        )
        np.testing.assert_allclose(
            found["advantages"][decided], paper(worth, earned, own_ratios, 1, 0.5, 1, 1)[1], atol=1e-5
        )
