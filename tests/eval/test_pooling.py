import numpy as np
import pytest

from league.eval.pooling import pooled, pooled_with_earlier, pooled_with_neighbours
from league.eval.results import mean_interval, wilson_interval


def match(returns):
    low, high = mean_interval(list(returns))
    wins = float(np.mean(returns > 0))
    shared = {"games": len(returns), "score": wins, "return": returns.mean(), "return_low": low, "return_high": high}
    return shared | {"games_a": len(returns), "win_rate_a": wins}


def test_pooled_matches_are_one_match_of_all_their_games():
    parts = np.split(np.random.default_rng(0).normal(size=240), [40, 140])
    whole, found = match(np.concatenate(parts)), pooled(list(map(match, parts)))
    assert {key: found[key] for key in whole} == pytest.approx(whole, abs=0.005)
    assert (found["score_low"], found["score_high"]) == pytest.approx(wilson_interval(whole["score"], 240))


def test_only_matches_with_too_few_games_are_pooled_and_the_last_point_is_the_last_weights_own():
    small, large = ([{"games": games, "score": score} for score in (0, 0.25, 0.5, 1)] for games in (8, 100))
    assert [pooled_with_earlier(each)["matches"] for each in (small[:1], small, large)] == [1, 3, 1]
    assert [each["score"] for each in pooled_with_neighbours(small)] == pytest.approx([0, 0.25, 1.75 / 3, 1])
    assert [each["games"] for each in pooled_with_neighbours(large)] == [100] * 4
