"""Ratings and equilibria of a payoff matrix.

`games` and `scores` are [N, N], and a score is the row member's, from 0 to 1. Each function imports scipy itself,
because actors import this module and scipy would slow their start.
"""

import math
from dataclasses import dataclass

import numpy as np

from league.games.protocol import Numbers

_ELO_PER_LOGIT = 400 / math.log(10)
_MAX_STEPS = 200


@dataclass(frozen=True, slots=True)
class Elo:
    """Elo ratings and their errors. A member that no chain of games links to the anchor has NaN."""

    ratings: Numbers  # [N], 0 for the anchor
    errors: Numbers  # [N], standard errors of the distance from the anchor
    own_errors: Numbers  # [N], the standard errors if every other rating were known


def expected_scores(ratings: Numbers) -> Numbers:
    """Return each row member's expected score against each column member, [N, N]. Unrated members get NaN."""
    from scipy.special import expit

    return np.asarray(expit((ratings[:, None] - ratings) / _ELO_PER_LOGIT))


def fit_elo(games: Numbers, scores: Numbers, anchor: int) -> Elo:
    """Fit Bradley-Terry ratings with Firth's penalty, which keeps a perfect score finite without shrinking ratings."""
    from scipy.sparse.csgraph import breadth_first_order

    linked = breadth_first_order(games > 0, anchor, return_predecessors=False)  # the anchor's component, anchor first
    figures = np.full((3, len(games)), np.nan)
    games = games[np.ix_(linked, linked)]
    scores = scores[np.ix_(linked, linked)]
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
    """Return a Nash equilibrium: [N] weights against which no member scores over a half.

    The linear program is solved for a few members, and any members that beat the solution are added until none does.
    """
    from scipy.optimize import linprog

    leads = scores - 0.5
    weights = np.zeros(len(scores))
    chosen = [int(leads.min(1).argmax())]
    while True:
        among = leads[np.ix_(chosen, chosen)]
        size = len(chosen)
        weights[chosen] = linprog(np.zeros(size), among, np.zeros(size), np.ones((1, size)), [1.0]).x
        gains = leads @ weights
        better = [int(each) for each in np.argsort(-gains) if gains[each] > 1e-7 and each not in chosen]
        if not better:
            weights[weights < 1e-7] = 0
            return weights / float(weights.sum())
        chosen += better[: max(4, size // 2)]


def cyclicity(games: Numbers, scores: Numbers, ratings: Numbers) -> float | None:
    """Return the share of the payoffs' variance that the ratings leave unexplained, or None if it is unknown.

    The variance expected from sampling noise is subtracted from both the unexplained part and the total.
    """
    rated = np.isfinite(ratings)
    games = games[np.ix_(rated, rated)]
    scores = scores[np.ix_(rated, rated)]
    expected = expected_scores(ratings[rated])
    played = np.triu(games) > 0
    pairs = int(played.sum())
    fitted = int(rated.sum()) - 1
    if pairs <= fitted:  # there is no loop of games in which a cycle could show
        return None
    luck = float((expected * expected.T)[played].mean())
    unexplained = float((games * (scores - expected) ** 2)[played].sum()) - (pairs - fitted) * luck
    total = float((games * (scores - 0.5) ** 2)[played].sum()) - pairs * luck
    return min(1.0, max(0.0, unexplained / total)) if total > 0 else None


def adjusted_returns(games: Numbers, returns: Numbers) -> Numbers:
    """Return each member's mean return, [N], adjusted for the members it played with. NaN if it has no games."""
    own, company = np.zeros((2, len(games)))
    counts = np.maximum(games.sum(1), 1)
    for _ in range(_MAX_STEPS):
        own = (games * (returns - company)).sum(1) / counts
        company = (games * (returns - own[:, None])).sum(0) / counts
    return np.where(games.any(1), own, np.nan)
