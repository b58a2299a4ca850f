import numpy as np
import pytest

from league.errors import InputError
from league.games.protocol import Episode
from league.games.records import record
from league.games.registry import make_game
from tests.fakes import started
from tests.games.test_conformance import OWN


@pytest.mark.parametrize("name", ["go5", "go9(komi=6)", "go19", "tic_tac_toe", "openspiel:connect_four(rows=5)"])
def test_every_game_keeps_the_protocol(name):
    game, random = make_game(name), np.random.default_rng(0)
    spec, batch, live = game.spec, game.batch(6), np.arange(6)
    assert make_game(spec.name).spec == spec
    batch.reset(live, live)
    start = batch.observe(live, batch.to_move(live))[0]
    returns, histories = np.zeros((6, 2)), [[] for _ in live]
    while len(live):
        observations, masks = batch.observe(live, batch.to_move(live))
        assert observations.shape == (len(live), *spec.observation_shape)
        assert observations.dtype == spec.observation_dtype
        assert masks.any(1).all()
        assert (masks <= batch.legal(live)).all()
        actions = (random.random(masks.shape) * masks).argmax(1)
        step = batch.step(live, actions)
        returns[live] += step.rewards
        for each, action in zip(live, actions.tolist(), strict=True):
            histories[each].append(action)
        live = live[~step.terminated]
    for history, expected in zip(histories, returns, strict=True):
        state = game.as_openspiel().new_initial_state()
        for action in history:
            state.apply_action(action)
        assert state.returns() == expected.tolist() == [expected[0], -expected[0]]
    assert b"second" in record(game, Episode(histories[0], ["first", "second"], returns=returns[0])).content
    batch.reset(np.arange(6), np.arange(6))
    np.testing.assert_array_equal(batch.observe(np.arange(6), np.zeros(6, int))[0], start)


def test_the_seats_see_an_absolute_board_differently():
    observations, _ = started(make_game("tic_tac_toe")).observe(np.array([0, 0]), np.array([0, 1]))
    assert observations[:, -2:].tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("tic_tac_to", "Did you mean tic_tac_toe"),
        ("Go9", "Did you mean go9"),
        ("go", "board size"),
        ("go4", "go5 to go19"),
        ("go20", "go5 to go19"),
        ("go9(komi=7.3)", "multiple of 0.5"),
        ("go9(komi=nan)", "not a valid komi"),
        ("go9(komi=lots)", "not a valid komi"),
        ("go9(handicap=2)", "no parameter 'handicap'"),
        ("go9(max_moves=9999)", "from 2 to 2000"),
        ("connect_four(depth=2)", "depth"),
        ("go9(komi=7", "Cannot read"),
        ("mfg_crowd_modelling", "mean-field"),
        ("coordinated_mp", "no tensor"),
        ("gym:Pendulum-v1", "continuous actions"),
        ("gym:CartPol", "Did you mean CartPole"),
        ("gym:os:system", "Unknown game"),
        ("gym:CartPole(colour=3)", "colour"),
        ("gym:CartPole(frame_stack=0)", "frame_stack must be"),
        ("pettingzoo:chess(action_repeat=2)", "takes turns"),
        ("pettingzoo:atari/pong", r"pip install 'pettingzoo\[atari\]'"),
        ("missing.py:make", "no file missing.py"),
        ("missing.module:make", "no module 'missing.module'"),
        (f"{OWN}:hunt", "Did you mean Hunt"),
        (f"{OWN}:not_a_game", "returned a int"),
        (f"{OWN}:broken", r"(?s)in broken.*ZeroDivisionError"),
        (f"{OWN}:Picture(shape=(30,30,999))", "size limit"),
    ],
)
def test_a_bad_name_is_refused_with_its_cause_and_nothing_else(name, cause, capfd):
    with pytest.raises(InputError, match=cause):
        make_game(name)
    assert capfd.readouterr().err == ""
