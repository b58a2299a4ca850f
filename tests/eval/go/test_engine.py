import dataclasses
import importlib.metadata
import io
import math
import re
import shlex
import subprocess

import numpy as np
import pytest

from league import evaluate
from league.eval.go import endgame
from league.eval.go.clock import Clock
from league.eval.go.endgame import GoPlayer
from league.eval.go.engine import Engine
from league.eval.go.protocol import parse, serve
from league.games.go.sgf.reading import read_record
from league.policies.search import Advisor
from tests.commands import LEAGUE, league
from tests.fakes import GO5, save_untrained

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


def test_commands_saved_by_notepad_are_read(ask):
    assert ask("1 protocol_version\r\n2 protocol_version\r\n".encode("utf-8-sig")) == ["=1 2", "=2 2"]


def test_every_listed_command_is_known(ask):
    names = ask("list_commands")[0].split()[1:]
    assert {"lz-analyze", "loadsgf", "time_left", "final_status_list", "set_free_handicap"} < set(names)
    assert {"kgs-time_settings", "kgs-genmove_cleanup", "lz-genmove_analyze", "printsgf"} < set(names)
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
        # Black has 8 points of territory and a prisoner, and white has 3 points.
        (["kgs-rules japanese", "clear_board", "komi 0.5", *SETTLED, "final_score"], "= B+5.5"),
        (["kgs-rules chinese", "komi 0.5", "set_free_handicap C1 C2", *SETTLED[2:], "final_score"], "= B+2.5"),
        (["kgs-rules aga", "komi 0.5", "set_free_handicap C1 C2", *SETTLED[2:], "final_score"], "= B+3.5"),
        (["kgs-rules new_zealand", "komi 0.5", "set_free_handicap C1 C2", *SETTLED[2:], "final_score"], "= B+4.5"),
        (["kgs-rules chess"], "? unknown rules"),
        (["kgs-time_settings fischer 1 2"], "? syntax error"),
        (["kgs-time_settings byoyomi 600 30"], "? syntax error"),
        (["lz-analyze 10 avoid b C3"], "? syntax error"),
        (["lz-analyze 10 allow C3 1"], "? syntax error"),
        (["lz-analyze 10 avoid b A1:pass 1"], "? syntax error"),
        (["lz-analyze interval"], "? syntax error"),
        (["printsgf missing/game.sgf"], "? cannot save file: No such file or directory"),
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


def test_it_does_not_pass_first_while_a_border_is_open_though_its_policy_wants_a_needless_move(ask, monkeypatch):
    advise = Advisor.advise
    monkeypatch.setattr(
        Advisor, "advise", lambda *given, **more: dataclasses.replace(advise(*given, **more), shares=np.eye(26)[0])
    )
    monkeypatch.setattr(GoPlayer, "_may_end", lambda *_: True)
    assert ask(*SETTLED, "genmove b")[-1] == "= pass"
    assert ask(*(each for each in SETTLED if each != "play b C5"), "play b B5", "play b B4", "genmove b")[-1] == "= C5"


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


def variations(reply):
    return [each.split() for each in re.findall(r" pv ((?:(?:[A-E][1-5]|pass) ?)+)", reply)]


def test_lizzie_accepts_the_version_which_still_names_our_own(ask):
    version = ask("version")[0].split()[1]
    assert int(version.split(".")[1]) >= 15
    assert version.endswith(importlib.metadata.version("selfplay-league"))


@pytest.mark.parametrize(
    ("before", "asked", "wanted"),
    [
        ([], "10 allow b A1 1", {"A1"}),
        (["play b C3"], "w interval 10 minmoves 5 allow W a1,C3 1", {"A1"}),
        ([], "avoid b A1:E4,B5:E5 1 10", {"A5"}),
        ([], "allow b A1,A2 1 avoid b A2 1 allow w C3 2", {"A1"}),
        ([], "avoid b E5:A1,pass,resign 1", {"pass"}),
        (SETTLED, "b allow b E3 1", {"pass"}),  # a suicide
        (SETTLED, "w allow w E3 1", {"E3"}),  # its own eye
    ],
)
def test_analysis_keeps_to_the_moves_that_are_allowed(ask, before, asked, wanted):
    assert {line[0] for line in variations(ask(*before, f"lz-analyze {asked}")[-1])} == wanted


def test_a_restriction_holds_for_its_colour_and_its_number_of_moves(ask):
    def lines(restrictions):
        return variations(ask(f"lz-genmove_analyze b {restrictions}", simulations=200)[0])

    assert lines("")[0][0] == "C3"
    assert lines("allow b A1 1 avoid w C3 1")[0][:2] == ["A1", "C3"]
    assert lines("allow b A1 1 avoid w C3 2")[0][1] != "C3"
    assert lines("allow b A1 1 allow w A2 2")[0][:3] == ["A1", "A2", "C3"]
    assert not any("C3" in line for line in lines("avoid b C3 30 avoid w C3 30"))


def test_it_neither_passes_nor_resigns_where_that_is_to_be_avoided(ask):
    for komi in (0.5, 24):
        reply = ask(f"komi {komi}", *SETTLED, "lz-genmove_analyze b avoid b pass,resign 1")[-1]
        assert re.search("play [AB][1-5]$", reply)


def test_a_cleanup_captures_the_dead_stones_and_then_passes(ask):
    turns = ["play w pass", "kgs-genmove_cleanup b"] * 7
    replies = ask("komi 0.5", *SETTLED, *turns, "list_stones w")
    assert replies[len(SETTLED) + 2] != "= pass" == replies[-2]
    assert replies[-1] == "= D1 D2 E2 D3 D4 E4 D5"


@pytest.mark.parametrize(
    ("settings", "left", "least", "most"),
    [
        ("none", None, math.inf, math.inf),
        ("absolute 250", None, 5, 11),
        ("canadian 0 100 10", None, 5, 11),
        ("canadian 600 100 10", "20 5", 2, 5),
        ("byoyomi 0 30 5", None, 25, 30),
        ("byoyomi 600 30 5", "30 5", 25, 30),  # five periods, each for one stone
        ("byoyomi 250 30 0", None, 5, 11),
    ],
)
def test_kgs_time_systems(go_advisors, monkeypatch, settings, left, least, most):
    engine, allowed, allowance = Engine(go_advisors(0), plays_out=True, seed=0), [], Clock.allowance
    monkeypatch.setattr(Clock, "allowance", lambda *given: allowed.append(allowance(*given)) or allowed[-1])
    lines = ["time_settings 1 0 0", f"kgs-time_settings {settings}", *[f"time_left b {left}"] * bool(left)]
    for line in [*lines, "genmove b", "genmove b"]:
        engine.answer(parse(line.encode()))
    assert [least <= each <= most for each in allowed] == [True, True]


def test_printsgf_writes_a_game_that_reads_back(ask, tmp_path):
    (source := tmp_path / "source.sgf").write_text("(;SZ[5]KM[2]RU[AGA]HA[2]AB[aa][ee];W[cc];AE[aa]AW[ba];W[dd])")
    (copy := tmp_path / "copy.sgf").write_text("an earlier game")
    (notes := tmp_path / "notes.txt").write_text("precious")
    played = [f"loadsgf {source}", "play b pass", "play b A1", "play w B1", "undo"]
    *_, printed, saved, refused = ask(*played, "printsgf", f"printsgf {copy}", f"printsgf {notes}")
    assert (printed, saved, refused[0]) == (f"= {copy.read_text().strip()}", "=", "?")
    assert notes.read_text() == "precious"
    record = read_record(copy)
    assert [(each.before.to_move, each.action) for each in record.moves] == [(1, 12), (1, 8), (0, 25), (0, 0)]
    assert (record.komi, record.scoring.rules, record.scoring.handicap) == (2, "AGA", 2)
    assert ask(f"loadsgf {copy}", "list_stones b", "list_stones w")[1:] == ["= A1 E1", "= D2 C3 B5"]


def test_a_loaded_records_rules_end_with_its_game(ask, tmp_path):
    (file := tmp_path / "game.sgf").write_text("(;SZ[5]KM[0.5]RU[Japanese])")
    replies = ask(f"loadsgf {file}", *SETTLED, "final_score", "clear_board", *SETTLED, "final_score")
    assert [each for each in replies if "+" in each] == ["= B+5.5", "= B+4.5"]


def test_our_own_referee_accepts_its_games(tmp_path):
    engine = shlex.join([*LEAGUE, "gtp", "--checkpoint", str(GO5), "--capture-all-dead", "--simulations", "8"])
    untrained = save_untrained(tmp_path / "untrained.safetensors", "go5")
    (result,) = evaluate(untrained, opponents=[f"gtp:{engine}"], games=4)["results"]
    assert (result["failures"], result["losses"]) == ([], 4)


def test_another_game_is_refused_on_stderr(tmp_path):
    checkpoint = save_untrained(tmp_path / "other.safetensors", "tic_tac_toe")
    done = league("gtp", "--checkpoint", checkpoint, cwd=tmp_path, typed="name\n")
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
    monkeypatch.setattr(endgame, "_NEARLY_OVER", 0.0)
    monkeypatch.setattr(endgame, "_UNDER_WAY", 0.0)
    monkeypatch.setattr(GoPlayer, "count", lambda *given: counted.append(given) or count(*given))
    ask("komi 0.5", *stones, "genmove b")
    assert bool(counted) == plays_out
