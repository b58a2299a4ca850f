import numpy as np

import league


class Darts(league.Game):
    """Two seats throw in turn at a mark that both see. Each gains what the other misses by."""

    spec = league.GameSpec(seats=("a", "b"), observation_shape=(2,), continuous=1, zero_sum=True)

    def batch(self, size):
        return Throws(size)


class Throws(league.GameBatch):
    def __init__(self, size):
        self.marks, self.misses, self.seats = np.zeros(size), np.zeros(size), np.zeros(size, np.int64)

    def reset(self, games, seeds):
        self.marks[games], self.seats[games] = np.sin(seeds) * 0.8, 0

    def to_move(self, games):
        return self.seats[games]

    def observe(self, games, seats):
        return np.column_stack([self.marks[games], seats]).astype(np.float32), np.zeros((len(games), 0), bool)

    def step(self, games, actions):
        is_over, misses = self.seats[games] == 1, np.abs(actions[:, 0] - self.marks[games])
        lead = (misses - self.misses[games]) * is_over
        self.misses[games], self.seats[games] = misses, 1
        return league.Step(np.column_stack([lead, -lead]).astype(np.float32), is_over, np.zeros(len(games), bool))
