"""The compiled rules that choose an edge at a node: PUCT, and Gumbel's (Danihelka et al. 2022)."""

import math

import numpy as np

from league.compiling import compiled
from league.games.protocol import Numbers
from league.search.layout import Node, Records

_EXPLORATION = 1.5
_FIRST_PLAY_PENALTY = 0.25  # first-play urgency: an untried action is taken to be up to this much worse than its parent
_VISITS_OFFSET = 50


@compiled()
def by_puct(node: Node, edges: Records) -> int:
    """Return the edge with the highest PUCT score. A descent that is still waiting counts as a loss."""
    count, total, tried_prior = 1, node.utility, 0.0
    for index in range(node.first_edge, node.end_edge):
        edge = edges[index]
        if edge.visits + edge.waiting:
            count += edge.visits + edge.waiting
            total += edge.total + edge.waiting * (node.utility - 1)
            tried_prior += edge.prior
    untried = total / count - _FIRST_PLAY_PENALTY * math.sqrt(tried_prior)
    best, best_score = node.first_edge, -np.inf
    for index in range(node.first_edge, node.end_edge):
        edge = edges[index]
        visits = edge.visits + edge.waiting
        mean = (edge.total + edge.waiting * (node.utility - 1)) / visits if visits else untried
        score = mean + _EXPLORATION * math.sqrt(count) * edge.prior / (visits + 1)
        if score > best_score:
            best, best_score = index, score
    return int(best)


@compiled()
def improved_logits(node: Node, edges: Records, scale: float, least_range: float) -> Numbers:
    """Return logit + σ(completed Q) for each of a node's edges.

    An unvisited action's Q mixes the node's own value with the visited actions'. The Qs are divided by their range, or
    by `least_range` if that is larger, so that differences which are only noise stay small.
    """
    own = edges[node.first_edge : node.end_edge]
    visits, most, weighted, tried_prior = 0, 0, 0.0, 0.0
    for edge in own:
        if edge.visits:
            visits, most = visits + edge.visits, max(most, edge.visits)
            weighted += edge.prior * edge.total / edge.visits
            tried_prior += edge.prior
    mixed = (node.utility + visits * weighted / tried_prior) / (1 + visits) if visits else node.utility
    logits, low, high = np.empty(len(own)), np.inf, -np.inf
    for index, edge in enumerate(own):
        logits[index] = edge.total / edge.visits if edge.visits else mixed
        low, high = min(low, logits[index]), max(high, logits[index])
    factor = (_VISITS_OFFSET + most) * scale / max(high - low, least_range)
    for index, edge in enumerate(own):
        logits[index] = math.log(edge.prior) + factor * (logits[index] - low)
    return logits


@compiled()
def by_improved_policy(node: Node, edges: Records, logits: Numbers) -> int:
    """Below the root, return the edge whose share of the visits lags furthest behind its improved probability."""
    top, total = -np.inf, 0.0
    for logit in logits:
        top = max(top, logit)
    for logit in logits:
        total += math.exp(logit - top)
    best, best_lag = 0, -np.inf
    for index, logit in enumerate(logits):
        lag = math.exp(logit - top) / total - edges[node.first_edge + index].visits / node.visits
        if lag > best_lag:
            best, best_lag = index, lag
    return int(node.first_edge + best)


@compiled()
def by_halving(node: Node, edges: Records, logits: Numbers, gumbels: Numbers, simulations: int, considered: int) -> int:
    """At the root, return the best edge by Gumbel + logit among those whose turn it is in sequential halving."""
    due = _visits_due(node.visits - 1, simulations, min(considered, len(logits)))
    best, best_score = 0, -np.inf
    for index, logit in enumerate(logits):
        edge = edges[node.first_edge + index]
        if edge.visits == due and logit + gumbels[edge.action] > best_score:
            best, best_score = index, logit + gumbels[edge.action]
    return int(node.first_edge + best)


@compiled()
def _visits_due(done: int, simulations: int, survivors: int) -> int:
    """Return the visits that the next action to be tried has had. Each phase visits its survivors equally often."""
    if survivors == 1:
        return done
    phases, visits = math.ceil(math.log2(survivors)), 0
    while True:
        rounds = max(1, simulations // (phases * survivors))
        if done < rounds * survivors:
            return visits + done // survivors
        done, visits, survivors = done - rounds * survivors, visits + rounds, max(2, survivors // 2)
