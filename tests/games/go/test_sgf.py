import subprocess

import pytest
from sgfmill import sgf

from league.games.go.game import Go
from league.games.protocol import Episode


def test_a_record_reads_back_with_names_as_text():
    name = "gtp:x]RE[B+99] \\ 碁"
    game = sgf.Sgf_game.from_bytes(Go(5, komi=0.5).record(Episode([0, 25, 7, 25, 25], ["main-3", name])).content)
    assert [node.get_move() for node in game.get_main_sequence()[1:4]] == [("b", (0, 0)), ("w", None), ("b", (1, 2))]
    assert (game.get_player_name("w"), game.get_komi(), game.get_root().get("RE")) == (name, 0.5, "B+24.5")


@pytest.mark.parametrize(("komi", "resigned", "result"), [(0, None, "0"), (7.5, None, "W+7.5"), (7.5, 1, "B+R")])
def test_results(komi, resigned, result):
    assert f"RE[{result}]" in Go(5, komi).record(Episode([25, 25], "ab", resigned=resigned)).content.decode()


def test_gnu_go_finds_the_stones_where_we_put_them(gnugo, tmp_path):
    (tmp_path / "game.sgf").write_bytes(Go(9).record(Episode([1, 80], "ab", resigned=0)).content)
    commands = "loadsgf game.sgf\nlist_stones black\nlist_stones white\n"
    replies = subprocess.check_output([gnugo, "--mode", "gtp"], input=commands, text=True, cwd=tmp_path)
    assert replies.split()[2:] == ["=", "B1", "=", "J9"]
