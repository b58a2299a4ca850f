import numpy as np

from league.core.policy import Decision
from league.games.registry import make_game
from tests.fakes import ScriptedBatch, Uniform, record_game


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
