"""Small stand-ins that several tests share."""

import numpy as np

from league.games.protocol import GameSpec, Step
from league.learning.trajectories import Decisions, Recorder


class ScriptedBatch:
    """One game with a fixed turn order and fixed rewards. A seat observes the move's number, and itself."""

    spec = GameSpec("scripted", 1, ("a", "b"), (2,), "float32", actions=3)

    def __init__(self, order, rewards, truncated=False):
        self.order, self.rewards, self.truncated, self.move = order, rewards, truncated, 0

    def reset(self, games):
        self.move = 0

    def to_move(self, games):
        return np.array([self.order[self.move]])

    def observe(self, games, seats):
        return np.array([[self.move, seats[0]]], np.float32), np.ones((1, 3), bool)

    def step(self, games, actions):
        self.move += 1
        over = np.array([self.move == len(self.order)])
        rewards = np.array([self.rewards[self.move - 1]], np.float32)
        return Step(rewards, terminated=over & (not self.truncated), truncated=over & self.truncated)

    def ownership(self, game, seat):
        return np.zeros(0, np.float32)


def uniformly(seed):
    random = np.random.default_rng(seed)

    def choose(observations, masks):
        return np.array([random.choice(np.flatnonzero(masks[0]))]), -np.log(masks.sum(1, dtype=np.float32))

    return choose


def record_game(spec, batch, choose, unroll_length=128, learns=(True, True)):
    """Play one game as an actor would, and return its trajectories."""
    recorder, games, trajectories = Recorder(spec, batch, 1, unroll_length), np.array([0]), []
    recorder.begin(0, list(learns))
    while True:
        seats = batch.to_move(games)
        observations, masks = batch.observe(games, seats)
        chosen = choose(observations, masks)
        step, complete = recorder.play(Decisions(games, seats, observations, masks, *chosen, np.array([0])))
        trajectories += complete
        if step.terminated[0] or step.truncated[0]:
            return trajectories


def play(batch, actions):
    """Play actions in game 0, and return the last step."""
    for action in actions:
        step = batch.step(np.array([0]), np.array([action]))
    return step
