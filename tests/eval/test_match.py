import numpy as np
import pytest

from league.errors import InputError
from league.eval import roshambo
from league.eval.go import opponent as gtp
from league.eval.match import play_match
from league.eval.opponents import builtin_opponent, opponents_for
from league.games.registry import make_game
from league.policies.players import Entrant, RandomPlayer

TIC_TAC_TOE = make_game("tic_tac_toe")


class FirstFree(RandomPlayer):
    def act(self, turns):
        return np.argmax(turns.masks, 1)


def test_seats_alternate_and_replayed_games_are_counted_once():
    match = play_match(TIC_TAC_TOE, Entrant("a", FirstFree), Entrant("b", FirstFree), games=130, seed=0)
    summary = match.summary()
    seats = [
        (each["name"], each["wins"], each["draws"], each["losses"], each["mean_return"]) for each in summary["seats"]
    ]
    assert seats == [("x", 65, 0, 0, 1), ("o", 0, 0, 65, -1)]
    assert (summary["games"], summary["distinct_games"], summary["score"]) == (130, 2, 0.5)
    assert "Only 2 of the 130 games" in match.replay_notice()
    assert (match.metrics()["eval/b/win_rate_x"], match.metrics()["eval/b/win_rate_o"]) == (1, 0)


def test_random_tic_tac_toe_has_its_known_odds():
    random = builtin_opponent("random", TIC_TAC_TOE)
    match = play_match(TIC_TAC_TOE, random, random, games=6000, seed=0)
    x, o = match.summary()["seats"]
    assert [x[key] / 3000 for key in ("wins", "draws", "losses")] == pytest.approx([0.585, 0.127, 0.288], abs=0.03)
    assert o["score"] == pytest.approx(0.288 + 0.127 / 2, abs=0.03)
    assert match.replay_notice() is None


@pytest.mark.parametrize("name", ["tic_tac_toe", "go5(komi=0.5)"])
def test_mcts_beats_random_play(name):
    game = make_game(name)
    match = play_match(game, builtin_opponent("random", game), builtin_opponent("mcts:300", game), 30, 0, threads=2)
    assert match.summary()["games"] == 30
    assert match.summary()["score"] < 0.25


@pytest.mark.parametrize(
    ("game", "name", "cause"),
    [
        ("go9", "mcts", "number of simulations"),
        ("go9", "mcts:0", "number of simulations"),
        ("go9", "gnugo:11", "from 0 to 10"),
        ("go9", "gtp:", "needs a command"),
        ("go9", "gtp:no-such-engine --fast", "no such program"),
        ("go9", "gtp:engine 'open", "No closing quotation"),
        ("tic_tac_toe", "gnugo:1", "plays only go5 to go19"),
        ("kuhn_poker", "mcts:10", "would see what is hidden"),
        (roshambo.GAME, "roshambo:greenburg", "Did you mean.*greenberg"),
        ("kuhn_poker", "roshambo:rockbot", "Its game is"),
        ("repeated_game(stage_game=matrix_rps(),num_repetitions=10)", "roshambo:rockbot", "num_repetitions=1000"),
        ("go5", "roshambo:rockbot", "Its game is"),
    ],
)
def test_a_bad_opponent_is_refused_with_its_cause(game, name, cause):
    with pytest.raises(InputError, match=cause):
        builtin_opponent(name, make_game(game))


def test_gnu_go_is_a_default_only_where_it_can_play(gnugo, monkeypatch):
    assert opponents_for(make_game("go9")) == ["random", "earlier", "gnugo:1"]
    assert opponents_for(TIC_TAC_TOE)[-1] == "mcts:100"
    monkeypatch.setattr(gtp, "find_engine", lambda name: None)
    assert opponents_for(make_game("go9"))[-1] == "mcts:100"
    with pytest.raises(InputError, match="apt install gnugo"):
        builtin_opponent("gnugo:1", make_game("go9"))
