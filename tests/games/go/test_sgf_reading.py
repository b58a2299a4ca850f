import numpy as np
import pytest

from league import InputError
from league.games.go.game import Go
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
        ("黑棋先行，这是一盘很精彩的围棋比赛", "gbk", ""),
        ("이세돌", "euc-kr", "EUC-KR"),
        ("Jürgen Müller", "latin-1", "UTF-8"),
        ("Jürgen Müller", "latin-1", "no-such-charset"),
    ],
)
def test_charsets(read, name, charset, declared):
    record = read(PLAIN.format(name).replace("GM", f"CA[{declared}]GM" if declared else "GM").encode(charset))
    assert (record.says("PB"), rows(record.final)) == (name, FINAL)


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


@pytest.mark.parametrize(("komi", "ours"), [(7, 7), (6.75, 6.5), (-0.25, -0.5), (375, 81)])
def test_any_komi_becomes_one_that_decides_games_alike(komi, ours):
    assert Position(9).game(komi).komi == ours
