import copy
import dataclasses

import numpy as np
import pytest

from league.core.policy import RESIGN, Decision
from league.core.rollout import Rollout
from league.games.protocol import GameSpec
from league.games.registry import make_game
from tests.fakes import ONLY, Remembering, ScriptedBatch

ALL = np.arange(4)


class Deferred:
    """Answers only when it is waited for, as a remote policy does. It logs each call, with the members asked about."""

    memory = Remembering.memory

    def __init__(self):
        self.calls = []

    def submit(self, request):
        self.calls.append(("submit", request.members))
        return DeferredAnswer(self, request)


@dataclasses.dataclass
class DeferredAnswer:
    policy: Deferred
    request: object

    def result(self):
        self.policy.calls.append(("result", self.request.members))
        return Remembering().submit(self.request)


class Resigning(Remembering):
    """The member called `quitter` resigns at its first turn."""

    def submit(self, request):
        decision = super().submit(request)
        actions = np.where(np.array(request.members) == "quitter", RESIGN, decision.actions)
        return Decision(actions, decision.memories, decision.extras)


def begun(name, policy=None, matchups="main"):
    game = make_game(name)
    rollout = Rollout(game.spec, game.batch(len(ALL)), len(ALL), policy or Remembering(), keeps_histories=True)
    rollout.begin(ALL, ALL + 10, matchups)
    return rollout


def advance(rollout, games):
    rollout.ask(games)
    return rollout.step()


def play_out(rollout, games):
    while len(games):
        move = advance(rollout, games)
        games = move.games[~move.is_over]
    return rollout.histories, rollout.returns.tolist(), rollout.lengths.tolist()


def test_a_second_group_is_asked_about_before_the_first_is_waited_for():
    rollout = begun("tic_tac_toe", policy := Deferred(), [["a", "x"], ["b", "x"], ["c", "x"], ["d", "x"]])
    rollout.ask(ALL[:2])
    rollout.ask(ALL[2:])
    assert policy.calls == [("submit", ["a", "b"]), ("submit", ["c", "d"])]
    assert (rollout.step().games.tolist(), rollout.lengths.tolist()) == ([0, 1], [1, 1, 0, 0])
    rollout.ask(ALL[:2])
    assert (rollout.step().games.tolist(), rollout.lengths.tolist()) == ([2, 3], [1, 1, 1, 1])
    assert policy.calls[2:] == [("result", ["a", "b"]), ("submit", ["x", "x"]), ("result", ["c", "d"])]


def test_two_groups_in_flight_play_the_same_games_as_one_group():
    rollout, in_flight = begun("leduc_poker", Deferred()), 2
    rollout.ask(ALL[::2])
    rollout.ask(ALL[1::2])
    while in_flight:
        move = rollout.step()
        if move.is_over.all():
            in_flight -= 1
        else:
            rollout.ask(move.games[~move.is_over])
    together = play_out(begun("leduc_poker"), ALL)
    assert (rollout.histories, rollout.returns.tolist(), rollout.lengths.tolist()) == together
    assert len(set(map(tuple, rollout.histories))) > 1


def test_each_seat_carries_its_own_memory_and_a_new_game_starts_with_none():
    batch = ScriptedBatch([0, 0, 1, 0], [(1, -1), (2, -2), (4, -4), (8, -8)])
    rollout = Rollout(batch.spec, batch, 1, Remembering())
    for seed in range(2):
        rollout.begin(ONLY, np.array([seed]), "main")
        assert [advance(rollout, ONLY).request.memories[0, 0] for _ in range(4)] == [0, 1, 0, 2]
        assert (rollout.returns.tolist(), rollout.lengths.tolist()) == ([[15, -15]], [4])


def test_a_resignation_loses_that_game_and_the_other_games_go_on():
    matchups = [["main", "main"], ["quitter", "main"], ["main", "quitter"], ["main", "main"]]
    rollout = begun("tic_tac_toe", Resigning(), matchups)
    first = advance(rollout, ALL)
    second = advance(rollout, first.games)
    assert [(each.resigned_games.tolist(), each.resigned_seats.tolist()) for each in (first, second)] == [
        ([1], [0]),
        ([2], [1]),
    ]
    assert (first.games.tolist(), second.games.tolist()) == ([0, 2, 3], [0, 3])
    assert second.request.positions.games.tolist() == [0, 3]
    assert second.decision.actions.tolist() == [rollout.histories[game][1] for game in (0, 3)]
    assert (rollout.returns.tolist(), rollout.lengths.tolist()) == ([[0, 0], [-1, 1], [1, -1], [0, 0]], [2, 0, 1, 2])


def test_a_seat_resigns_for_its_whole_team_and_nothing_is_played():
    batch = ScriptedBatch([1], [(0, 0, 0, 0)])
    spec = GameSpec(seats=tuple("nesw"), observation_shape=(2,), actions=3, teams=(0, 1, 0, 1))
    rollout = Rollout(spec, batch, 1, Resigning())
    rollout.begin(ONLY, ONLY, "quitter")
    move = advance(rollout, ONLY)
    assert (move.games.tolist(), move.is_over.tolist(), batch.move) == ([], [], 0)
    assert rollout.returns.tolist() == [[1, -1, 1, -1]]


def part_played(name):
    """Game 0 has made no move, and each later game one more."""
    rollout = begun(name)
    for first in ALL[1:]:
        assert not advance(rollout, ALL[first:]).is_over.any()
    return rollout, copy.deepcopy(rollout.state())


@pytest.mark.parametrize("games", [ALL, ALL[[1, 3]]], ids=["all", "some"])
@pytest.mark.parametrize("name", ["go5", "pig(winscore=10)"])
def test_replayed_games_go_on_as_the_originals_do(name, games):
    original, state = part_played(name)
    restored = begun(name)
    restored.begin(ALL, ALL + 50, "other")
    assert restored.replay(state, games, "main")
    one, other = (advance(each, games).request for each in (original, restored))
    np.testing.assert_equal(
        (other.observations, other.memories, other.members), (one.observations, one.memories, one.members)
    )
    for expected, found in zip(play_out(original, games), play_out(restored, games), strict=True):
        assert [found[game] for game in games] == [expected[game] for game in games]


def test_a_replay_fails_if_chance_falls_differently():
    _, state = part_played("backgammon")
    assert begun("backgammon").replay(state, ALL, "main")
    assert not begun("backgammon").replay(state | {"seeds": state["seeds"] + 100}, ALL, "main")


def test_a_replay_fails_at_an_action_that_is_no_longer_legal():
    _, state = part_played("tic_tac_toe")
    state["actions"][-1] = state["actions"][-2]
    assert not begun("tic_tac_toe").replay(state, ALL, "main")


@pytest.mark.parametrize(
    ("order", "repeats"), [([0, 1, 0], True), ([1, 0, 0], False), ([0, 1], False)], ids=["same", "differs", "ends"]
)
def test_a_replay_fails_if_the_game_shows_something_else_or_ends_sooner(order, repeats):
    def rollout_of(order):
        batch = ScriptedBatch(order, [(0, 0)] * len(order))
        return Rollout(batch.spec, batch, 1, Remembering(), keeps_histories=True)

    original = rollout_of([0, 1, 0])
    original.begin(ONLY, ONLY, "main")
    for _ in range(2):
        advance(original, ONLY)
    assert rollout_of(order).replay(original.state(), ONLY, "main") == repeats
