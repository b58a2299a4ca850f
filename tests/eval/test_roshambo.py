import numpy as np
import pytest

from league import InputError, train
from league.eval import roshambo
from league.eval.match import play_match
from league.eval.opponents import builtin_opponent, opponents_for
from league.games.registry import make_game
from league.policies.players import Entrant, RandomPlayer

GAME = make_game(roshambo.GAME)


class Paper(RandomPlayer):
    def act(self, turns):
        return np.ones(len(turns.games), np.int64)


def returns(bot, seed=0):
    match = play_match(GAME, Entrant("paper", Paper), builtin_opponent(f"roshambo:{bot}", GAME), 2, seed)
    return [each.returns[each.seat] for each in match.finished]


def test_paper_beats_rock_in_either_seat_and_the_champion_sees_through_it():
    assert returns("rockbot") == [1000, 1000]
    assert max(returns("greenberg")) < -950


def test_a_bot_that_draws_follows_the_seed():
    assert returns("randbot") == returns("randbot") != returns("randbot", seed=1)


def test_the_aggregate_is_the_mean_less_the_worst_loss_and_needs_every_bot():
    names = opponents_for(GAME, [roshambo.ALL])
    means = [-30, 72, *[0] * 40, 1]
    results = [
        {"opponent": name, "mean_return": mean, "return_interval": [mean - 43, mean + 43]}
        for name, mean in zip(names, means, strict=True)
    ]
    found = roshambo.aggregate(results)
    assert (found["aggregate"], found["worst_opponent"]) == (-29, names[0])
    assert found["return_interval"] == pytest.approx([1 - 43**0.5, 1 + 43**0.5])
    assert roshambo.aggregate(results[1:]) is None


def test_the_bots_are_never_trained_against(tmp_path):
    with pytest.raises(InputError, match="only for evaluation"):
        train(roshambo.GAME, run_dir=tmp_path / "run", steps=1, settings={"league.guests": ["roshambo:rockbot"]})
