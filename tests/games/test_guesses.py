"""Teams, networks and the zero sum: as declared, as inferred, as taken back, and as told."""

import json

import pytest

from league.games import guesses
from league.games.conformance import check_game
from league.games.reading import reading_lines, reading_of
from league.games.registry import make_game
from league.games.revision import revised
from tests.commands import league
from tests.games import own_games

OWN = own_games.__name__
FOUR, COLOURS = list("abcd"), ["red_0", "red_1", "blue_0", "blue_1"]
ACROSS, BESIDE = [[1, -1, 1, -1], [-1, 1, -1, 1]], [[1, 1, -1, -1], [-1, -1, 1, 1]]
ONE_WINNER = [[3 if seat == winner else -1 for seat in range(4)] for winner in range(4)]
DRAW, APART = [[0, 0, 0, 0]], (0, 1, 2, 3)


def cards(stored=None, **parameters):
    return make_game(f"{OWN}:Cards({','.join(f'{key}={value!r}' for key, value in parameters.items())})", stored)


def teams(spec):
    return tuple(spec.team_of(seat)[0] for seat in range(len(spec.seats)))


@pytest.mark.parametrize(
    ("names", "pays", "expected"),
    [
        (FOUR, ACROSS, (0, 1, 0, 1)),
        (FOUR, [[1e-7 * each for each in game] for game in ACROSS], (0, 1, 0, 1)),
        (FOUR, ACROSS + 8 * DRAW, (0, 1, 0, 1)),
        (FOUR, [[5, 2, 2, 2], [1, 3, 3, 3]], (0, 1, 1, 1)),
        (FOUR, ONE_WINNER, APART),
        (FOUR, ONE_WINNER[:2] + DRAW, APART),  # two seats that never win at random are not partners for that
        (FOUR, ACROSS + BESIDE, APART),
        (FOUR, DRAW, APART),
        (FOUR, [[1] * 4, [2] * 4], APART),  # cooperative, and so played with partners of every kind
        (COLOURS, BESIDE, (0, 0, 2, 2)),
        (COLOURS, DRAW, (0, 0, 2, 2)),
        (COLOURS, [[1, 2, 0, 5], [4, 3, 1, 1]], (0, 0, 2, 2)),  # each with rewards of its own
        (COLOURS, ACROSS, (0, 1, 0, 1)),
        (COLOURS, ONE_WINNER, APART),
    ],
)
def test_teams_are_inferred_from_play_and_then_from_names_and_all_share_a_network(names, pays, expected):
    spec = cards(names=names, pays=pays).spec
    assert (teams(spec), spec.sides, "teams" in spec.inferred) == (expected, (), True)
    assert revised(spec, pays) is None


@pytest.mark.parametrize(
    "declared",
    [
        {"teams": [["a", "d"], ["b", "c"]]},
        {"teams": {"us": ["a", "d"], "them": ["b", "c"]}},
        {"teams": {"a": "us", "b": "them", "c": "them", "d": "us"}},
        {"seat_teams": [[0, 3], [1, 2]], "teams": [FOUR]},
        {"seat_teams": [5, 2, 2, 5]},
    ],
)
def test_declared_teams_are_taken_as_they_are(declared):
    spec = cards(names=FOUR, pays=ACROSS, **declared).spec
    assert (teams(spec), "teams" in spec.inferred, revised(spec, ACROSS)) == ((0, 1, 1, 0), False, None)


def test_declared_networks_say_nothing_of_teams():
    spec = cards(names=[f"p_{seat}" for seat in range(4)], pays=DRAW, networks=[0, 0, 1, 1]).spec
    assert (spec.sides, teams(spec), "networks" in spec.inferred) == ((0, 0, 1, 1), APART, False)
    spec = make_game("kuhn_poker(players=3,seat_networks=[0,1,1])").spec
    assert (spec.sides, teams(spec)) == ((0, 1, 1), (0, 1, 2))


@pytest.mark.parametrize(
    ("name", "expected", "is_inferred"),
    [
        *((name, (0, 1, 0, 1), False) for name in ("euchre", "spades", "tiny_bridge_4p", "bridge")),
        ("hearts", APART, False),
        ("misere(game=tiny_bridge_4p())", (0, 1, 0, 1), True),
        (f"{OWN}:Pairs", (0, 1, 0, 1), True),
        (f"{OWN}:Pairs(teams=(0,1,2,3))", APART, False),
        (f"{OWN}:Pairs(seat_teams=[0,0,0,0])", APART, False),
    ],
)
def test_the_teams_of_openspiels_games_and_of_batched_ones(name, expected, is_inferred):
    spec = make_game(name).spec
    assert (teams(spec), spec.sides, "teams" in spec.inferred) == (expected, (), is_inferred)


def test_a_constant_sum_is_kept_so_that_later_games_can_be_held_to_it():
    spec = cards(pays=[[1, 0], [0, 1]]).spec
    assert (spec.zero_sum, spec.return_sum, revised(spec, [[0.5, 0.5]])) == (True, 1, None)
    assert not revised(spec, [[1, 1]])[0].zero_sum


def test_namesakes_stay_partners_until_one_wins_while_the_other_loses():
    spec = cards(names=COLOURS, pays=BESIDE).spec
    assert revised(spec, [[2, 1, -1, -2]]) is None
    assert teams(revised(spec, ACROSS)[0]) == APART


def test_a_guess_that_the_check_contradicts_is_taken_back_and_stays_so_without_more_play(monkeypatch):
    monkeypatch.setattr(own_games.Cards, "games", 0)
    parameters = {"names": FOUR, "pays": ACROSS, "later": [[1, 2, 3, 4]], "after": 35}
    game = cards(**parameters)
    assert (game.spec.zero_sum, teams(game.spec)) == (True, (0, 1, 0, 1))
    warnings = " ".join(check_game(game).warnings)
    assert (game.spec.zero_sum, teams(game.spec)) == (False, APART)
    assert "was taken to be zero-sum" in warnings and "were taken to be partners" in warnings
    own_games.Cards.games = 0
    assert (cards(game.spec, **parameters).spec, own_games.Cards.games) == (game.spec, 0)
    assert cards(game.spec, names=FOUR, pays=ACROSS).spec.zero_sum  # other parameters make another game


def test_a_slow_game_is_guessed_from_the_games_that_there_was_time_for(monkeypatch):
    monkeypatch.setattr(guesses, "_SECONDS", 0.2)
    monkeypatch.setattr(own_games.Cards, "games", 0)
    assert not cards(seconds=1000).spec.zero_sum
    assert own_games.Cards.games == 1


def test_each_property_is_told_as_declared_or_with_the_way_to_declare_it():
    assert reading_lines(cards(names=COLOURS, pays=BESIDE, hidden_information=False)) == [
        "Teams: red_0, red_1; blue_0, blue_1 (inferred; declare it with the parameter seat_teams=[0,0,1,1])",
        "Networks: one for all seats (inferred; declare it with the parameter seat_networks=[0,0,0,0])",
        "Observations: a vector of 13, ending with 4 that mark the seat (declared)",
        "Masks: none found, so every action is allowed (inferred; declare it with an 'action_mask' in the observation "
        "space)",
        "Zero-sum: yes (inferred; declare it with metadata['zero_sum'])",
        "Hidden information or simultaneous moves: no (declared)",
    ]
    assert reading_lines(make_game(f"{OWN}:Picture"))[0] == (
        "Observations: a board of 6 rows, 7 columns and 2 planes, from the game's last axis (inferred; declare it with "
        "the parameter board_axes=chw or board_axes=hwc)"
    )
    assert reading_of(make_game(f"{OWN}:Hunt").spec)["networks"] == [["hare"], ["hound_0", "hound_1"]]


def test_the_check_as_json(tmp_path):
    report = json.loads(league("games", "check", "tiny_bridge_4p", "--json", cwd=tmp_path).stdout)
    seats = [f"player{seat}" for seat in range(4)]
    assert (report.pop("spec")["actions"], report.pop("moves") > 30) == (9, True)
    measures = report.pop("measures")
    assert (measures["needs_memory"], measures["cooperative"], 2 < measures["length"] < 3) == (False, False, True)
    assert report == {
        **{"seats": seats, "teams": [seats[::2], seats[1::2]], "networks": [seats], "inferred": [], "warnings": []},
        **{"zero_sum": True, "hidden_information": True, "games": 30, "masked": True},
    }
