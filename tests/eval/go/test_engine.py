import io
import re
import shlex
import subprocess

import pytest

from league import evaluate
from league.eval.go import manners
from league.eval.go.clock import Clock
from league.eval.go.engine import Engine
from league.eval.go.manners import GoPlayer
from league.eval.go.protocol import serve
from tests.commands import LEAGUE, league
from tests.fakes import GO5

KO = [f"play {each}" for each in ("b B1", "w C1", "b A2", "w D2", "b B3", "w C3", "w B2", "b C2")]
# Black's wall on C, white's on D with two eyes, and a white stone that is dead.
SETTLED = [
    *(f"play b {each}" for each in ("C1", "C2", "C3", "C4", "C5", "B3", "A3")),
    *(f"play w {each}" for each in ("D1", "D2", "D3", "D4", "D5", "E2", "E4", "A5")),
]


@pytest.fixture
def ask(go_advisors):
    def ask(*lines, simulations=0, plays_out=False):
        sink, lines = io.BytesIO(), [each if isinstance(each, bytes) else each.encode() for each in lines]
        serve(Engine(go_advisors(simulations), plays_out, seed=0).answer, io.BytesIO(b"\n".join(lines)), sink)
        return [each.rstrip() for each in sink.getvalue().decode().split("\n\n")[:-1]]

    return ask


def test_lines_are_cleaned_and_ids_echoed(ask):
    lines = ["", " # nothing", "7\tprotocol_\x01version\r # why", "8 nonsense", "9", b"name \xff", "x" * 70_000]
    replies = ["=7 2", "?8 unknown command", "?9 unknown command", "? syntax error", "? line too long"]
    assert ask(*lines, "quit", "name") == [*replies, "="]


def test_every_listed_command_is_known(ask):
    names = ask("list_commands")[0].split()[1:]
    assert {"lz-analyze", "loadsgf", "time_left", "final_status_list", "set_free_handicap"} < set(names)
    assert ask(*(f"known_command {each}" for each in [*names, "answer"])) == ["= true"] * len(names) + ["= false"]


@pytest.mark.parametrize(
    ("lines", "last"),
    [
        (["boardsize 19"], "? unacceptable size"),
        (["boardsize five"], "? syntax error"),
        (["komi nan"], "? syntax error"),
        (["play green A1"], "? syntax error"),
        (["play b I1"], "? syntax error"),
        (["play b F1"], "? illegal move"),
        (["play B a1", "play WHITE A1"], "? illegal move"),
        (["play b A2", "play b B1", "play w A1"], "? illegal move"),
        ([*KO, "play w B2"], "? illegal move"),
        ([*KO, "play w pass", "play b pass", "play w B2"], "="),
        ([*KO, "undo", "list_stones w"], "= C1 B2 D2 C3"),
        (["play b A1", "clear_board", "undo"], "? cannot undo"),
        (["set_free_handicap B2 D4", "undo"], "? cannot undo"),
        (["set_free_handicap B2 D4", "list_stones black"], "= B2 D4"),
        (["set_free_handicap B2 B2"], "? bad vertex list"),
        (["set_free_handicap B2 pass"], "? bad vertex list"),
        (["play b A1", "place_free_handicap 2"], "? board not empty"),
        (["fixed_handicap 2"], "? invalid number of stones"),
        (["loadsgf missing.sgf"], "? cannot load file"),
        (["komi 2.25", "boardsize 5", "clear_board", *SETTLED, "final_score"], "= B+2.75"),
        (["komi 400", *SETTLED, "final_score"], "= W+395"),
        ([*SETTLED, "final_status_list dead"], "= A5"),
    ],
)
def test_replies(ask, lines, last):
    assert ask(*lines)[-1] == last


def test_it_places_a_handicap_and_moves_for_either_colour_after_two_passes(ask):
    lines = ["place_free_handicap 3", "play w pass", "play b pass", "genmove w", "genmove w", "showboard"]
    handicap, *_, board = ask(*lines, simulations=20, plays_out=True)
    assert (len(set(handicap.split()[1:])), board.count("X"), board.count("O")) == (3, 3, 2)


def test_loadsgf_stops_before_a_move_and_takes_the_komi(ask, tmp_path):
    (file := tmp_path / "game.sgf").write_text("(;SZ[5]KM[-3];B[cc];W[aa];B[ee])")
    replies = ask(f"loadsgf {file} 2", "list_stones b", "list_stones w", "final_score", f"loadsgf {file}", "undo")
    assert replies == ["= white", "= C3", "=", "= B+28", "= white", "="]


@pytest.mark.parametrize("simulations", [0, 50])
def test_it_ends_a_game_as_people_do_unless_told_to_play_it_out(ask, simulations):
    for komi, before in [(0.5, []), (0.5, ["play w pass"]), (7.5, ["play w pass"])]:
        assert ask(f"komi {komi}", *SETTLED, *before, "genmove b", simulations=simulations)[-1] == "= pass"
    assert ask(*SETTLED, "play w pass", "genmove b", simulations=simulations, plays_out=True)[-1] != "= pass"
    assert ask("komi 24", *SETTLED, "genmove b", simulations=simulations)[-1] == "= resign"
    assert ask("play b pass", "genmove w", simulations=simulations)[-1] != "= pass"


def test_analysis_streams_until_the_next_command_and_follows_komi():
    command = [*LEAGUE, "gtp", "--checkpoint", GO5, "--simulations", "0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as engine:
        rates = []
        for komi in (-10, 24):
            engine.stdin.write(f"komi {komi}\n3 lz-analyze B interval 10\n")
            head = [engine.stdout.readline() for _ in range(5)]
            assert head[:3] == ["= \n", "\n", "=3 \n"]
            visits = [sum(map(int, re.findall(r"visits (\d+)", line))) for line in head[3:]]
            assert 0 < visits[0] < visits[1]
            rates.append(int(re.match(r"info move (\w+) visits \d+ winrate (\d+) prior \d+ order 0 pv \1", head[3])[2]))
            engine.stdin.write("\n")
            while engine.stdout.readline() != "\n":
                pass
        engine.stdin.write("lz-genmove_analyze b 10\nquit\n")
        assert (engine.wait(), rates[0] > rates[1]) == (0, True)  # with its input still open
        assert re.fullmatch(r"= \nplay [A-E][1-5]\n\n= \n\n", engine.stdout.read())


def test_our_own_referee_accepts_its_games(go_run):
    engine = shlex.join([*LEAGUE, "gtp", "--checkpoint", str(GO5), "--capture-all-dead", "--simulations", "8"])
    (result,) = evaluate("first", run_dir=go_run.path, opponents=[f"gtp:{engine}"], games=4)["results"]
    assert (result["failures"], result["losses"]) == ([], 4)


def test_another_game_is_refused_on_stderr(tic_tac_toe_run):
    done = league("gtp", "--checkpoint", ".", cwd=tic_tac_toe_run.path, typed="name\n")
    assert (done.returncode, done.stdout, "plays only go5 to go19" in done.stderr) == (2, "", True)


@pytest.mark.parametrize("settings", [(10, 0, 0), (0, 5, 3), (3, 1, 1)])
def test_using_every_allowance_never_loses_on_time(settings):
    clock, (left, period, stones), to_play = Clock(*settings), settings, 0
    for move in range(150):
        clock.spend(seconds := clock.allowance(max(1, 81 - 2 * move)))
        left -= seconds
        if left < 0 and not to_play and stones:
            left, to_play = left + period, stones
        assert seconds > 0 <= left
        left, to_play = (period, stones) if to_play == 1 else (left, max(0, to_play - 1))


def test_a_clock_with_no_time_cuts_the_search_short(ask):
    assert Clock(0, 1, 0).allowance(81) == float("inf")
    reply = ask("time_settings 60 0 0", "time_left b 0 0", "lz-genmove_analyze b", simulations=5000)[-1]
    assert 0 < sum(map(int, re.findall(r"visits (\d+)", reply))) <= 8


@pytest.mark.parametrize(("stones", "plays_out"), [([], False), (SETTLED, True)])
def test_a_move_pays_for_playouts_only_where_it_might_be_needless(ask, monkeypatch, stones, plays_out):
    counted, count = [], GoPlayer.count
    monkeypatch.setattr(manners, "_NEARLY_OVER", 0.0)
    monkeypatch.setattr(manners, "_UNDER_WAY", 0.0)
    monkeypatch.setattr(GoPlayer, "count", lambda *given: counted.append(given) or count(*given))
    ask("komi 0.5", *stones, "genmove b")
    assert bool(counted) == plays_out
