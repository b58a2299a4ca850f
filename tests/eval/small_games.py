"""Small games whose right figures can be worked out by hand."""

import dataclasses
import os
import signal
import threading
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo

from league import Game, GameBatch, GameSpec, Step


class OneRound(Game):
    """Each seat picks 0 or 1 in turn, and sees only which seat it is. `pay(picks, random)` gives the returns."""

    def __init__(self, pay, seats=2, **spec):
        self.pay = pay
        names = tuple("abcdef"[:seats])
        self.spec = GameSpec(seats=names, observation_shape=(seats,), actions=2, **{"zero_sum": True, **spec})

    def batch(self, size):
        return Rounds(self)


class Rounds(GameBatch):
    def __init__(self, game):
        self.pay, self.seats, self.picks, self.seeds = game.pay, len(game.spec.seats), {}, {}

    def reset(self, games, seeds):
        for game, seed in zip(games, seeds, strict=True):
            self.picks[game], self.seeds[game] = [], seed

    def to_move(self, games):
        return np.array([len(self.picks[game]) for game in games])

    def observe(self, games, seats):
        return np.eye(self.seats, dtype=np.float32)[seats], np.ones((len(games), 2), bool)

    def step(self, games, actions):
        rewards = np.zeros((len(games), self.seats), np.float32)
        for row, (game, action) in enumerate(zip(games, actions, strict=True)):
            self.picks[game].append(action)
            if len(self.picks[game]) == self.seats:
                rewards[row] = self.pay(np.array(self.picks[game]), np.random.default_rng(self.seeds[game]))
        over = self.to_move(games) == self.seats
        return Step(rewards, over, np.zeros_like(over))


def lottery(stake=1.0):
    """The first seat wins one stake three times in four, and otherwise loses five."""
    return OneRound(lambda picks, random: np.array([1, -1]) * stake * (1 if random.random() < 0.75 else -5))


class RarelyGenerous(pettingzoo.ParallelEnv):
    """A coin decides who pays whom, but one game in a hundred pays both, which a few random games will miss."""

    def __init__(self):
        self.metadata, self.possible_agents = {}, ["a", "b"]

    def observation_space(self, agent):
        return gymnasium.spaces.Discrete(2)

    action_space = observation_space

    def reset(self, seed=None, options=None):
        self.agents, self.random = ["a", "b"], np.random.default_rng(seed)
        return {"a": 0, "b": 1}, {"a": {}, "b": {}}

    def step(self, actions):
        paid = [500, 500] if self.random.random() > 0.99 else self.random.permutation([1, -1]).tolist()
        self.agents, rewards = [], dict(zip("ab", paid, strict=True))
        return {"a": 0, "b": 1}, rewards, dict.fromkeys("ab", True), dict.fromkeys("ab", False), {"a": {}, "b": {}}


def false_partners():
    """Opposite seats were guessed to be partners, but each is paid by its own pick."""
    return OneRound(lambda picks, random: picks - picks.mean(), 4, teams=(0, 1, 0, 1), inferred=("teams",))


class Relabelled(Game):
    """Another game, whose seat `order[n]` is seat n here."""

    def __init__(self, game, order):
        self.game, self.order = game, np.array(order)
        self.spec = dataclasses.replace(game.spec, teams=tuple(game.spec.teams[seat] for seat in order))

    def batch(self, size):
        return RelabelledBatch(self.game.batch(size), self.order)


class RelabelledBatch(GameBatch):
    def __init__(self, batch, order):
        self.batch, self.order = batch, order

    def reset(self, games, seeds):
        self.batch.reset(games, seeds)

    def to_move(self, games):
        return self.order.argsort()[self.batch.to_move(games)]

    def observe(self, games, seats):
        return self.batch.observe(games, self.order[seats])

    def step(self, games, actions):
        step = self.batch.step(games, actions)
        return Step(step.rewards[:, self.order], step.terminated, step.truncated)


class Simulator(gymnasium.Env):
    """It sets a signal handler, as a simulator's client may, and notes in a file when it is built and closed.

    Once the file says `hang`, a step gets Ctrl-C and never returns.
    """

    def __init__(self, log):
        self.observation_space, self.action_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(2)
        self.log = Path(log)
        signal.signal(signal.SIGUSR2, signal.getsignal(signal.SIGUSR2))
        self._note("built")

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        if "hang" in self.log.read_text():
            os.kill(os.getpid(), signal.SIGINT)
            threading.Event().wait()
        return 1, float(action), True, False, {}

    def close(self):
        self._note("closed")

    def _note(self, word):
        with self.log.open("a") as file:
            print(word, file=file)
