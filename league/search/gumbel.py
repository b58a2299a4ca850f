"""Gumbel search (Danihelka et al. 2022) from many positions at once. It improves a policy with few simulations."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from league.core.experience import SearchPlan
from league.core.model import RETURN, Model
from league.games.protocol import Integers, Numbers


@dataclass(frozen=True, slots=True)
class Improvement:
    """What the search found at B roots."""

    actions: Integers  # [B], the winners of sequential halving
    policies: Numbers  # [B, actions], softmax(logit + σ(completed Q)), without the Gumbel noise
    returns: Numbers  # [B, seats], under those policies, over the actions that were tried
    visits: Integers  # [B, actions]


def gumbel_search(model: Model[Any], plan: SearchPlan, noise: float, random: np.random.Generator) -> Improvement:
    """`noise` scales the Gumbels. At 1 the actions considered are a sample from the prior, and at 0 its top."""
    from league.search import walks  # These load numba, which a run without search does not wait for.
    from league.search.forest import Forest

    forest = Forest(model, random, plan.prior_temperature)
    is_legal = forest.roots.priors > 0
    gumbels, roots = noise * random.gumbel(size=is_legal.shape), np.arange(len(is_legal))
    for _ in range(plan.simulations):
        forest.simulate(roots, gumbels, (plan.scale, plan.least_range, plan.simulations, plan.considered))

    logits, visits = np.full(is_legal.shape, -np.inf), np.zeros(is_legal.shape, np.int64)
    walks.root_logits(forest.nodes, forest.edges, plan.scale, plan.least_range, logits)
    visits[is_legal] = forest.edges["visits"][: len(forest.root_outcomes)]
    actions = np.where(visits == visits.max(1, keepdims=True), gumbels + logits, -np.inf).argmax(1)
    sums = np.zeros((*is_legal.shape, forest.root_outcomes.shape[2]))
    sums[is_legal] = forest.root_outcomes[:, RETURN]
    weights = _softmax(np.where(visits, logits, -np.inf)) / np.maximum(visits, 1)
    return Improvement(actions, _softmax(logits), np.einsum("ba,bas->bs", weights, sums), visits)


def _softmax(logits: Numbers) -> Numbers:
    weights = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(weights / weights.sum(1, keepdims=True))
