"""A card game whose balance is known."""

import numpy as np

from league import Game, GameBatch, GameSpec, Step

CARDS = "<b>ACE", "MID", "DUD"


class Duel(Game):
    """Each seat is dealt a card, and plays it high or low, or keeps it. Its power is added to a die."""

    def __init__(self, powers=(0, 0, 0), head_start=0):
        self.powers, self.head_start = np.array([0, *np.repeat(powers, 2)]), head_start
        self.spec = GameSpec(seats=("a", "b"), observation_shape=(1,), actions=7, zero_sum=True, name="duel")

    def batch(self, size):
        return Duels(self, size)


class Duels(GameBatch):
    def __init__(self, game, size):
        self.game, self.seats, self.seeds, self.leads = game, np.zeros(size, int), np.zeros(size, int), np.zeros(size)

    def reset(self, games, seeds):
        self.seats[games], self.seeds[games] = 0, seeds
        self.leads[games] = self.game.head_start + seeds // 9 % 20 - 9.5

    def to_move(self, games):
        return self.seats[games]

    def observe(self, games, seats):
        cards = self.seeds[games] // 3**seats % 3
        return cards[:, None].astype(np.float32), np.column_stack([cards >= 0, cards[:, None] == np.arange(6) // 2])

    def step(self, games, actions):
        over = self.seats[games] == 1
        self.leads[games] += self.game.powers[actions] * (1 - 2 * over)
        self.seats[games] = 1
        first = np.sign(self.leads[games]) * over
        return Step(np.stack([first, -first], 1).astype(np.float32), over, np.zeros_like(over))

    def action_name(self, game, action):
        return f"{CARDS[(action - 1) // 2]} + {('low', 'high')[action % 2]}" if action else "keep"
