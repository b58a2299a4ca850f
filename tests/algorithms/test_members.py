import numpy as np

from league.algorithms.common.members import Members
from league.core.experience import Experience
from league.games.registry import make_game
from tests.fakes import FULL_RATE, Uniform, algorithm_for, record_game

GAME = make_game("tic_tac_toe")


def pair(seed=0):
    main, second = (algorithm_for(GAME.spec, batch_size=20, magnet=magnet) for magnet in (0.0, 1.0))
    return Members({"main": main, "main2": second}, seed)


def games(member, count, version=0):
    played = record_game(GAME.spec, GAME.batch(1), Uniform(member), unroll_length=3, count=count, member=member)
    for each in played:
        each.per_decision["versions"][:] = version
    return played


def test_a_trajectory_trains_only_the_member_that_played_it():
    mixed, apart = pair(), pair()
    mixed.add(Experience.joined([*games(0, 1), *games(1, 4), *games(0, 1)]))
    apart.add(Experience.joined(games(1, 4)))
    assert mixed.ready() == "main2"
    assert mixed["main2"].update(FULL_RATE) == apart["main2"].update(FULL_RATE)
    np.testing.assert_equal(mixed.state(), apart.state())
    assert (mixed["main"].learner.step, mixed.ready()) == (0, None)


def test_a_reset_leaves_nothing_of_the_earlier_incarnation():
    used, fresh = pair(), pair(seed=1)
    used.add(Experience.joined(games(1, 8)))
    used["main2"].update(FULL_RATE)
    used["main2"].reset(fresh["main2"].learner.weights())
    np.testing.assert_equal(used["main2"].learner.state(), fresh["main2"].learner.state())
    assert (used.ready(), used["main2"].version) == (None, 2)

    straddling = games(1, 8, version=2)
    for each in straddling:
        each.per_decision["versions"][0] = 1
    used.add(Experience.joined(straddling))
    assert used.ready() is None
    used.add(Experience.joined(games(1, 8, version=2)))
    assert used.ready() == "main2"


def test_every_member_is_restored():
    original, restored = pair(), pair(seed=1)
    original.add(Experience.joined(games(1, 4)))
    original["main2"].update(FULL_RATE)
    restored.restore(original.state())
    np.testing.assert_equal(restored.state(), original.state())


def test_a_saved_window_gives_the_updates_that_it_would_have():
    def make():
        return Members({"main": algorithm_for(GAME.spec, batch_size=10, reuse=2, min_fill=50)}, seed=0)

    original, restored = make(), make()
    original.add(few := Experience.joined(games(0, 5)))
    assert (20 < len(few) < 50, original.ready()) == (True, None)
    original.add(Experience.joined(games(0, 12)))
    original["main"].update(FULL_RATE)
    restored.restore(original.state(with_replay=True))
    updates = [[each["main"].update(FULL_RATE) for _ in iter(each.ready, None)] for each in (original, restored)]
    assert updates[0] == updates[1]
    assert sum(rows for rows, _ in updates[0]) > 2 * len(few)
    np.testing.assert_equal(original.state(), restored.state())
    assert not any("replay" in key for key in original.state())
