from pathlib import Path

import pytest

from league import InputError
from league.games.conformance import check_game
from league.games.registry import make_game

OWN = Path(__file__).with_name("own_games.py")


@pytest.mark.parametrize(
    "name", ["go5", "backgammon", "pettingzoo:tictactoe", "gym:FrozenLake-v1", f"{OWN}:kuhn", f"{OWN}:Hunt"]
)
def test_sound_games_pass(name):
    findings = check_game(make_game(name))
    assert findings.games > 5
    assert not [each for each in findings.warnings if "never earned" not in each]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raise", r'own_games.py", line \d+, in step\n.*\n.*the cheese is gone'),
        ("nan", "NaN or infinity in its observations"),
        ("reward", "NaN or infinity in its rewards"),
        ("shape", r"has shape \(2,\), but \(1,\) was declared"),
        ("mask", "mask that allows nothing"),
        ("old_reset", r"reset\(\) should return \(observation, info\), and returned array"),
        ("old_step", r"step\(\) should return \(observation, reward, terminated, truncated, info\)"),
        ("shared", "share state"),
    ],
)
def test_a_fault_is_named(fault, cause):
    with pytest.raises(InputError, match=cause):
        check_game(make_game(f"{OWN}:Counter(fault={fault})"))


def test_it_tells_of_values_outside_the_space_and_of_masks():
    findings = check_game(make_game(f"{OWN}:Counter(fault=low,after=-1)"))
    assert (findings.masked, "which is outside Box(0.0, 99.0" in findings.warnings[0]) == (False, True)
    assert check_game(make_game("pettingzoo:tictactoe")).masked


@pytest.mark.parametrize(("name", "cause"), [(Path, "given by its name"), ("mine.py", "as in mine.py:MyGame")])
def test_a_game_named_in_the_wrong_way_is_shown_the_right_one(name, cause):
    with pytest.raises(InputError, match=cause):
        make_game(name)
