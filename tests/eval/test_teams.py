"""Partners are played by one player, and win or lose together."""

import dataclasses

import numpy as np
import pytest

from league import Agent, InputError, evaluate
from league.api.tournament import Tournament
from league.core.model import RETURN
from league.eval.exploitability import Tree
from league.eval.human import InteractiveGame
from league.eval.match import play_match
from league.games.registry import make_game
from league.policies.mixture import Mixture
from league.policies.players import Entrant, RandomPlayer
from league.policies.search import Advisor
from tests.eval.policies import Always, Predicting
from tests.eval.small_games import OneRound, Relabelled
from tests.fakes import ONLY, FlatPolicy, play, save_untrained, started


class Lowest(RandomPlayer):
    def act(self, turns):
        return turns.masks.argmax(1)


class Highest(RandomPlayer):
    def act(self, turns):
        return turns.masks.shape[1] - 1 - turns.masks[:, ::-1].argmax(1)


LOWEST, HIGHEST = Entrant("lowest", Lowest), Entrant("highest", Highest)


def returns_of_lowest(game, seed, team):
    """One game by hand, in which opposite seats are partners."""
    state = (batch := started(game, seed)).openspiel_state(0)
    while not state.is_terminal():
        play(batch, [(min if batch.to_move(ONLY)[0] % 2 == team else max)(state.legal_actions())])
    return state.returns()[team]


@pytest.mark.parametrize("name", ["euchre", "tiny_bridge_4p"])
def test_the_score_is_the_same_with_partners_swapped_or_seats_relabelled(name):
    game = make_game(name)
    match = play_match(game, LOWEST, HIGHEST, 40, seed=0)
    by_hand = [returns_of_lowest(game, each.seed, number % 2) for number, each in enumerate(match.finished)]
    expected = pytest.approx([np.mean(np.sign(by_hand) + 1) / 2, np.mean(by_hand), 0.5])
    assert expected != [0.5, 0, 0.5]
    for order in [(0, 1, 2, 3), (2, 1, 0, 3), (2, 3, 0, 1), (0, 2, 1, 3), (2, 0, 3, 1)]:
        summary = play_match(Relabelled(game, order), LOWEST, HIGHEST, 40, seed=0).summary()
        assert [summary["score"], summary["mean_return"], summary["par"]] == expected


@pytest.mark.parametrize("name", ["euchre", "tiny_bridge_4p"])
def test_a_player_scores_par_against_itself(tmp_path, name):
    (result,) = evaluate(save_untrained(tmp_path / "c", name), opponents=["self"], games=21)["results"]
    assert (result["score"], result["par"], result["mean_return"], result["par_return"]) == (0.5, 0.5, 0, 0)


def test_teams_of_different_sizes_are_taken_equally_often():
    game = OneRound(lambda picks, random: [1, -3, 1, 1], 4, teams=(0, 1, 0, 0))
    summary = play_match(game, LOWEST, HIGHEST, 12, seed=0).summary()
    assert (summary["score"], summary["par"], summary["mean_return"], summary["par_return"]) == (0.5, 0.5, -1, -1)
    assert [seat["games"] for seat in summary["seats"]] == [2, 6, 2, 2]


def test_partners_who_are_paid_differently_win_together():
    game = OneRound(lambda picks, random: [5, -2, -1, -2], 4, teams=(0, 1, 0, 1))
    seats = play_match(game, LOWEST, HIGHEST, 4, seed=0).summary()["seats"]
    assert [(seat["score"], seat["mean_return"]) for seat in seats] == [(1, 5), (0, -2), (1, -1), (0, -2)]
    interactive = InteractiveGame(Advisor(game, FlatPolicy(), game.spec, 1.0, 0), 2, 0, [0, 0, 0, 0])
    assert (interactive.own_seats, interactive.result()) == ([0, 2], "You win. Returns: a 5, b -2, c -1, d -2.")


def test_a_mixture_draws_one_member_for_each_team():
    tournament = Tournament(OneRound(lambda picks, random: [0] * 4, 4, teams=(0, 1, 0, 1)))
    mixture = tournament.entrant("nash", Mixture([(0.5, Always(0)), (0.5, Always(1))]))
    played = {game.actions for game in play_match(tournament.game, mixture, mixture, 50, seed=0).finished}
    assert played == {(0, 0, 0, 0), (0, 1, 0, 1), (1, 0, 1, 0), (1, 1, 1, 1)}


def test_so_does_an_agent():
    game = OneRound(None, 4, teams=(0, 1, 0, 1))
    agent, played = Agent(game, Mixture([(0.5, Always(0)), (0.5, Always(1))]), 0, 1.0, 0), set()
    for _ in range(30):
        agent.reset()
        played.add(tuple(agent.act(np.eye(4)[seat], seat=seat) for seat in range(4)))
    assert played == {(0, 0, 0, 0), (0, 1, 0, 1), (1, 0, 1, 0), (1, 1, 1, 1)}


def test_a_teams_mixture_is_not_measured_as_if_each_seat_drew_its_own():
    game = make_game("kuhn_poker(players=3)")
    game.spec = dataclasses.replace(game.spec, teams=(0, 0, 1))
    with pytest.raises(InputError, match="one member for a whole team"):
        Tree(game).measure(Mixture([(0.5, Always(0)), (0.5, Always(1))]), 1)


def test_a_partner_shares_the_movers_outlook():
    game = make_game("euchre")
    advice = Advisor(game, Predicting(values=0.25), game.spec, 4.0, 0).advise(started(game))
    assert np.roll(advice.outcome[RETURN], -advice.seat).tolist() == [1, -1, 1, -1]
