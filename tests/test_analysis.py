import json
import subprocess

import pytest
from sgfmill import sgf

from league import InputError, analyze
from tests.commands import league
from tests.fakes import GO5, save_untrained

# Black's stones are in atari, and it plays in the corner. B2 would capture, live, and win by 4.5.
BLUNDER = """(;SZ[5]KM[-7.5]PB[名人]CA[GBK]AB[ac][bc][cc][dc][dd][ae][be][ce]AW[ab][bb][cb][db][ec][ad][cd][ed][de][eb]
PL[B];B[aa]C[mine \\] kept](;W[bd])(;W[ee]C[a variation]))"""


def test_it_finds_a_planted_blunder_and_keeps_all_that_the_record_had(gnugo, tmp_path):
    (tmp_path / "game.sgf").write_bytes(BLUNDER.encode("gbk"))
    done = league("analyze", "game.sgf", "--checkpoint", GO5, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "The largest mistakes:\nMove 1, black A5, loses" in done.stdout

    game = sgf.Sgf_game.from_bytes((tmp_path / "game-analysed.sgf").read_bytes())
    (first,) = game.get_root()
    assert (game.get_player_name("b"), first.get("BM"), first[1].get("C")) == ("名人", 1, "a variation")
    assert first.get("C").startswith("mine ] kept\n\nleague: black wins")
    assert ((1, 1), "1") in first.get("LB")
    loaded = subprocess.check_output([gnugo, "--mode", "gtp"], input=b"loadsgf game-analysed.sgf\n", cwd=tmp_path)
    assert loaded.startswith(b"= black")

    report = analyze(tmp_path / "game.sgf", GO5, simulations=100)
    assert (report["mistakes"], report["moves"][0]["preferred"][0]) == ([1], "B2")
    assert report["start"]["black_win_rate"] > 0.8 > 0.2 > report["moves"][0]["black_win_rate"]
    assert json.loads(json.dumps(report))["out"].endswith("game-analysed-2.sgf")


def test_a_record_is_judged_by_its_own_komi_and_rules(tmp_path):
    def report(facts):
        (file := tmp_path / "game.sgf").write_text(f"(;SZ[5]{facts}AB[bb][dd];W[cc];B[cb];W[];B[])")
        return analyze(file, GO5, simulations=0)

    fox, japanese = report("KM[375]AP[foxwq]"), report("KM[4.5]RU[Japanese]HA[2]")
    assert (fox["komi"], japanese["komi"], japanese["rules"]) == (7.5, 4.5, "Japanese")
    assert fox["moves"] == report("KM[7.5]")["moves"]
    assert japanese["moves"] == report("KM[6.5]")["moves"]  # black has placed two stones more
    assert ["KM[375]" in fox["notices"][0], "territory" in japanese["notices"][0]] == [True, True]


def test_what_it_cannot_do_is_refused_and_nothing_is_written_over(tmp_path):
    other_game = save_untrained(tmp_path / "other.safetensors", "tic_tac_toe")
    (small := tmp_path / "small.sgf").write_text("(;SZ[5];B[cc])")
    (large := tmp_path / "large.sgf").write_text("(;B[cc])")
    for call, cause in [
        (lambda: analyze(large, GO5), "large.sgf is a game on 19x19, and this checkpoint plays 5x5"),
        (lambda: analyze(small, GO5, out=small), "is not written over"),
        (lambda: analyze(small, GO5, out=tmp_path / "no/out.sgf"), "folder is missing"),
        (lambda: analyze(tmp_path / "none.sgf", GO5), "none.sgf: No such file"),
        (lambda: analyze(small, other_game), "only go5 to go19"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()
    assert (small.read_text(), len(list(tmp_path.iterdir()))) == ("(;SZ[5];B[cc])", 3)
