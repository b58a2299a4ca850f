import shlex
import sys
from pathlib import Path

import psutil
import pytest

from league.eval.match import play_match
from league.eval.opponents import builtin_opponent
from league.games.registry import make_game
from tests.commands import is_gone

GAME = make_game("go5")


def engine(manner):
    return "gtp:" + shlex.join([sys.executable, str(Path(__file__).with_name("engine.py")), manner])


def against(name, games=2, timeout=60, **options):
    opponent = builtin_opponent(name, GAME, timeout)
    return play_match(GAME, builtin_opponent("random", GAME), opponent, games, **{"seed": 0, **options})


@pytest.mark.parametrize(
    ("manner", "kind", "detail"),
    [
        ("crash", "crash", "out of cheese"),
        ("hang", "hang", "no answer"),
        ("C3", "illegal move", "C3 at move"),
        ("Z99", "illegal move", "not a point"),
        ("refuse", "protocol error", "refused 'genmove"),
        ("babble", "protocol error", "over 1 MB"),
    ],
)
def test_a_failing_engine_is_reported_and_never_counted_as_beaten(manner, kind, detail):
    before = set(psutil.Process().children(recursive=True))
    match = against(engine(manner), timeout=0.5 if manner == "hang" else 60)
    summary = match.summary()
    assert (summary["games"], summary["wins"], summary["score"], summary["interval"]) == (0, 0, None, None)
    assert [(each["seat"], each["kind"]) for each in summary["failures"]] == [("black", kind), ("white", kind)]
    assert detail in match.failure_notice()
    assert not any("win_rate" in key for key in match.metrics())
    assert all(map(is_gone, set(psutil.Process().children(recursive=True)) - before))


def test_an_engine_that_always_fails_is_given_up_on():
    assert len(against(engine("crash"), games=1000).failures) == 3


def test_a_resignation_is_our_win():
    match = against(engine("resign"))
    assert [seat["wins"] for seat in match.summary()["seats"]] == [1, 1]
    assert [b"RE[B+R]" in text for _, text in match.records()] == [True, False]


def test_an_engine_is_found_where_gnu_go_is(gnugo):
    assert against("gtp:gnugo --mode gtp --level 0 --chinese-rules --positional-superko").summary()["games"] == 2


def test_chatter_and_carriage_returns_are_tolerated():
    assert against(engine("chatty")).summary()["wins"] == 2


def test_the_command_meets_no_shell(tmp_path):
    assert against(f"{engine('pass')} ; touch {tmp_path}/ran $(touch {tmp_path}/ran)").summary()["games"] == 2
    assert not (tmp_path / "ran").exists()


def test_gnu_go_beats_random_play_in_games_that_follow_the_seed_and_not_the_threads(gnugo):
    one, two, other = against("gnugo:1", 8), against("gnugo:1", 8, threads=2), against("gnugo:1", 8, seed=1)
    assert one.finished == two.finished != other.finished
    assert (one.failures, one.summary()["distinct_games"]) == ([], 8)
    assert one.summary()["losses"] >= 7
