from pathlib import Path

import ale_py
import numpy as np
import pettingzoo
import pytest

from league.core.policy import Decision
from league.games import checks
from league.games.conformance import check_game
from league.games.protocol import Episode
from league.games.records import record
from league.games.registry import make_game
from tests.fakes import ONLY, Uniform, play, record_game, started
from tests.games import own_games

OWN = Path(__file__).parents[2] / "own_games.py"


class LastAction:
    memory = 0

    def submit(self, request):
        return Decision(np.array([np.flatnonzero(mask)[-1] for mask in request.masks]), request.memories)


@pytest.mark.parametrize("factory", ["Hunt", "hunt_in_turns"])
def test_seats_that_differ_and_leave_early_each_get_their_own_ending(factory):
    game = make_game(f"{OWN}:{factory}")
    assert (game.spec.sides, game.spec.actions, game.spec.observation_shape) == ((0, 1, 1), 6, (8 + 3,))
    assert (game.spec.zero_sum, game.spec.hidden_information) == (False, True)
    hare, hound, _ = (each.packed() for each in record_game(game.spec, game.batch(1), LastAction()))
    assert (hare["rewards"].tolist(), hare["terminated"][0], hare["masks"].sum()) == ([1], True, 2)
    assert (hound["rewards"].tolist(), hound["terminated"][0], len(hound["observations"])) == ([3, 3, 3], False, 4)
    assert hound["observations"][:, -3:].tolist() == [[0, 1, 0]] * 4


def test_a_simultaneous_move_is_not_seen_until_all_are_made():
    seen = []
    for first_hound in (0, 5):
        batch = started(make_game(f"{OWN}:Hunt"))
        for action in (0, first_hound):
            batch.step(ONLY, np.array([action]))
        seen.append(batch.observe(ONLY, batch.to_move(ONLY))[0])
    np.testing.assert_array_equal(*seen)


@pytest.mark.parametrize(
    ("parameters", "terminated"), [("", True), ("truncates=true", False), ("ends=99,max_moves=6", False)]
)
def test_termination_is_kept_apart_from_truncation(parameters, terminated):
    game = make_game(f"{OWN}:Counter({parameters})")
    (only,) = (each.packed() for each in record_game(game.spec, game.batch(1), Uniform(0)))
    assert (only["terminated"][0], only["observations"][:, 0].tolist()) == (terminated, list(range(7 - terminated)))


def test_frames_are_stacked_and_actions_repeated():
    game = make_game(f"{OWN}:Counter(ends=7,truncates=True,frame_stack=3,action_repeat=2)")
    batch = game.batch(1)
    for _ in range(2):
        (only,) = (each.packed() for each in record_game(game.spec, batch, Uniform(0)))
        assert only["observations"].tolist() == [[0, 0, 0], [0, 0, 2], [0, 2, 4], [2, 4, 6], [4, 6, 7]]
        assert only["rewards"].tolist() == [10, 10, 10, 5]
    assert batch.info(0)["moves"] == 7


@pytest.mark.parametrize(
    ("parameters", "layout", "shape"),
    [
        ("shape=(6,7,2)", "board", (2, 6, 7)),
        ("shape=(2,6,7),last=False", "board", (2, 6, 7)),
        ("shape=(8,8,111)", "board", (111, 8, 8)),
        ("shape=(20,8,8),last=False", "board", (20, 8, 8)),
        ("shape=(14,10,9),last=False", "board", (14, 10, 9)),
        ("shape=(10,9,14)", "board", (14, 10, 9)),
        ("shape=(4,12,3)", "board", (3, 4, 12)),
        ("shape=(5,5,8),last=False,actions=41", "board", (5, 5, 8)),
        ("shape=(6,6,6),last=False,filled=True", "board", (6, 6, 6)),
        ("shape=(5,5,8),last=False,board_axes=chw", "board", (5, 5, 8)),
        ("shape=(9,6,6),axes=hwc", "board", (6, 9, 6)),
        ("shape=(64,48,3),dtype=uint8,frame_stack=1", "pixels", (3, 64, 48)),
    ],
)
def test_either_channel_order_becomes_planes_first(parameters, layout, shape):
    game = make_game(f"{OWN}:Picture({parameters})")
    assert (game.spec.layout, game.spec.observation_shape) == (layout, shape)
    assert np.argwhere(started(game).observe(ONLY, ONLY)[0][0] == 100).tolist() == [[shape[0] - 1, 2, 3]]


@pytest.mark.parametrize("name", ["connect_four-v3", "leduc_holdem-v4", "rps-v2", "tictactoe-v3"])
def test_returns_match_pettingzoos_own_loop(name):
    game, env = make_game(f"pettingzoo:classic/{name}"), pettingzoo.make("aec", f"classic/{name}")
    for seed in range(10):
        batch, random = started(game, seed), np.random.default_rng(seed)
        ours, theirs = np.zeros(2), np.zeros(2)
        env.reset(seed=seed)
        for agent in env.agent_iter():
            observation, reward, terminated, truncated, _ = env.last()
            theirs[seat := game.spec.seats.index(agent)] += reward
            if terminated or truncated:
                env.step(None)
                continue
            assert batch.to_move(ONLY)[0] == seat
            (seen,), (mask,) = batch.observe(ONLY, np.array([seat]))
            np.testing.assert_equal((seen, mask), game.translate(observation, None, seat))
            env.step(action := int(random.choice(np.flatnonzero(mask))))
            ours += (step := batch.step(ONLY, np.array([action]))).rewards[0]
        assert step.terminated[0] != step.truncated[0] == name.startswith("rps")
        assert ours.tolist() == theirs.tolist()


def test_rewards_are_read_outside_a_wrapper_that_changes_them():
    batch = started(make_game(f"{OWN}:clipped_connect_four"))
    steps = [batch.step(ONLY, np.array([column])) for column in (0, 1, 0, 1, 0, 1, 0)]
    assert [step.rewards[0].tolist() for step in steps] == [[0, 0]] * 6 + [[0.5, -0.25]]


@pytest.mark.parametrize(
    ("name", "zero_sum", "hidden", "sides"),
    [
        ("pettingzoo:connect_four", True, False, ()),
        ("pettingzoo:texas_holdem", True, True, ()),
        ("pettingzoo:go(board_size=5)", True, False, ()),
        ("simple_tag(max_cycles=2)", False, True, (0, 0, 0, 1)),
        ("simple_spread(max_cycles=2)", False, True, ()),
        ("CartPole", False, False, ()),
    ],
)
def test_what_kind_of_game_it_is(name, zero_sum, hidden, sides):
    spec = make_game(name).spec
    assert (spec.zero_sum, spec.hidden_information, spec.sides) == (zero_sum, hidden, sides)


@pytest.mark.parametrize("name", ["tic_tac_toe", "leduc"])
def test_turns_in_the_guise_of_a_parallel_game_are_taken_as_turns(name):
    game = make_game(f"{OWN}:{name}_as_parallel")
    plain = make_game("pettingzoo:tictactoe" if name == "tic_tac_toe" else "pettingzoo:leduc_holdem")
    ours, theirs = (record_game(each.spec, each.batch(1), Uniform(0), count=3) for each in (game, plain))
    np.testing.assert_equal([each.packed() for each in ours], [each.packed() for each in theirs])


def test_a_key_of_several_seats_is_given_for_each():
    batch = started(make_game(f"{OWN}:Cards"), seed=3)
    red, blue = batch.observe(np.array([0, 0]), np.array([0, 1]))[0][:, :9].argmax(1)
    play(batch, [0, 0])
    assert batch.info(0) == {"card/red": red, "card/blue": blue, "dealer": True}
    assert red != blue


def test_seats_that_see_different_things_can_still_tell_which_they_are():
    game = make_game(f"{OWN}:Cards(names=['p_0','p_1'])")
    assert started(game).observe(np.array([0, 0]), np.array([0, 1]))[0][:, 9:].tolist() == [[1, 0], [0, 1]]


def test_every_environment_is_closed_and_a_stringio_is_a_rendering():
    game = make_game(f"{own_games.__name__}:Simulator(ends=2)")
    check_game(game)
    assert not game.lacks_mask({"action_mask": [1, 1]})
    text = record(game, Episode([0, 1], ["someone"], returns=[10])).content.decode()
    assert text.endswith("After 2 moves (player: 6):\n2 sheep\n")
    batch = game.batch(3)
    assert len(own_games.Simulator.running) == 3
    batch.close()
    assert not own_games.Simulator.running


def test_atari_loads_its_rom_once_and_still_follows_the_seed(monkeypatch):
    def frames(index, seed):
        games, seen = np.array([index]), []
        batch.reset(games, np.array([seed]))
        for move in range(30):  # left and right by turns, so that a sticky action shows
            batch.step(games, np.array([2 + move % 2]))
            seen.append(checks.next_turns(game.spec, batch, games)[1].tobytes())
        return seen

    game = make_game("gym:ALE/Breakout-v5(obs_type=ram)")
    loads, load = [], ale_py.AtariEnv.load_game
    monkeypatch.setattr(ale_py.AtariEnv, "load_game", lambda env: (loads.append(env), load(env)))
    batch = game.batch(2)
    first, second, again, elsewhere = frames(0, 1), frames(0, 2), frames(0, 1), frames(1, 1)
    assert first == again == elsewhere != second
    assert len(loads) == 2 + 2  # by the constructors, and by each one's first reset


def test_a_choice_between_spaces_lists_the_actions_of_each():
    game = make_game(f"{OWN}:Either")
    legal = np.flatnonzero(started(game).legal(ONLY)[0])
    assert [game.library_action(action, 0) for action in legal] == [(0, 1), (1, 4), (1, 6)]
