import dataclasses
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from league.config.loading import validated
from league.core.experience import Experience
from league.core.policy import Decision
from league.core.rollout import Rollout
from league.games.actions import are_legal
from league.games.registry import make_game
from league.policies.rematches import Rematches
from league.policies.strangers import STRANGER, Strangers
from league.runtime.messages import Matchups
from league.runtime.roles.actor import Actor
from tests.fakes import AtRandom, algorithm_for

WARBAND, MINE = f"{Path(__file__).parents[2]}/scripts/warband.py:Warband", 3


class Miner:
    """A player of Warband with one hole: it digs for six turns, whatever comes, and then recruits."""

    memory = 0

    def submit(self, request):
        return Decision(np.where(request.observations[:, 14] < 6, MINE, 0), request.memories)


def rounds(game, policy, size=64, opening=10, moves=100):
    """Yield the moves, the returns and the strangers' seats of one batch of games after another."""
    strangers = Strangers(game.spec, size, policy, opening, np.random.default_rng(0))
    rollout, everyone = Rollout(game.spec, game.batch(size), size, strangers), np.arange(size)
    holds = everyone[:, None] % 2 == np.arange(len(game.spec.seats))
    while True:
        rollout.begin(everyone, everyone, "main")
        strangers.begin(everyone, holds)
        going, played = everyone, []
        while len(going) and len(played) < moves:
            rollout.ask(going)
            played.append(move := rollout.step())
            strangers.count(move.games, move.seats)
            going = going[~move.is_over]
        strangers.end(everyone, rollout.returns)
        yield played, rollout.returns.copy(), holds


@pytest.mark.parametrize("name", ["go5", "gym:Pendulum-v1", "pettingzoo:simple_spread(continuous_actions=True)"])
def test_strangers_play_legal_actions_of_any_kind(name):
    game = make_game(name)
    for move in next(rounds(game, AtRandom(game.spec), size=8, moves=12))[0]:
        assert are_legal(game.spec, move.request.masks, move.decision.actions).all()


def test_a_stranger_plays_only_its_own_opening():
    played, _, holds = next(rounds(make_game(WARBAND), Miner(), opening=4))
    overridden = Counter()
    for move in played:
        differs = move.decision.actions != Miner().submit(move.request).actions
        assert holds[move.games[differs], move.seats[differs]].all()
        overridden.update(move.request.observations[differs, 14].tolist())
    assert [turn for turn, _ in overridden.most_common()] == [0, 1, 2, 3]


def test_strangers_that_find_a_hole_multiply():
    batches = rounds(make_game(WARBAND), Miner(), size=256)
    rushes = [sum(move.is_over.sum() for move in next(batches)[0][:20]) / 256 for _ in range(25)]
    assert np.mean(rushes[-5:]) > 2 * rushes[0] > 0


def meetings(rematches, wins, games):
    met = Counter()
    for _ in range(games):
        met[stranger := rematches.draw()] += 1
        if wins(stranger):
            rematches.note_loss_to(stranger)
    return met


@pytest.mark.parametrize(("usual_losses", "multiplies"), [(0.5, True), (1.0, False)])
def test_a_win_is_news_only_if_self_play_does_not_lose_from_that_seat_as_well(usual_losses, multiplies):
    rematches = Rematches(np.random.default_rng(0))
    rematches.note_self_play(np.arange(5000) < 5000 * usual_losses)
    for _ in range(3):
        rematches.note_loss_to(7)
    assert (meetings(rematches, lambda stranger: stranger == 7, 1000)[7] > 100) == multiplies


def test_a_stranger_that_was_once_a_threat_is_never_forgotten():
    rematches, restored = (Rematches(np.random.default_rng(0)) for _ in range(2))
    for _ in range(10):
        rematches.note_loss_to(7)
    meetings(rematches, lambda stranger: False, 1000)
    restored.restore(rematches.state())
    assert meetings(restored, lambda stranger: False, 2000)[7] == pytest.approx(300, rel=0.2)


class Counting:
    """Always mines, and its memory counts a seat's decisions."""

    memory = 1

    def submit(self, request):
        extras = {name: np.zeros(len(request)) for name in request.extras}
        return Decision(np.full(len(request), MINE), request.memories + 1, extras)


def test_both_seats_are_trained_after_the_opening_and_no_move_of_a_strangers_is():
    game, settings = make_game(WARBAND), validated({"game": WARBAND, "league.stranger_opening": 3})
    spec = dataclasses.replace(algorithm_for(game.spec).experience_spec(), memory=1)
    actor, going, parts = Actor(game, spec, settings, Counting(), 30, np.random.default_rng(0)), np.arange(30), []
    actor.add(Matchups(series=1, games=30, members=[["main", STRANGER]], trained="main"))
    actor.begin(going)
    while len(going):
        actor.ask(going)
        output = actor.step()
        going, parts = output.going, parts + output.experience
    trained = Experience.joined(parts)
    first = trained.per_observation["observations"][trained.observed.cumsum() - trained.observed]
    turns, seats = first[:, 14], first[:, 15]
    assert (trained.per_decision["actions"] == MINE).all()
    assert (Counter(seats), set(turns[seats == 0]), set(turns[seats == 1])) == ({0: 30, 1: 30}, {0}, {1, 2, 3})
    np.testing.assert_equal(trained.per_trajectory["memories"][:, 0], turns)
