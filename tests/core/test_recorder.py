import copy
import dataclasses

import numpy as np
import pytest

from league.core.experience import EarlyStop, Experience
from league.core.policy import Decision
from league.core.recorder import NOBODY, Recorder
from league.core.rollout import Rollout
from league.games.registry import make_game
from tests.fakes import ONLY, Remembering, ScriptedBatch, Uniform, algorithm_for, record_game


def test_a_seat_gets_all_the_reward_up_to_its_next_decision():
    game = ScriptedBatch([0, 0, 1, 0], [(1, -1), (2, -2), (4, -4), (8, -8)])
    a, b = record_game(game.spec, game, Uniform(0))
    assert (a.per_decision["rewards"].tolist(), b.per_decision["rewards"].tolist()) == ([1, 6, 8], [-12])
    assert (a.per_observation["observations"][:, 0].tolist(), b.per_observation["observations"][:, 0].tolist()) == (
        [0, 1, 3],
        [2],
    )


def test_a_frozen_seat_leaves_no_trajectory():
    game = ScriptedBatch([0, 1, 0], [(0, 0), (0, 0), (1, -1)])
    (only,) = record_game(game.spec, game, Uniform(0), learns=[False, True])
    assert (only.per_decision["rewards"].tolist(), only.per_observation["observations"].tolist()) == ([-1], [[1, 1]])


def test_the_colours_get_opposite_rewards_and_ownership():
    game = make_game("go5")
    black, white = record_game(game.spec, game.batch(1), Uniform(0))
    assert (
        black.per_decision["rewards"][-1]
        == -white.per_decision["rewards"][-1]
        == np.sign(black.per_trajectory["ownership"].sum() - 7.5)
    )
    np.testing.assert_array_equal(black.per_trajectory["ownership"], -white.per_trajectory["ownership"])


def test_a_settled_game_is_recorded_no_further_unless_it_is_one_of_the_whole_ones():
    class Sure:
        memory = 0

        def submit(self, request):
            settled = request.observations[:, :2].sum((1, 2, 3)) / 10  # a tenth for each stone
            return Decision(anywhere.submit(request).actions, request.memories, {"settled": settled})

    game, anywhere = make_game("go5"), Uniform(0)
    *whole, white, black = record_game(game.spec, game.batch(1), Sure(), count=2, settled=0.45, whole_every=2)
    assert [each.terminated.tolist() for each in (*whole, white, black)] == [[True], [True], [False], [False]]
    stones = [each.per_observation["observations"][:, :2].sum((1, 2, 3)).tolist() for each in (black, white)]
    assert (stones, len(black), len(white)) == ([[0, 2, 4, 6], [1, 3, 5]], 3, 2)


@pytest.mark.parametrize("moves", [0, 1, 6, 7, 13])
def test_a_restored_recorder_completes_the_same_trajectories(moves):
    """Unrolls of 3 are empty, begun, full or cut at these moves. By the last, a seat has stopped early."""

    class Tiring(Remembering):
        def submit(self, request):
            decision = super().submit(request)
            return dataclasses.replace(decision, extras=decision.extras | {"turns": decision.memories[:, 0]})

    game, games = make_game("go5"), np.arange(3)
    spec = algorithm_for(game.spec, unroll_length=3).experience_spec()
    spec = dataclasses.replace(spec, memory=1, early_stop=EarlyStop("turns", above=6, whole_every=2))
    rollout = Rollout(game.spec, batch := game.batch(3), 3, Tiring())
    original, restored = Recorder(spec, batch, 3), Recorder(spec, batch, 3)
    rollout.begin(games, games, "main")
    original.begin(games, games, np.array([[0, 0], [1, 1], [NOBODY, 2]]))
    for _ in range(moves):
        rollout.ask(games)
        original.record(rollout.step())

    restored.restore(copy.deepcopy(original.state()))
    expected, found = [], []
    while len(games):
        rollout.ask(games)
        move = rollout.step()
        expected += original.record(move)
        found += restored.record(move)
        games = games[~move.is_over]
    np.testing.assert_equal([each.packed() for each in found], [each.packed() for each in expected])
    whole = Experience.joined(found)
    assert whole.per_trajectory["members"][whole.terminated].tolist() == [0, 0, 2]  # Member 1 stopped early.


def test_a_recorders_state_holds_only_the_decisions_of_unfinished_trajectories():
    batch = ScriptedBatch([0, 0, 1, 0, 1], [(1, -1), (2, -2), (4, -4), (8, -8), (0, 0)])
    spec = algorithm_for(batch.spec, unroll_length=2).experience_spec()
    rollout, recorder = Rollout(batch.spec, batch, 1, Uniform(0)), Recorder(spec, batch, 1)
    rollout.begin(ONLY, ONLY, "main")
    recorder.begin(ONLY, ONLY, np.array([[0, 0]]))
    for _ in range(4):
        rollout.ask(ONLY)
        recorder.record(rollout.step())
    state = recorder.state()
    assert (state["observations"].tolist(), state["rewards"].tolist()) == ([[3, 0], [2, 1]], [8, -12])
