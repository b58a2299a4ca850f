import io
import re

import pytest

from league import InputError, evaluate
from league.cli import study_commands
from league.eval.go import opponent as gtp
from league.games.go.notation import read_vertex
from league.store import lookup, playable
from tests.commands import league
from tests.fakes import FIRST_HOUR, play, started

NAME = "pretrained:go9"
GAME = ["E5", "C4", "D3", "C3", "D4", "C6", "D6", "D7", "E7", "C5", "D8", "C7", "G3", "F6", "E6", "G6", "C8", "B8"]


@pytest.mark.parametrize(
    ("moves", "choice", "share", "value", "lead"),
    [(9, "C7", 0.839, -0.079, -1.721), (14, "E6", 0.987, -0.031, -0.189), (18, "G8", 0.854, 0.155, 3.98)],
)
def test_the_first_release_judges_a_game_as_it_did_then(moves, choice, share, value, lead):
    """This fails if a change to the network or the planes alters the checkpoints that people have."""
    found = lookup.checkpoint(str(FIRST_HOUR), None)
    advisor = playable.advisors_of(found, playable.game_of(found, None), None, simulations=0).draw(0)
    play(batch := started(advisor.game), [read_vertex(each, 9) for each in GAME[:moves]])
    advice = advisor.advise(batch)
    figures = advice.shares[read_vertex(choice, 9)], *advice.outcome[:, 0]
    assert figures == pytest.approx((share, value, lead), abs=0.002)


def test_it_is_small_and_beats_gnu_go(gnugo):
    """An even player would get this far one time in twenty."""
    assert lookup.pretrained()[NAME].stat().st_size < 2e6
    assert evaluate(NAME, opponents=["gnugo:1"], games=13)["results"][0]["wins"] >= 10


def test_it_can_be_played_where_there_is_no_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO("E5\nresign\n"))
    with pytest.raises(InputError, match=NAME):
        study_commands.play()
    study_commands.play(NAME, seat="black")
    assert ("white plays" in capsys.readouterr().out, list(tmp_path.iterdir())) == (True, [])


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
