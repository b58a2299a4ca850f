import re

import pytest

from league import InputError, evaluate
from league.eval.go import opponent as gtp
from league.inference import lookup
from tests.commands import league

NAME = "pretrained:go9"


def test_it_is_small_and_beats_gnu_go(gnugo):
    """This also fails if a change to the network or the planes breaks the checkpoints that people have."""
    assert lookup.pretrained()[NAME].stat().st_size < 2e6
    assert evaluate(NAME, opponents=["gnugo:1"], games=12)["results"][0]["score"] >= 0.5


def test_it_can_be_played_where_there_is_no_run(tmp_path):
    assert NAME in league("play", cwd=tmp_path).stderr
    done = league("play", "--checkpoint", NAME, "--seat", "black", cwd=tmp_path, typed="E5\nresign\n")
    assert (done.returncode, list(tmp_path.iterdir())) == (0, []), done.stderr
    assert "white plays" in done.stdout


def test_it_is_the_default_opponent_where_gnu_go_is_missing(monkeypatch):
    monkeypatch.setattr(gtp, "find_engine", lambda name: None)
    results = evaluate(NAME, game="go9(komi=6.5)", games=2)["results"]
    assert [(each["opponent"], each["games"]) for each in results] == [("random", 2), (NAME, 2)]


@pytest.mark.parametrize("name", ["pretrained:go19", "pretrained", "pretrained:"])
def test_a_wrong_name_gets_the_right_one(name):
    with pytest.raises(InputError, match=NAME):
        evaluate(name)


def test_it_gives_a_game_at_any_handicap(tmp_path):
    cases = [(komi, stones) for komi in (0.5, 7.5) for stones in (5, 6, 9)]
    lines = "".join(f"clear_board\nkomi {komi}\nfixed_handicap {stones}\ngenmove w\n" for komi, stones in cases)
    done = league("gtp", "--checkpoint", NAME, "--simulations", 50, "--seed", 0, cwd=tmp_path, typed=lines)
    assert done.returncode == 0, done.stderr
    replies = done.stdout.split("\n\n")
    assert [bool(re.fullmatch(r"= [A-J][1-9]", each)) for each in replies[3::4]] == [True] * len(cases)
