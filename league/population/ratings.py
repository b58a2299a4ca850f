"""The maths of a payoff matrix. `games` and `scores` are [N, N], and a score is the row's, from 0 to 1."""

import math
from dataclasses import dataclass

import numpy as np

from league.games.protocol import Numbers

_ELO_PER_LOGIT = 400 / math.log(10)
_MAX_STEPS = 200


@dataclass(frozen=True, slots=True)
class Elo:
    """NaN for whoever no chain of games links to the anchor."""

    ratings: Numbers  # [N], 0 for the anchor
    errors: Numbers  # [N], standard errors of the distance from the anchor
    own_errors: Numbers  # [N], what those would be if every other rating were known


def expected_scores(ratings: Numbers) -> Numbers:
    from scipy.special import expit

    return np.asarray(expit((ratings[:, None] - ratings) / _ELO_PER_LOGIT))


def fit_elo(games: Numbers, scores: Numbers, anchor: int) -> Elo:
    """Bradley-Terry with Firth's penalty, which keeps a perfect score finite and does not pull ratings together."""
    from scipy.sparse.csgraph import breadth_first_order

    linked = breadth_first_order(games > 0, anchor, return_predecessors=False)  # its connected component, anchor first
    figures = np.full((3, len(games)), np.nan)
    games, scores = games[np.ix_(linked, linked)], scores[np.ix_(linked, linked)]
    ratings = np.zeros(len(linked))
    covariance = np.zeros_like(games)
    for _ in range(_MAX_STEPS):
        expected = expected_scores(ratings)
        variance = expected * expected.T + 1e-12
        covariance[1:, 1:] = np.linalg.inv(_laplacian(games * variance)[1:, 1:])
        spread = covariance.diagonal()
        draws = games * variance * (spread[:, None] + spread - 2 * covariance)  # the penalty, as games drawn
        slope = (games * (scores - expected) + draws * (0.5 - expected)).sum(1)
        step = np.linalg.solve(_laplacian((games + draws) * variance)[1:, 1:], slope[1:])
        ratings[1:] += step * _ELO_PER_LOGIT / max(1.0, np.abs(step).max(initial=0) / 2)
        if np.abs(step).max(initial=0) < 1e-4:
            break
    own_errors = np.maximum((games * variance).sum(1), 1e-12) ** -0.5
    figures[:, linked] = ratings, np.sqrt(spread) * _ELO_PER_LOGIT, own_errors * _ELO_PER_LOGIT
    return Elo(*figures)


def _laplacian(weights: Numbers) -> Numbers:
    return np.asarray(np.diag(weights.sum(1)) - weights)


def nash_mixture(scores: Numbers) -> Numbers:
    """[N] weights that no member scores over a half against. It is solved among a few, adding whoever beats that."""
    from scipy.optimize import linprog

    leads, weights = scores - 0.5, np.zeros(len(scores))
    chosen = [int(leads.min(1).argmax())]
    while True:
        among, size = leads[np.ix_(chosen, chosen)], len(chosen)
        weights[chosen] = linprog(np.zeros(size), among, np.zeros(size), np.ones((1, size)), [1.0]).x
        gains = leads @ weights
        better = [int(each) for each in np.argsort(-gains) if gains[each] > 1e-7 and each not in chosen]
        if not better:
            weights[weights < 1e-7] = 0
            return weights / float(weights.sum())
        chosen += better[: max(4, size // 2)]


def cyclicity(games: Numbers, scores: Numbers, ratings: Numbers) -> float | None:
    """The share of the payoffs' variation that ratings leave unexplained, with what luck explains taken out of both."""
    rated = np.isfinite(ratings)
    games, scores = games[np.ix_(rated, rated)], scores[np.ix_(rated, rated)]
    expected, played = expected_scores(ratings[rated]), np.triu(games) > 0
    pairs, fitted = int(played.sum()), int(rated.sum()) - 1
    if pairs <= fitted:  # there is no loop of games in which a cycle could show
        return None
    luck = float((expected * expected.T)[played].mean())
    unexplained = float((games * (scores - expected) ** 2)[played].sum()) - (pairs - fitted) * luck
    total = float((games * (scores - 0.5) ** 2)[played].sum()) - pairs * luck
    return min(1.0, max(0.0, unexplained / total)) if total > 0 else None


def adjusted_returns(games: Numbers, returns: Numbers) -> Numbers:
    """[N], each member's mean return with the effect of its company taken out. NaN where it has no games."""
    own, company = np.zeros((2, len(games)))
    counts = np.maximum(games.sum(1), 1)
    for _ in range(_MAX_STEPS):
        own = (games * (returns - company)).sum(1) / counts
        company = (games * (returns - own[:, None])).sum(0) / counts
    return np.where(games.any(1), own, np.nan)
