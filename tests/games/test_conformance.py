import re
from pathlib import Path

import pytest

from league import InputError
from league.games.conformance import check_game
from league.games.registry import make_game
from tests.fakes import ONLY, started
from tests.games import own_games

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
        ("raise", r"is gone.\nThe action was \d. No action mask is read.*info\['action_mask'\]"),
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


def test_declared_partners_who_always_beat_each_other_are_refused():
    game = f"{OWN}:Cards(names=('n','e','s','w'),pays=[[1,-1,1,-1],[-1,1,-1,1]],seat_teams=[%s])"
    assert check_game(make_game(game % "0,1,0,1")).warnings == []
    with pytest.raises(InputError, match="declares n and e partners, but in each of 30 games one won"):
        check_game(make_game(game % "0,0,1,1"))


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ("layout=flat", ['layout="board"']),
        ("layout=board", []),
        ("per_point_actions=true,symmetric=true", []),
        ("per_point_actions=true,symmetric=true,favoured=[0,15]", ["under 4 of the board's 8"]),
        ("per_point_actions=true,symmetric=true,favoured=[1]", ["under 7 of the board's 8"]),
    ],
)
def test_it_tells_of_an_undeclared_board_and_of_a_symmetry_that_does_not_hold(parameters, words):
    warnings = check_game(make_game(f"{OWN.with_name('structured_games.py')}:Stones({parameters})")).warnings
    assert all(part in warning for part, warning in zip(words, warnings, strict=True))


def test_it_tells_of_values_outside_the_space_and_of_masks():
    findings = check_game(make_game(f"{OWN}:Counter(fault=low,after=-1)"))
    assert (findings.masked, "which is outside Box(0.0, 99.0" in findings.warnings[0]) == (False, True)
    assert check_game(make_game("pettingzoo:tictactoe")).masked


@pytest.mark.parametrize(("name", "cause"), [(Path, "given by its name"), ("mine.py", "as in mine.py:MyGame")])
def test_a_game_named_in_the_wrong_way_is_shown_the_right_one(name, cause):
    with pytest.raises(InputError, match=cause):
        make_game(name)


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        ("Turns(mistake=twice)", r"set rewards\['p_0'\] to 1, but added 2 .*_accumulate_rewards\(\) once"),
        ("Turns(mistake=totals)", "may or may not be a running total"),
        ("Turns(mistake=no_dead_step)", r"p_0 has finished, .* step\(None\), .*_was_dead_step"),
        ("Turns(mistake=never_leaves)", r"does not remove it from `agents`.*_was_dead_step"),
        ("Turns(mistake=one_reward)", "an entry for each agent in `rewards`"),
        ("Turns(mistake=shared_agents)", "a copy of possible_agents"),
        ("Unsure(mistake=reads_the_dead)", "hare, which has no action since it is not in the game"),
        ("Unsure(mistake=one_reward)", "rewards should be a dict by agent"),
        ("Flickers", "red finished but stayed in `agents`"),
        ("Masked(reward=[1,-1])", r"is the list \[1, -1\].*PettingZoo"),
        ("Masked(observe=space)", "is not a value but the space Box"),
        ("Masked(observe=text)", "is the str 'north'"),
        ("Masked(mask=[0,1,2,3])", r"\[0, 1, 2, 3\] has values other than 0 and 1"),
        ("Masked(mask=[0,-1e9,0,0])", "values other than 0 and 1"),
        ("Masked(mask=[1])", r"has shape \(1,\), but Discrete\(4\) needs 4 flags"),
        ("Masked(sizes=[2],mask=[0,1])", r"never left a choice. \[0, 1\] forbids action 0"),
        ("Masked(sizes=[2,3],mask=[[1,1],[1,1],[1,0]])", "needs 6 flags, or 5 with the masks of its parts"),
        ("Masked(sizes=[2,2],mask=[1,0,0,1])", "is ambiguous.*mask_form='parts'"),
        ("Masked(sizes=[2,2,2],binary=True,mask=[True,False,True])", "is ambiguous"),
        ("Masked(sizes=[2,2,2],binary=True,mask=[1,0,1])", "never had a 2"),
        ("Cards(pays=[[1e-7,0],[1e-7,1e-7]],zero_sum=True)", "declares zero_sum, but its returns summed to 1e-07 and"),
    ],
)
def test_a_mistake_that_would_spoil_training_gets_one_line(game, cause):
    with pytest.raises(InputError, match=cause) as caught:
        check_game(make_game(f"{OWN}:{game}"), seconds=60)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("game", "warning"),
    [
        ("Dice", "np.random.seed"),
        ("Dice(library=python)", "random.seed"),
        ("Masked(observe=low)", "which is outside MultiDiscrete"),
        ("Masked(mask=[2,3],key=legal_moves)", "No action mask is read, though it has info['legal_moves']"),
        ("Masked(sizes=[2,2],mask=[0,1,1,1])", "It was read as the parts' masks"),
        ("Helpers", "No action mask is read, though it has its attribute action_mask and"),
        ("Turns(mistake=never_cleared)", "call _clear_rewards()"),
    ],
)
def test_what_trains_but_may_be_a_mistake_gets_a_warning(game, warning):
    (only,) = check_game(make_game(f"{OWN}:{game}"), seconds=60).warnings
    assert warning in only


@pytest.mark.parametrize(
    ("parameters", "allowed"),
    [("", [0, 0, 1, 1]), (",mask_form=parts", [0, 0, 1, 1]), (",mask_form=joint", [0, 1, 1, 1])],
)
def test_a_mask_that_fits_two_forms_allows_nothing_that_either_forbids_unless_declared(parameters, allowed):
    game = make_game(f"{OWN}:Masked(sizes=[2,2],mask=[0,1,1,1]{parameters})")
    assert started(game).legal(ONLY)[0].tolist() == allowed


def test_a_slow_game_is_checked_only_until_the_time_is_up(monkeypatch):
    monkeypatch.setattr(own_games.Simulator, "steps", 0)
    findings = check_game(make_game(f"{own_games.__name__}:Simulator(seconds=0.05)"), seconds=0.3)
    assert 0 < findings.moves_per_second <= 20
    assert own_games.Simulator.steps <= 7  # of the 192 in a whole check


def test_a_game_that_hangs_is_left_with_its_line_and_closed():
    findings = check_game(make_game(f"{own_games.__name__}:Simulator(seconds=1000)"), seconds=0.2)
    assert re.fullmatch(r"The check ran out of time in step\(\) at .*own_games.py:\d+, .* hangs.", *findings.warnings)
    assert not own_games.Simulator.running


def test_our_own_go_is_not_played_before_training():
    assert check_game(make_game("go19"), seconds=60).moves == 0


def test_an_endless_game_is_left_after_some_moves():
    findings = check_game(make_game(f"{OWN}:Counter(ends=0)"), seconds=60)
    assert (findings.games, findings.warnings[-1].startswith("No game ended in 3,000 random moves")) == (0, True)
