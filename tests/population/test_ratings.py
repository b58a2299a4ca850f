import numpy as np
import pytest
from scipy.optimize import minimize

from league.population.ratings import cyclicity, expected_scores, fit_elo, nash_mixture


def simulated(random, chances, games):
    wins = np.triu(random.binomial(games.astype(int), chances), 1)
    return (wins + np.triu(games - wins, 1).T) / np.maximum(games, 1)


def schedule(random, size, games, share):
    """Neighbours always meet, and other pairs sometimes."""
    met = np.triu(random.random((size, size)) < share, 1) | np.eye(size, k=1, dtype=bool)
    return (met | met.T) * float(games)


@pytest.mark.parametrize(("span", "games", "share"), [(400, 20, 1.0), (1500, 40, 0.2), (800, 10, 0.3)])
def test_ratings_recover_known_strengths_and_their_intervals_cover_95_percent(span, games, share):
    random, covered, misses = np.random.default_rng(0), [], []
    for _ in range(400):
        true = np.append(0, np.sort(random.uniform(0, span, 11)))
        played = schedule(random, 12, games, share)
        elo = fit_elo(played, simulated(random, expected_scores(true), played), anchor=0)
        misses.append((elo.ratings - true)[1:])
        covered.append(np.abs(misses[-1]) <= 1.96 * elo.errors[1:])
    assert 0.93 < np.mean(covered) < 0.975
    assert abs(np.mean(misses)) < 0.02 * span
    assert np.std(misses) < 0.2 * span


def test_the_fit_is_the_maximum_of_the_penalised_likelihood():
    random = np.random.default_rng(1)
    games = schedule(random, 5, 6, 0.5)
    scores = simulated(random, expected_scores(np.linspace(0, 900, 5)), games)

    def cost(free):
        chances = 1 / (1 + 10 ** ((np.append(0, free) - np.append(0, free)[:, None]) / 400))
        information = games * chances * (1 - chances)
        fisher = (np.diag(information.sum(1)) - information)[1:, 1:]
        return -(games * scores * np.log(chances)).sum() - np.linalg.slogdet(fisher)[1] / 2

    slow = minimize(cost, np.zeros(4), method="Powell", tol=1e-10).x
    assert fit_elo(games, scores, anchor=0).ratings[1:] == pytest.approx(slow, abs=0.1)


def test_a_perfect_score_is_finite_and_a_stranger_has_no_rating():
    games, scores = np.array([[0, 100, 0], [100, 0, 0], [0, 0, 0.0]]), np.array([[0, 1, 0], [0, 0, 0], [0, 0, 0.0]])
    elo = fit_elo(games, scores, anchor=1)
    assert elo.ratings == pytest.approx([400 * np.log10(100.5 / 0.5), 0, np.nan], abs=0.1, nan_ok=True)


@pytest.mark.parametrize("size", [1, 2, 7, 60])
def test_nobody_beats_the_nash_mixture(size):
    leads = np.triu(np.random.default_rng(size).uniform(-0.5, 0.5, (size, size)), 1)
    weights = nash_mixture(0.5 + leads - leads.T)
    assert (weights.sum(), weights.min() >= 0) == (pytest.approx(1), True)
    assert ((leads - leads.T) @ weights).max() < 1e-6


def test_cyclicity_is_0_for_a_noisy_ladder_and_1_for_a_circle():
    random, places = np.random.default_rng(0), np.arange(15)
    games = schedule(random, 15, 30, 1.0)
    circle = 0.5 + 0.3 * np.sin(2 * np.pi * (places[:, None] - places) / 15)
    for chances, wanted in ((expected_scores(places * 20.0), 0), (circle, 1)):
        scores = simulated(random, chances, games)
        assert cyclicity(games, scores, fit_elo(games, scores, 0).ratings) == pytest.approx(wanted, abs=0.1)
