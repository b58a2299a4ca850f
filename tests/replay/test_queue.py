import numpy as np
import pytest

from league.core.experience import Experience
from league.games.registry import make_game
from league.replay.queue import Queue
from tests.fakes import Uniform, algorithm_for, record_game


@pytest.mark.parametrize("reuse", [1, 3])
def test_each_trajectory_is_used_as_often_as_set_and_the_window_is_bounded(reuse):
    game = make_game("tic_tac_toe")
    singles = record_game(game.spec, game.batch(1), Uniform(0), unroll_length=3, count=100)
    for number, each in enumerate(singles):
        each.per_decision["versions"][:] = each.per_observation["observations"][:] = number
    replay, uses = Queue(algorithm_for(game.spec, unroll_length=3).experience_spec(), batch_size=20, reuse=reuse), []
    for first in range(0, len(singles), 5):
        replay.add(Experience.joined(singles[first : first + 5]))
        assert replay.rows < 20 * reuse + 15
        while replay.ready:
            batch = replay.sample()
            assert 20 <= len(batch) < 23
            numbers = batch.per_decision["versions"][batch.lengths.cumsum() - 1].tolist()
            assert len(set(numbers)) == len(numbers)
            np.testing.assert_equal(batch.packed(), Experience.joined([singles[number] for number in numbers]).packed())
            uses += numbers
    assert {uses.count(number) for number in range(150)} == {reuse}
