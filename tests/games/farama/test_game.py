from pathlib import Path

import numpy as np
import pettingzoo
import pytest

from league.games.registry import make_game
from tests.fakes import ONLY, record_game, started, uniformly

OWN = Path(__file__).parents[1] / "own_games.py"


def last_action(observations, masks):
    return np.array([np.flatnonzero(masks[0])[-1]]), np.zeros(1, np.float32)


@pytest.mark.parametrize("factory", ["Hunt", "hunt_in_turns"])
def test_seats_that_differ_and_leave_early_each_get_their_own_ending(factory):
    game = make_game(f"{OWN}:{factory}")
    assert (game.spec.sides, game.spec.actions, game.spec.observation_shape) == ((0, 1, 1), 6, (8 + 3,))
    assert (game.spec.zero_sum, game.spec.hidden_information) == (False, True)
    hare, hound, _ = record_game(game.spec, game.batch(1), last_action)
    assert (hare.rewards.tolist(), hare.terminated[0], hare.masks.sum()) == ([1], True, 2)
    assert (hound.rewards.tolist(), hound.terminated[0], len(hound.observations)) == ([3, 3, 3], False, 4)
    assert hound.observations[:, -3:].tolist() == [[0, 1, 0]] * 4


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
    (only,) = record_game(game.spec, game.batch(1), uniformly(0))
    assert (only.terminated[0], only.observations[:, 0].tolist()) == (terminated, list(range(7 - terminated)))


def test_frames_are_stacked_and_actions_repeated():
    game = make_game(f"{OWN}:Counter(ends=7,truncates=True,frame_stack=3,action_repeat=2)")
    batch = game.batch(1)
    for _ in range(2):
        (only,) = record_game(game.spec, batch, uniformly(0))
        assert only.observations.tolist() == [[0, 0, 0], [0, 0, 2], [0, 2, 4], [2, 4, 6], [4, 6, 7]]
        assert only.rewards.tolist() == [10, 10, 10, 5]
    assert batch.info(0)["moves"] == 7


@pytest.mark.parametrize(
    ("parameters", "layout", "shape"),
    [
        ("shape=(6,7,2)", "board", (2, 6, 7)),
        ("shape=(2,6,7),last=False", "board", (2, 6, 7)),
        ("shape=(8,8,111)", "board", (111, 8, 8)),
        ("shape=(20,8,8),last=False", "board", (20, 8, 8)),
        ("shape=(64,48,3),dtype=uint8", "pixels", (3, 64, 48)),
    ],
)
def test_either_channel_order_becomes_planes_first(parameters, layout, shape):
    game = make_game(f"{OWN}:Picture({parameters})")
    assert (game.spec.layout, game.spec.observation_shape) == (layout, shape)
    assert np.argwhere(started(game).observe(ONLY, ONLY)[0][0]).tolist() == [[shape[0] - 1, 2, 3]]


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


@pytest.mark.parametrize(
    ("name", "zero_sum", "hidden", "sides"),
    [
        ("pettingzoo:connect_four", True, False, ()),
        ("pettingzoo:texas_holdem", True, True, ()),
        ("simple_tag", False, True, (0, 0, 0, 1)),
        ("simple_spread", False, True, ()),
        ("CartPole", False, False, ()),
    ],
)
def test_what_kind_of_game_it_is(name, zero_sum, hidden, sides):
    spec = make_game(name).spec
    assert (spec.zero_sum, spec.hidden_information, spec.sides) == (zero_sum, hidden, sides)
