import numpy as np
import pytest
from scipy.stats import binomtest, ttest_1samp

from league.eval.results import label, mean_interval, points, wilson_interval


@pytest.mark.parametrize(("wins", "games"), [(0, 1), (0, 50), (13, 50), (50, 50), (61, 200)])
def test_the_interval_matches_scipy(wins, games):
    assert wilson_interval(wins / games, games) == pytest.approx(binomtest(wins, games).proportion_ci(method="wilson"))


@pytest.mark.parametrize("odds", [(0.3, 0, 0.7), (0.3, 0.4, 0.3), (0.9, 0.08, 0.02)])
def test_the_interval_covers_the_true_score_with_draws_too(odds):
    scores = np.random.default_rng(0).choice([1, 0.5, 0], (4000, 100), p=odds).mean(1)
    covered = [low <= odds[0] + odds[1] / 2 <= high for low, high in (wilson_interval(each, 100) for each in scores)]
    assert np.mean(covered) > 0.925


def test_labels_are_one_part_of_a_key_and_stay_distinct():
    labels = [label(name) for name in ("gnugo:1", "gtp:/a/b", "gtp:/a b", "x" * 99 + "1", "x" * 99 + "2")]
    assert labels[0] == "gnugo:1"
    assert len(set(labels)) == 5
    assert all("/" not in each and len(each) <= 40 for each in labels)


def test_the_interval_of_a_mean_matches_scipy():
    values = [3.0, -1.0, 8.5, 2.0]
    assert mean_interval(values) == pytest.approx(ttest_1samp(values, 0).confidence_interval())


@pytest.mark.parametrize(
    ("returns", "expected"),
    [([1, -1], [1, 0]), ([0.5, 0.5], [0.5, 0.5]), ([2, -1, -1], [1, 0, 0]), ([3, -3, 3, -3], [1, 0, 1, 0])],
)
def test_partners_win_together(returns, expected):
    assert points(returns).tolist() == expected
