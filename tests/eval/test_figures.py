"""What a match reports and prints: par, money, self-play, any scale, and guesses that its games disprove."""

import dataclasses

import numpy as np
import pytest
from scipy.stats import ttest_1samp

from league import evaluate
from league.api.tournament import Tournament
from league.cli.evaluation_view import print_report, results_table
from league.cli.match_lines import match_line, match_table
from league.eval.match import play_match
from league.games.protocol import Game
from league.games.registry import make_game
from league.policies.players import Entrant, RandomPlayer
from tests.eval import small_games
from tests.eval.policies import Always
from tests.eval.small_games import OneRound, false_partners, lottery
from tests.eval.test_teams import HIGHEST, LOWEST
from tests.fakes import ScriptedBatch, save_untrained

RANDOM = Entrant("random", RandomPlayer)


def at_random(game, games):
    return play_match(game, RANDOM, RANDOM, games, seed=0)


def against_itself(game, games):
    player = Tournament(game).entrant("self", Always(0))
    return play_match(game, player, player, games, seed=0)


def logged(match):
    return {key.rpartition("/")[2]: value for key, value in match.metrics().items()} | {"step": 7}


class Scripted(Game):
    """The first seat makes every move, for fixed rewards."""

    def __init__(self, rewards, truncated=False, **spec):
        self.spec = dataclasses.replace(ScriptedBatch.spec, zero_sum=True, **spec)
        self.arguments = [0] * len(rewards), rewards, truncated

    def batch(self, size):
        return ScriptedBatch(*self.arguments)


def test_par_is_a_third_where_one_of_three_wins_and_follows_the_games_where_two_may():
    match = at_random(make_game("kuhn_poker(players=3)"), 30)
    assert (match.summary()["par"], match.summary()["par_return"]) == (pytest.approx(1 / 3), 0)
    assert results_table([match.summary()]).splitlines()[1].split()[9] == "0.333"
    match = at_random(OneRound(lambda picks, random: random.permutation([1, 1, -2]), 3), 30)
    assert match.summary()["par"] == pytest.approx(2 / 3)
    assert match_line("random", logged(match), "abc").endswith("), par 0.67")


def test_training_shows_money_where_stakes_vary_and_wins_where_they_do_not():
    poker, fixed = logged(at_random(lottery(), 400)), logged(at_random(make_game("tic_tac_toe"), 20))
    assert poker["win_rate_a"] > 0.7 > 0 > poker["return_a"]
    total = "return {return:.2f} ({return_low:z.2f} to {return_high:.2f}), par 0.00".format_map(poker)
    assert match_line("random", poker, "ab") == (
        "step 7 against random: earned {return_a:.2f} in 200 games as a, {return_b:.2f} in 200 games as b; ".format_map(
            poker
        )
        + total
    )
    training = {"games_a": 9, "return_a": -0.5, "win_rate_a": 0.75}
    assert match_table({"random": poker, "self": training}, "ab").splitlines()[2].split()[:2] == ["self", "-0.50"]
    assert "won" in match_line("random", fixed, "xo")
    assert match_table({"random": fixed}, "xo").startswith("Won against")


def test_stakes_vary_in_poker_before_the_larger_ones_have_come_up():
    summary = play_match(make_game("kuhn_poker"), LOWEST, LOWEST, 10, seed=0).summary()
    assert summary["stakes_vary"]
    assert "Return" in results_table([summary])


def test_against_itself_every_seat_counts_and_a_game_is_one_sample():
    match = against_itself(OneRound(lambda picks, random: random.normal() + np.array([0, 10]), zero_sum=False), 31)
    summary, returns = match.summary(), np.array([each.returns for each in match.finished])
    assert [each["games"] for each in (summary, *summary["seats"])] == [31, 31, 31]
    assert [seat["mean_return"] for seat in summary["seats"]] == pytest.approx(returns.mean(0))
    assert summary["return_interval"] == pytest.approx(ttest_1samp(returns.mean(1), 0).confidence_interval())


def test_eval_against_self_counts_both_seats_but_not_for_a_searcher(tmp_path):
    checkpoint = save_untrained(tmp_path / "c", "tic_tac_toe")
    (result,) = evaluate(checkpoint, opponents=["self"], games=7)["results"]
    x, o = result["seats"]
    assert (x["games"], o["games"], x["wins"], x["draws"]) == (7, 7, o["losses"], o["draws"])
    assert (result["score"], result["interval"]) == (0.5, [0.5, 0.5])
    assert result["wins"] + result["draws"] + result["losses"] == result["games"] == 7
    (result,) = evaluate(checkpoint, opponents=["self"], games=2, simulations=2)["results"]
    assert [seat["games"] for seat in result["seats"]] == [1, 1]


@pytest.mark.parametrize("stake", [1e-30, 1e-7, 1e20])
def test_any_stake_gives_the_same_figures_and_prints_them(stake):
    usual, scaled = at_random(lottery(), 40).summary(), (match := at_random(lottery(stake), 40)).summary()
    for key in ("wins", "draws", "losses", "interval", "par", "stakes_vary"):
        assert scaled[key] == usual[key]
    assert np.divide(scaled["return_interval"], stake) == pytest.approx(usual["return_interval"])
    printed = f"{usual['seats'][0]['mean_return'] * stake:.2e}"
    assert printed in results_table([scaled])
    assert printed in match_line("random", logged(match), "ab")


def test_a_tiny_exploitability_is_not_printed_as_none(capsys):
    report = {"game": "g", "step": 1, "path": "p", "simulations": 0, "exploitability": 2e-7, "nash_conv": 4e-7}
    print_report(report | {"results": [at_random(lottery(), 2).summary()]})
    assert "Exploitability 2.00e-07 (NashConv 4.00e-07)" in capsys.readouterr().out


@pytest.mark.parametrize("stake", [1, 1e9])
def test_rewards_that_cancel_but_for_rounding_are_a_draw(stake):
    rewards = np.outer([1 / 3, 1 / 7, -10 / 21], [stake, -stake])
    assert rewards.astype(np.float32).sum(0, np.float64).all()
    summary = at_random(Scripted(rewards), 1).summary()
    assert (summary["draws"], summary["mean_return"]) == (1, 0)


def test_a_returns_interval_stays_within_what_the_game_can_pay():
    game = OneRound(lambda picks, random: [1, -1] if picks[0] or picks[1] else [-1, 1], return_bound=1.0)
    assert play_match(game, HIGHEST, LOWEST, 3, seed=0).summary()["return_interval"] == [-1, 1]
    assert at_random(make_game("tiny_hanabi"), 3).summary()["return_interval"][0] == 0  # it pays from 0 to 10


def test_a_zero_sum_that_the_games_disprove_gives_way_to_returns(tmp_path, caplog):
    name = f"{small_games.__file__}:RarelyGenerous"
    assert (game := make_game(name)).spec.zero_sum
    (result,) = evaluate(save_untrained(tmp_path / "c", name), game=name, opponents=["random"], games=400)["results"]
    assert (result["score"], result["wins"], result["par"], result["mean_return"] > 0) == (None, None, None, True)
    assert caplog.text.count("was taken to be zero-sum") == 1
    stale = logged(at_random(lottery(), 9))  # a run's status keeps the newest value of each key
    assert match_line("random", stale | logged(at_random(game, 400)), "ab").endswith(")")


def test_teams_that_the_games_disprove_are_split_in_every_match(caplog):
    with Tournament(false_partners()) as tournament:
        agreeing, disproving = tournament.play_all([(HIGHEST, LOWEST, 0), (RANDOM, RANDOM, 0)], 8)
    assert {sum(game.actions) for game in agreeing.finished} == {1}
    assert (agreeing.summary()["mean_return"], agreeing.summary()["par"]) == (0.75, 0.25)
    assert caplog.messages.count(disproving.corrections[0]) == 1


def test_a_declared_zero_sum_stands_and_so_does_a_guess_in_a_game_cut_short_unpaid():
    assert at_random(Scripted([[5, 5]]), 1).summary()["draws"] == 1
    guessed = {"return_sum": 1.0, "inferred": ("zero_sum",)}
    assert at_random(Scripted([[0, 0]], truncated=True, **guessed), 1).summary()["draws"] == 1
    assert at_random(Scripted([[5, 5]], truncated=True, **guessed), 1).summary()["draws"] is None
