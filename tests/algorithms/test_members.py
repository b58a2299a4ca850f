import numpy as np

from league.algorithms.common.members import Learners
from league.config.settings import LearnerSettings, NetworkSettings
from league.core.experience import Trajectories
from league.games.registry import make_game
from tests.fakes import record_game, uniformly

GAME = make_game("tic_tac_toe")


def pair(seed=0):
    settings = {"main": LearnerSettings(batch_size=20), "main2": LearnerSettings(batch_size=20, magnet=1.0)}
    return Learners(GAME.spec, NetworkSettings(width=8, blocks=1), settings, seed)


def games(member, count, version=0):
    played = record_game(GAME.spec, GAME.batch(1), uniformly(member), unroll_length=3, count=count, member=member)
    for each in played:
        each.versions[:] = version
    return played


def test_a_trajectory_trains_only_the_member_that_played_it():
    mixed, apart = pair(), pair()
    mixed.add(Trajectories.joined([*games(0, 1), *games(1, 4), *games(0, 1)]))
    apart.add(Trajectories.joined(games(1, 4)))
    assert mixed.ready() == "main2"
    assert mixed.update("main2", 1, 1) == apart.update("main2", 1, 1)
    np.testing.assert_equal(mixed.state(), apart.state())
    assert (mixed.by_name["main"].step, mixed.ready()) == (0, None)


def test_a_reset_leaves_nothing_of_the_earlier_incarnation():
    used, fresh = pair(), pair(seed=1)
    used.add(Trajectories.joined(games(1, 8)))
    used.update("main2", 1, 1)
    used.reset("main2", fresh.by_name["main2"].network.weights())
    np.testing.assert_equal(used.by_name["main2"].state(), fresh.by_name["main2"].state())
    assert (used.ready(), used.by_name["main2"].version) == (None, 2)

    straddling = games(1, 8, version=2)
    for each in straddling:
        each.versions[0] = 1
    used.add(Trajectories.joined(straddling))
    assert used.ready() is None
    used.add(Trajectories.joined(games(1, 8, version=2)))
    assert used.ready() == "main2"


def test_every_member_is_restored():
    original, restored = pair(), pair(seed=1)
    original.add(Trajectories.joined(games(1, 4)))
    original.update("main2", 1, 1)
    restored.restore(original.state())
    np.testing.assert_equal(restored.state(), original.state())


def test_a_saved_window_gives_the_updates_that_it_would_have():
    def make():
        settings = {"main": LearnerSettings(batch_size=10, reuse=2, min_fill=50)}
        return Learners(GAME.spec, NetworkSettings(width=8, blocks=1), settings, seed=0)

    original, restored = make(), make()
    original.add(few := Trajectories.joined(games(0, 5)))
    assert (20 < len(few) < 50, original.ready()) == (True, None)
    original.add(Trajectories.joined(games(0, 12)))
    original.update("main", 1, 1)
    restored.restore(original.state(with_replay=True))
    updates = [[each.update("main", 1, 1) for _ in iter(each.ready, None)] for each in (original, restored)]
    assert updates[0] == updates[1]
    assert sum(rows for rows, _ in updates[0]) > 2 * len(few)
    np.testing.assert_equal(original.state(), restored.state())
    assert not any("replay" in key for key in original.state())
