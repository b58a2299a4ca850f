import numpy as np
import pytest

from league.core.experience import Trajectories
from league.games.registry import make_game
from league.policies.players import Choices
from league.replay.queue import Replay
from tests.fakes import ScriptedBatch, record_game, uniformly


def test_a_seat_gets_all_the_reward_up_to_its_next_decision():
    game = ScriptedBatch([0, 0, 1, 0], [(1, -1), (2, -2), (4, -4), (8, -8)])
    a, b = record_game(game.spec, game, uniformly(0))
    assert (a.rewards.tolist(), b.rewards.tolist()) == ([1, 6, 8], [-12])
    assert (a.observations[:, 0].tolist(), b.observations[:, 0].tolist()) == ([0, 1, 3], [2])


def test_a_frozen_seat_leaves_no_trajectory():
    game = ScriptedBatch([0, 1, 0], [(0, 0), (0, 0), (1, -1)])
    (only,) = record_game(game.spec, game, uniformly(0), learns=[False, True])
    assert (only.rewards.tolist(), only.observations.tolist()) == ([-1], [[1, 1]])


def test_the_colours_get_opposite_rewards_and_ownership():
    game = make_game("go5")
    black, white = record_game(game.spec, game.batch(1), uniformly(0))
    assert black.rewards[-1] == -white.rewards[-1] == np.sign(black.ownership.sum() - 7.5)
    np.testing.assert_array_equal(black.ownership, -white.ownership)


@pytest.mark.parametrize("reuse", [1, 3])
def test_each_trajectory_is_used_as_often_as_set_and_the_window_is_bounded(reuse):
    game = make_game("tic_tac_toe")
    singles = record_game(game.spec, game.batch(1), uniformly(0), unroll_length=3, count=100)
    for number, each in enumerate(singles):
        each.versions[:], each.observations[:] = number, number
    replay, uses = Replay(batch_size=20, reuse=reuse), []
    for first in range(0, len(singles), 5):
        replay.add(Trajectories.joined(singles[first : first + 5]))
        assert replay.rows < 20 * reuse + 15
        while replay.ready:
            batch = replay.take_batch()
            assert 20 <= len(batch) < 23
            numbers = batch.versions[batch.lengths.cumsum() - 1].tolist()
            assert len(set(numbers)) == len(numbers)
            np.testing.assert_equal(vars(batch), vars(Trajectories.joined([singles[number] for number in numbers])))
            uses += numbers
    assert {uses.count(number) for number in range(150)} == {reuse}


def test_a_settled_game_is_recorded_no_further_unless_it_is_one_of_the_whole_ones():
    class Sure:
        def choose(self, observations, masks, memories, temperature, seed):
            settled = observations[:, :2].sum((1, 2, 3)) / 10  # a tenth for each stone
            return Choices(anywhere(observations, masks)[0], np.zeros(1), memories, memories, settled)

    game, anywhere = make_game("go5"), uniformly(0)
    *whole, white, black = record_game(game.spec, game.batch(1), Sure(), count=2, settled=0.45, whole_every=2)
    assert [each.terminated.tolist() for each in (*whole, white, black)] == [[True], [True], [False], [False]]
    stones = [each.observations[:, :2].sum((1, 2, 3)).tolist() for each in (black, white)]
    assert (stones, len(black), len(white)) == ([[0, 2, 4, 6], [1, 3, 5]], 3, 2)
