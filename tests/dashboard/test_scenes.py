import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from league.dashboard.play import _cells
from league.dashboard.scenes import scene_of
from league.eval.human import InteractiveGame
from league.eval.observations import arrays_text
from tests.dashboard import table_games
from tests.fakes import flat_advisor


def interactive(name, seat=0, seed=0, actions=()):
    return InteractiveGame(flat_advisor(name, 0), seat, seed, actions)


@pytest.mark.parametrize(
    ("name", "shape", "move", "cells"),
    [
        ("tic_tac_toe", (3, 3), "x(0,2)", [(0, 2)]),
        ("connect_four", (6, 7), "x3", [(5, 3)]),
        ("othello", (8, 8), "d3", [(2, 3)]),
        ("breakthrough", (8, 8), "a7a6", [(1, 0), (2, 0)]),
        ("checkers", (8, 8), "a3b4", [(5, 0), (4, 1)]),
        ("hex(board_size=4)", (4, 4), "b1", [(0, 1)]),
    ],
)
def test_a_grid_games_moves_are_its_squares(name, shape, move, cells):
    game = interactive(name)
    grid, before = scene_of(game.picture())["grid"], game.picture()
    squares = _cells(game, before, game.moves())
    assert (len(grid["cells"]), len(grid["cells"][0])) == shape
    assert (squares[game.read(move)], squares.keys(), game.picture()) == (cells, game.moves().keys(), before)


@pytest.mark.parametrize(
    "text",
    [
        "X | . | O\n--+---+--\n. | X | .\n--+---+--\n. | . | .\nO to play",
        "+---+---+---+\n".join(["", "| X |   | O |\n", "|   | X |   |\n", "|   |   |   |\n", "O to play"]),
        "O to play\n  0 1 2\n0 X . O\n1 . X .\n2 . . .",
        "X-O\n-X-\n---\nO to play",
    ],
)
def test_boards_are_read_however_people_draw_them(text):
    scene = scene_of(text)
    assert ["".join(each if each.isalpha() else "." for each in row) for row in scene["grid"]["cells"]] == [
        "X.O",
        ".X.",
        "...",
    ]
    assert scene["text"] == "O to play"


@pytest.mark.parametrize(
    "text", ["you have two gold left\nthey have one gold more", "Health\nStones", "a: 1 2 3\nb: 4 5 6"]
)
def test_prose_stays_text(text):
    assert scene_of(text) == {"grid": None, "hands": [], "text": text}


@given(st.text("12 ab.x|-+\n[]hand:,", max_size=80))
def test_any_text_gives_a_rectangle_or_no_grid(text):
    grid = scene_of(text)["grid"]
    assert grid is None or len(set(map(len, grid["cells"]))) == 1


def test_poker_shows_cards_the_pot_and_the_bets():
    game = interactive("kuhn_poker", seat=1, actions=[1])
    own = "JQK"[game._batch.openspiel_state(0).history()[1]]
    scene = scene_of(game.picture())
    assert scene["hands"] == [{"label": "player0's card", "cards": ["?"]}, {"label": "Your card", "cards": [own]}]
    assert ("2 from player0, 1 from player1" in scene["text"], game.news()) == (True, ["player0 plays Bet"])
    scene = scene_of(interactive("leduc_poker", actions=[2, 1]).picture())
    assert ([each["label"] for each in scene["hands"]][-1], "3 from player0, 3 from player1" in scene["text"]) == (
        "Shared card",
        True,
    )


def test_a_hand_keeps_its_owner_and_a_raw_observation_has_no_cards():
    scene = scene_of("red: 3 gold, hand [Wheat, Hive]\nblue: 0 gold, hand []")
    assert [(each["label"], each["cards"]) for each in scene["hands"]] == [
        ("red: hand", ["Wheat", "Hive"]),
        ("blue: hand", []),
    ]
    assert scene["text"] == "red: 3 gold\nblue: 0 gold"
    assert scene_of(arrays_text({"hand": [1, 2, 0]}))["hands"] == []


def test_mujoco_is_not_asked_to_draw_with_no_display(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", sys)
    monkeypatch.setattr(sys, "platform", "linux")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL"):
        monkeypatch.delenv(name, raising=False)
    assert isinstance(interactive("gym:CartPole-v1").picture(), str)
    monkeypatch.setenv("MUJOCO_GL", "egl")
    assert interactive("gym:CartPole-v1").picture().ndim == 3


def test_a_secret_move_is_not_told():
    assert interactive("matrix_rps", seat=1, actions=[0]).news() == ["player0 has moved"]


@pytest.mark.parametrize("shows_all", [False, True])
def test_a_rendering_is_shown_only_if_it_keeps_the_other_hand_secret(shows_all):
    name = f"{table_games.__file__}:Hunt(shows_all={shows_all})"
    game = interactive(name)
    assert ("hand [" in game.picture(), "card: " in game.picture()) == (not shows_all, shows_all)
    assert "hand [" in game.picture(reveals=True)
    assert interactive(name, actions=[9, 1]).picture() is None  # It would show the hand of the seat to move.
