import subprocess
import sys

from league.eval.extensions import interactive_game
from league.eval.go.human import InteractiveGo
from league.eval.human import InteractiveGame
from tests.fakes import flat_advisor, save_untrained

USING_ANOTHER_GAME = """
import sys

import league
import league.cli.analysis_view
import league.cli.main
import league.dashboard.server
import league.runtime.launch
import league.runtime.workers.actor
import league.runtime.workers.evaluator
from league.cli import study_commands

league.compare, league.exploit, league.export, league.train
league.load(sys.argv[1])
league.evaluate(sys.argv[1], games=2)
study_commands.play(sys.argv[1], simulations=10)
print("\\nImported:", [name for name in sys.modules if name.startswith("league.games.go")])
"""


def test_using_another_game_does_not_import_go(tmp_path):
    command = [sys.executable, "-c", USING_ANOTHER_GAME, save_untrained(tmp_path / "c", "tic_tac_toe")]
    done = subprocess.run(command, input="hint\n4\nresign\n", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith("You resigned.\n\nImported: []\n")


def test_only_our_own_go_is_played_by_gos_customs():
    names = "go5", "tic_tac_toe", "openspiel:go(board_size=5)"
    played = [type(interactive_game(flat_advisor(name, 0), None, 0)) for name in names]
    assert played == [InteractiveGo, InteractiveGame, InteractiveGame]


def test_a_hint_gives_a_lead_and_ownership_only_in_go(go_advisors):
    go = interactive_game(go_advisors(0).draw(0), 1, 0, [12]).hint()
    assert ", with a lead of " in go["text"]
    assert (len(go["ownership"]), go["ownership"][12] > 0) == (25, True)  # black's, though white is to move
    other = interactive_game(flat_advisor("tic_tac_toe", 0), 0, 0).hint()
    assert ("lead" in other["text"], "ownership" in other) == (False, False)
