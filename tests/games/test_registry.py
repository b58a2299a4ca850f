import sys

import numpy as np
import pytest

from league.errors import InputError
from league.games.protocol import Episode
from league.games.records import record
from league.games.registry import is_users_own, make_game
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
        ("battle(units=0)", "units must be"),
        ("battle(enemy=weak)", "scripted or self"),
        ("battle(size=9)", "no parameter 'size'"),
        ("gym:CartPol", "Did you mean CartPole"),
        ("gym:os:system", "Unknown game"),
        ("gym:CartPole(colour=3)", "colour"),
        ("gym:CartPole(frame_stack=0)", "frame_stack must be"),
        ("pettingzoo:chess(action_repeat=2)", "takes turns"),
        ("pettingzoo:atari/pong", r"pip install 'pettingzoo\[atari\]'"),
        ("gym:CartPole(mask_form=flat)", "mask_form must be 'parts' or 'joint'"),
        ("gym:CartPole(board_axes=last)", "axes must be 'chw'"),
        ("euchre(seat_teams=[0,1])", "each seat once"),
        (f"{OWN}:Cards(teams=[['red'],['green']])", r"each seat once, as in \[\['red'\], \['blue'\]\]"),
        (f"{OWN}:Pairs(teams=(0,1))", "teams needs one number a seat"),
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


GAME = """
import gymnasium
{imports}

class Env(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(2)

    def __init__(self):
        {late}
        self.action_space = gymnasium.spaces.Discrete(ACTIONS)
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes files into the current folder, and forgets afterwards whatever was imported from there."""

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in ("chess", "colorsys", "wave"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    yield write
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in repr([vars(module).get(key) for key in ("__file__", "__path__")]):
            del sys.modules[name]


def game_file(imports, late=""):
    return GAME.format(imports=imports, late=late)


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("a/env.py:Env", {"a/__init__.py": "", "a/env.py": game_file("from .rules import ACTIONS"), "a/rules.py": ""}),
        ("a/env.py:Env", {"a/env.py": game_file("", late="from .rules import ACTIONS"), "a/rules.py": ""}),
        ("s/a/b/env.py:Env", {"s/a/b/env.py": game_file("from ..rules import ACTIONS"), "s/a/rules.py": ""}),
        ("json/env.py:Env", {"json/env.py": game_file("from .rules import ACTIONS"), "json/rules.py": ""}),
        ("s/a/env.py:Env", {"s/a/__init__.py": "", "s/a/env.py": game_file("from a.b import *"), "s/a/b.py": ""}),
        ("a/env.py:Env", {"a/env.py": game_file("from common import ACTIONS"), "common.py": ""}),
        ("a/env.py:Env", {"a/env.py": game_file("from chess import ACTIONS"), "a/chess.py": ""}),
        ("a/env.py:Env", {"a/env.py": game_file("", late="from wave import ACTIONS"), "a/wave.py": ""}),
        ("colorsys:Env", {"colorsys.py": game_file("ACTIONS = 7")}),
        ("colorsys.py:Env", {"colorsys.py": game_file("from colorsys import ONE_THIRD; ACTIONS = 7")}),
    ],
)
def test_whatever_python_would_import_is_imported(project, name, files):
    project({path: text or "ACTIONS = 7" for path, text in files.items()})
    assert make_game(name).spec.actions == 7


def test_a_users_module_shadows_nothing_for_other_code(project):
    project({"env.py": game_file("ACTIONS = 7"), "colorsys.py": "raise ValueError"})
    make_game("env.py:Env")
    import colorsys

    assert colorsys.rgb_to_hsv(0, 0, 0) == (0, 0, 0)


@pytest.mark.parametrize("source", ["mine", "mine.py"])
def test_a_module_may_register_the_environment_and_is_then_the_users_own(project, source):
    number = len(source)
    project({"mine.py": game_file("ACTIONS = 7") + f"\ngymnasium.register('Mine{number}-v0', entry_point=Env)"})
    name = make_game(f"gym:{source}:Mine{number}").spec.name
    assert (name, is_users_own(name), is_users_own("gym:CartPole(a='b:c')")) == (f"gym:{source}:Mine{number}-v0", 1, 0)


@pytest.mark.parametrize("name", ["python_liars_poker", "misere(game=python_kuhn_poker())"])
def test_openspiels_games_in_python_load(name):
    spec = make_game(name).spec
    assert (len(spec.seats), make_game(spec.name).spec) == (2, spec)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"env.py": "import gym"}, "imports the old `gym` package"),
        ({"env.py": "import gym\nclass Env(gym.Env): pass", "gym.py": "class Env: pass"}, "of the old `gym` package"),
        (
            {
                "env.py": "import gym, gymnasium\nclass Env(gymnasium.Env): observation_space = gym.Box()",
                "gym.py": "class Box: pass",
            },
            "observation_space is from the old `gym` package",
        ),
        ({"env.py": "raise SystemExit(2)"}, "exits when it is imported"),
        ({"env.py": game_file("ACTIONS = 7") + "    def reset(self): pass"}, r"reset\(\) takes no seed"),
        ({"env.py": "import gymnasium\nclass Env(gymnasium.Env): pass"}, "should be one of gymnasium.spaces"),
    ],
)
def test_a_file_that_cannot_be_a_game_gets_one_line(project, files, cause):
    project(files)
    with pytest.raises(InputError, match=cause) as caught:
        make_game("env.py:Env")
    assert "\n" not in str(caught.value)
