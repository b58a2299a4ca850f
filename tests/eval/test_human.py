import dataclasses
import re

import numpy as np
import pytest

from league import InputError
from league.core.policy import RESIGN
from league.eval.go.human import InteractiveGo
from league.eval.human import InteractiveGame
from league.games.record_files import read_episodes
from league.games.registry import make_game
from league.store import lookup, playable
from tests.commands import league
from tests.eval import small_games
from tests.fakes import flat_advisor, save_untrained


def test_a_person_plays_in_the_terminal_with_slips_a_hint_and_an_undo(tic_tac_toe_run, tmp_path):
    typed = "\n".join(["x(1,7)", "undo", "hnit", "hint", "X(1, 1)", "4", "undo", *"012345678"])
    done = league(
        "play", "--run-dir", tic_tac_toe_run.path, "--seed", 0, "--save-games", "mine", cwd=tmp_path, typed=typed
    )
    assert (done.returncode, done.stderr) == (0, "")
    for expected in (
        "'x(1,7)' is not a legal move here. Did you mean x(1,",
        "You play x in openspiel:tic_tac_toe, against main-300.",
        "Did you mean hint?",
        "no move to take back",
        "To move, x scores",
    ):
        assert expected in done.stdout
    assert "'4' is not a legal move" in done.stdout
    assert done.stdout.count("...\n...\n...") == 2
    assert done.stdout.endswith(
        "You lose. Returns: x -1, o 1.\nThe game is saved in mine/0001-person-vs-main-300.txt.\n"
    )
    ((_, saved),) = read_episodes(tmp_path / "mine/0001-person-vs-main-300.txt", make_game("tic_tac_toe"))
    assert (saved.players, saved.actions[0], saved.returns) == (["person", "main-300"], 0, [-1, 1])


def test_nothing_shown_depends_on_the_other_seats_card():
    shown = {}
    for seed in range(40):
        interactive = InteractiveGame(flat_advisor("kuhn_poker", 0), 1, seed, [0])
        other, own = interactive._batch.openspiel_state(0).history()[:2]
        shown.setdefault(own, {})[other] = (interactive.text(), *interactive.news(), interactive.hint()["text"])
    assert [(len(each), len(set(each.values()))) for each in shown.values()] == [(2, 1)] * 3
    assert len({next(iter(each.values())) for each in shown.values()}) == 3


@pytest.mark.parametrize("name", ["backgammon", "pettingzoo:connect_four", "goofspiel(num_cards=4)"])
def test_an_undo_brings_back_the_same_dice_and_memories(tmp_path, name):
    found = lookup.checkpoint(str(save_untrained(tmp_path / "c", name, core="gru")), None)
    interactive, seen = InteractiveGame(playable.advisors_of(found, make_game(name), None, None).draw(0), 1, 5), []
    for _ in range(3):
        interactive.reply()
        seen.append((interactive.text(), interactive.moves(), interactive.hint()))
        interactive.play(interactive.read(min(interactive.moves().values())))
    for before in reversed(seen):
        interactive = interactive.undone()
        assert (interactive.text(), interactive.moves(), interactive.hint()) == before


def test_go_says_what_is_wrong_with_a_move_and_who_won(go_advisors):
    interactive = InteractiveGo(go_advisors(0).draw(0), 0, 0, [12, 1, 13, 5])
    for typed, cause in [("c3", "C3 is illegal: the point is taken"), ("a 1", "suicide"), ("Z9", "from A1 to E5")]:
        with pytest.raises(InputError, match=cause):
            interactive.play(interactive.read(typed))
    assert "  2(O). . . . 2" in interactive.text()
    interactive.play(RESIGN)
    assert interactive.result() == "You resigned."
    interactive = InteractiveGo(interactive.advisor, 0, 0, [12, 25, 7, 25, 17, 25, 11, 25, 13, 0, 25, 25])
    assert interactive.result() == "You win: B+17.5 by area. Counted as dead: A1."
    assert np.all(interactive.board()["owners"])


@pytest.mark.parametrize("name", ["tic_tac_toe", "kuhn_poker"])
def test_a_hint_says_when_the_checkpoints_values_are_discounted(tmp_path, name):
    found = lookup.checkpoint(str(save_untrained(tmp_path / "c", name)), None)
    discounted = dataclasses.replace(found, checkpoint=found.checkpoint.model_copy(update={"discount": 0.9}))
    hints = [
        InteractiveGame(playable.advisors_of(each, make_game(name), None, 0).draw(0), 0, 0).hint()
        for each in (found, discounted)
    ]
    assert ["after discounting by 0.9 a move" in each["text"] for each in hints] == [False, True]


def test_tiny_stakes_are_won_and_hinted_at(tmp_path):
    name = f"{small_games.__file__}:lottery(stake=1e-7)"
    found = lookup.checkpoint(str(save_untrained(tmp_path / "c", name, return_scale=1e-7)), None)
    advisor = playable.advisors_of(found, make_game(name), None, 0).draw(0)
    assert re.search(r"expects a return of -?\d\.\d\de-\d\d", InteractiveGame(advisor, 0, 0).hint()["text"])
    assert InteractiveGame(advisor, 0, 0, [0, 0]).result() == "You win. Returns: a 1e-07, b -1e-07."
