"""Warband, a game with nothing hidden whose strategies form cycles, and some scripted players of it.

In turn, each seat digs a mine, recruits one kind of unit, or attacks. Spears beat horses, horses beat bows and bows
beat spears. Recruiting a kind makes later recruits of it more numerous, so a seat is slow to change its army. A rush
beats mining, mining beats an early army that waits, and that army beats a rush.
"""

from collections.abc import Callable

import numpy as np

import league
from league.games.protocol import Flags, Floats, Integers, Numbers

KINDS, MINE, ATTACK = 3, 3, 4  # The actions before MINE each recruit a kind.
ARMY, DRILL, MINES = slice(0, 3), slice(3, 6), 6  # what a seat has
TURNS = 20  # for each seat. The stronger army then wins.
DEFENCE, WALLS = 1.3, 3.0  # a factor on the defender's strength, and an amount added to it
Bot = Callable[[Floats, Flags], int]


def strength(army: Numbers, enemy: Numbers) -> Numbers:
    """A unit counts up to three times, by the share of the enemy that it beats."""
    prey = np.roll(enemy, -1, -1) / np.maximum(enemy.sum(-1, keepdims=True), 1e-9)
    return np.asarray((army * (1 + 2 * prey)).sum(-1))


def breaks_through(army: Numbers, enemy: Numbers) -> Flags:
    return np.asarray(strength(army, enemy) > DEFENCE * strength(enemy, army) + WALLS)


class Warband(league.Game):
    spec = league.GameSpec(seats=("red", "blue"), observation_shape=(16,), actions=5, zero_sum=True, return_bound=1)

    def batch(self, size: int) -> league.GameBatch:
        return Battles(size)


class Battles(league.GameBatch):
    def __init__(self, size: int) -> None:
        self.held, self.moves = np.zeros((size, 2, 7)), np.zeros(size, np.int64)

    def reset(self, games: Integers, seeds: Integers) -> None:
        self.held[games] = self.moves[games] = 0

    def to_move(self, games: Integers) -> Integers:
        return self.moves[games] % 2

    def observe(self, games: Integers, seats: Integers) -> tuple[Floats, Flags]:
        seen = np.column_stack([self.held[games, seats], self.held[games, 1 - seats], self.moves[games] // 2, seats])
        return seen.astype(np.float32), np.ones((len(games), 5), np.bool_)

    def step(self, games: Integers, actions: Integers) -> league.Step:
        seats = self.to_move(games)
        own, enemy = self.held[games, seats], self.held[games, 1 - seats, ARMY]
        recruited, attacks = actions[:, None] == np.arange(KINDS), actions == ATTACK
        own[:, ARMY] += recruited * (1 + 0.3 * own[:, DRILL]) * (1 + 0.5 * own[:, [MINES]])
        own[:, DRILL] += recruited
        own[:, MINES] += actions == MINE
        wins = attacks & breaks_through(own[:, ARMY], enemy)
        own[attacks, ARMY] /= 2  # A failed attack costs half of the army.
        self.held[games, seats] = own
        self.moves[games] += 1
        is_late = self.moves[games] == 2 * TURNS
        lead = np.where(wins, 1, is_late * np.sign(strength(own[:, ARMY], enemy) - strength(enemy, own[:, ARMY])))
        rewards = (lead * (1 - 2 * seats))[:, None] * np.array([1, -1])
        return league.Step(rewards.astype(np.float32), wins | is_late, np.zeros_like(wins))


def scripted(mines: int = 0, kind: int | None = None, seed: int = 0) -> Bot:
    """It digs its mines, recruits its kind or else what beats the enemy's commonest, and attacks when that wins.

    One move in ten is a recruit of any kind, so that its games differ.
    """
    random = np.random.default_rng(seed)

    def choose(observation: Floats, action_mask: Flags) -> int:
        own, enemy = observation[:14].astype(np.float64).reshape(2, 7)
        if breaks_through(own[ARMY], enemy[ARMY]):
            return ATTACK
        if random.random() < 0.1:
            return int(random.integers(KINDS))
        if own[MINES] < mines:
            return MINE
        return (int(enemy[ARMY].argmax()) - 1) % KINDS if kind is None else kind

    return choose


# The parameters of `scripted` for the opponents that a trained player is measured against
STRANGERS = [f"mines={mines}{kind}" for mines in (0, 2, 5) for kind in (",kind=0", ",kind=1", ",kind=2", "")]
