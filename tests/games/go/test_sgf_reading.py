import itertools

import numpy as np
import pytest

from league import InputError
from league.games.go.game import Go
from league.games.go.notation import vertex
from league.games.go.position import Position
from league.games.go.sgf.reading import read_record
from league.games.go.sgf.tree import parse, serialise
from league.games.protocol import Episode
from tests.fakes import ONLY, play

PLAIN = "(;FF[4]GM[1]SZ[5]KM[6.5]PB[{}]AB[aa][ba]\n;W[cc];B[];W[de])"
FINAL = "XX.../...../..O../...../...O."


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "game.sgf").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_record(tmp_path / "game.sgf")

    return read


def rows(position):
    return "/".join("".join("XO."[each] for each in row) for row in position.stones.reshape(position.size, -1)[::-1])


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.replace("\n", "\r\n").replace("B[]", "B[tt]"),
        "Subject: my game (the good one)\n\n" + PLAIN + "\n-- \nsent by mail",
        PLAIN.replace("(;", "(\n").replace("6.5", "6,5"),
        "( ;GaMe[1] SiZe [5] KoMi[6.50] AddBlack[aa]\n[ba] ; White[cc] ; Black[tt] ; White[de] )",
        "(;SZ[5:5]KM[6.5];AB[aa:cb]AE[ca][ab:cb];W[C3];B[Pass];W[D1])",
        "(;SZ[5]KM[6.5]AB[aa][ba]C[a \\] ;B[ee\\] (;\\\\];W[cc](;B[](;W[de])(;W[ee]))(;B[bb]))",
        "(;SZ[5]KM[6.5]AB[aa][ba];W[cc](;B[];W[de]);B[bb])",
        PLAIN + "(;SZ[9];B[aa])",
    ],
)
def test_each_way_to_write_a_game_reads_the_same(read, text):
    record = read(text)
    assert (rows(record.final), record.komi, [each.action for each in record.moves]) == (FINAL, 6.5, [12, 25, 3])
    assert parse(serialise(record.tree))[0] == record.tree


@pytest.mark.parametrize(
    ("name", "charset", "declared"),
    [
        *(("本因坊", each, "") for each in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        ("本因坊", "utf-8", "GB2312"),
        ("本因坊", "utf-16", "UTF-8"),
        ("ゾウの表", "shift_jis", "Shift_JIS"),  # its second bytes include ] and \
        ("黒番のゾウさんは、この対局の棋譜を発表", "shift_jis", ""),
        ("朴廷桓 乚", "gbk", "GB2312"),
        ("이세돌", "euc-kr", "EUC-KR"),
        ("René", "cp1252", "ISO-8859-1"),
        ("黑棋先行，这是一盘很精彩的围棋比赛", "gbk", ""),
        ("흑이 먼저 두고, 이 바둑은 매우 재미있는 대국입니다", "euc-kr", "EUC-KR"),
        *((each, "utf-8", "") for each in ("é", "½ ×", "●○△", "😀", "charset=big5 é")),
        ("Jürgen Müller", "latin-1", "UTF-8"),
        ("Jürgen Müller", "latin-1", "no-such-charset"),
    ],
)
def test_charsets(read, name, charset, declared):
    record = read(PLAIN.format(name).replace("GM", f"CA[{declared}]GM" if declared else "GM").encode(charset))
    assert (record.says("PB"), rows(record.final)) == (name, FINAL)


@pytest.mark.parametrize(("name", "charset"), [("朴廷桓 乚", "gbk"), ("이세돌", "euc-kr")])
def test_the_board_is_right_where_a_name_is_too_short_to_show_its_charset(read, name, charset):
    assert rows(read(PLAIN.format(name).encode(charset)).final) == FINAL


def test_a_record_is_history_even_where_it_retakes_a_ko_or_is_suicide(read):
    record = read("(;SZ[5]AB[be][ad][bc][da][eb]AW[ce][dd][cc][bd];B[cd];W[bd];B[cd];W[ea])")
    assert rows(record.final) == "...X./....X/.XO../X.XO./.XO.."


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not SGF"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not SGF"),
        (PLAIN[:-1], "cut short"),
        (PLAIN[:-3], "cut short"),
        ("(;GM[3];B[aa])", r"not a game of Go, but GM\[3\]"),
        ("(;SZ[9:13])", "not a square"),
        ("(;SZ[5]KM[lots])", "komi"),
        ("(;SZ[5];B[aa];W[aa])", "after move 1, A5 is taken"),
        ("(;SZ[5];B[af])", r"\[af\] is not a point of its 5x5 board"),
        ("(;SZ[5]\n;B[aa]]\n)", "line 2"),
        ("(;SZ[5]" + "(;" * 1001 + ")" * 1002, "nested over 1,000"),
        ("(;SZ[5]" + ";B[]" * 1001 + ")", "1,000 moves at most"),
        ("(" + ";" * 100_001 + ")", "over 100,000 nodes"),
        ("(;C[" + "x" * 2_000_000 + "])", "over 2 MB"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_file_is_named_with_its_defect(read, content, cause):
    with pytest.raises(InputError, match=rf"Cannot read .*game\.sgf: .*{cause}"):
        read(content)


def test_a_replayed_game_looks_to_the_network_as_it_did_when_played(read):
    game, random = Go(5), np.random.default_rng(0)
    for _ in range(10):
        batch, actions, seen, over = game.batch(1), [], [], False
        while not over:
            seen.append((batch.observe(ONLY, batch.to_move(ONLY)), batch.legal(ONLY)))
            actions.append(random.choice(np.flatnonzero(seen[-1][1][0])))
            over = play(batch, actions[-1:]).terminated[0]
        replays = [move.before.batch(7.5) for move in read(game.record(Episode(actions, "ab")).content).moves]
        np.testing.assert_equal([(each.observe(ONLY, each.to_move(ONLY)), each.legal(ONLY)) for each in replays], seen)


@pytest.mark.parametrize(
    ("facts", "komi", "notice"),
    [
        ("KM[375]RU[Chinese]AP[GNU Go:3.8]AP[foxwq]", 7.5, "read as a komi of 7.5"),
        ("KM[375]", 7.5, "read as"),  # saved again by an editor
        ("KM[650]AP[foxwq]", 6.5, "read as"),
        ("KM[750]RU[Chinese]AP[foxwq]", 7.5, "read as"),
        ("KM[325]RU[Chinese]AP[foxwq]", 6.5, "read as"),
        ("KM[350]RU[Chinese]AP[foxwq]", 7, "read as"),
        ("KM[-650]AP[foxwq]", -6.5, "read as"),
        ("KM[50]AP[foxwq]", 0.5, "read as"),
        ("KM[3.75]RU[Chinese]", 7.5, "read as"),
        ("KM[0]HA[0]AP[foxwq]", 0, "Fox also writes KM[0]"),
        ("KM[99]", 99, "more than the board holds"),
        ("", None, "gives no komi"),
        ("KM[0]HA[1]AP[foxwq]", 0, ""),
        ("KM[7.5]AP[foxwq]", 7.5, ""),
        ("KM[50]", 50, ""),
        ("KM[3.5]RU[Chinese]", 3.5, ""),
    ],
)
def test_komi_is_read_in_points(read, caplog, facts, komi, notice):
    record = read(f"(;SZ[9]{facts};B[ee])")
    assert record.komi == komi
    assert notice in caplog.text and bool(caplog.text) == bool(notice)


@pytest.mark.parametrize(
    ("rest", "stones", "notice"),
    [
        ("HA[2];W[ee]", "C3 G7", "put on C3 G7"),
        ("HA[4]", "C3 G3 C7 G7", "put on"),
        ("HA[2];W[cg]", "", "judged without"),  # on C3, so they were elsewhere
        ("HA[3];B[aa];W[ee]", "", "judged without"),
        ("HA[12];W[ee]", "", "judged without"),
        ("HA[2];B[aa];B[bb];W[ee]", "", ""),
        ("HA[2];B[aa];W[];B[bb];W[ee]", "", ""),
        ("HA[2];AB[aa][bb];W[ee]", "B8 A9", ""),
        ("HA[1];B[ee]", "", ""),
    ],
)
def test_a_handicap_with_no_stones_gets_the_usual_ones_or_a_notice(read, caplog, rest, stones, notice):
    record = read(f"(;SZ[9]KM[0.5]{rest})")
    assert " ".join(vertex(each, 9) for each in np.flatnonzero(record.positions[0].stones == 0)) == stones
    assert notice in caplog.text and bool(caplog.text) == bool(notice)
    assert ("AB[" in serialise(record.tree)) == bool(stones)  # so that the annotated copy shows them


@pytest.mark.parametrize(
    ("facts", "komi", "notice"),
    [
        ("HA[3]", 0.5, ""),
        ("HA[3]RU[Tromp-Taylor]", 0.5, ""),
        ("HA[3]RU[Chinese]", 3.5, "add 3 to the komi"),
        ("RU[chinese]", 3.5, "add 3 to the komi"),
        ("HA[3]RU[AGA]", 2.5, "add 2 to the komi"),
        ("HA[3]RU[Japanese]", 2.5, "converted to territory"),
        ("HA[3]RU[jp]RE[B+4.5]", 3.5, "converted to territory"),  # black is known to have played last
        ("HA[3]RU[house]", 0.5, "unknown rules, RU[house]"),
    ],
)
def test_the_rules_become_a_komi_that_holds_for_the_whole_game(read, caplog, facts, komi, notice):
    record = read(f"(;SZ[9]KM[0.5]{facts}AB[cc][gc][cg];W[ee];B[gg];W[ed];B[ef])")
    assert {record.scoring.area_komi(each) for each in record.positions} == {komi}
    assert notice in caplog.text and bool(caplog.text) == bool(notice)


def test_a_japanese_lead_is_territory_and_prisoners(read):
    game, random = Go(5, komi=0), np.random.default_rng(0)
    for _ in range(10):
        batch, actions, over = game.batch(1), [], False
        while not over:
            actions.append(random.choice(np.flatnonzero(batch.observe(ONLY, batch.to_move(ONLY))[1][0])))
            over = play(batch, actions[-1:]).terminated[0]
        record = read(game.record(Episode(actions, "ab")).content.replace(b"Chinese", b"Japanese"))
        lead = batch.ownership(0, 0)[record.final.stones == 2].sum()
        for before, after in itertools.pairwise(record.positions):
            taken = before.stones[(before.stones != 2) & (after.stones == 2)]
            lead += (taken == 1).sum() - (taken == 0).sum()
        assert batch.black_lead(0) - record.scoring.area_komi(record.final) == lead


@pytest.mark.parametrize(("komi", "ours"), [(7, 7), (6.75, 6.5), (-0.25, -0.5), (375, 81)])
def test_any_komi_becomes_one_that_decides_games_alike(komi, ours):
    assert Position(9).game(komi).komi == ours
