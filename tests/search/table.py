"""A small fixed tree, which our search and mctx's both explore. scripts/mctx_reference.py reads it too."""

import numpy as np

STATES, ACTIONS, ROOTS = 40, 5, 6
_random = np.random.default_rng(7)
NEXT = _random.integers(STATES, size=(STATES, ACTIONS))
REWARDS = _random.uniform(-0.3, 0.3, (STATES, ACTIONS)).astype(np.float32)  # for the mover
LOGITS = _random.normal(size=(STATES, ACTIONS)).astype(np.float32)
VALUES = _random.uniform(-1, 1, STATES).astype(np.float32)  # for the mover


class TableModel:
    """With two seats, they alternate, and what one gains the other loses."""

    utility, discounts_every_seat = np.ones(1), True

    def __init__(self, seats=1, discount=1.0):
        self.seats, self.discount = seats, discount

    def roots(self):
        return self.nodes(np.arange(ROOTS), np.zeros(ROOTS, np.int64), np.zeros((ROOTS, self.seats)))

    def step(self, states, actions, luck):
        at, movers = np.transpose(states)
        return self.nodes(NEXT[at, actions], (movers + 1) % self.seats, self.by_seat(REWARDS[at, actions], movers))

    def by_seat(self, own, movers):
        return np.where(movers[:, None] == np.arange(self.seats), own[:, None], -own[:, None])

    def nodes(self, at, movers, rewards):
        from league.core.model import Nodes

        priors, never = np.exp(LOGITS[at]), np.zeros(len(at), bool)
        return Nodes(
            states=list(zip(at, movers, strict=True)),
            rewards=rewards,
            discounts=np.full(len(at), self.discount),
            values=self.by_seat(VALUES[at], movers)[:, None],
            is_over=never,
            seats=movers,
            priors=priors / priors.sum(1, keepdims=True),
            is_by_chance=never,
        )
