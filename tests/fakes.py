"""Small stand-ins that several tests share."""

from dataclasses import astuple
from pathlib import Path

import numpy as np
import torch

from league.config.settings import LearnerSettings, NetworkSettings
from league.core.recorder import NOBODY, Decisions, Recorder
from league.games.protocol import GameBatch, GameSpec, Step
from league.games.registry import make_game
from league.networks import make_network
from league.policies.search import Advisor, Judgement
from league.store import checkpoints
from league.store.checkpoints import Checkpoint

ONLY = np.array([0])
# For tests of particular moves, since no two runs give the same weights. From `league train --game go5 --steps 1000`.
GO5 = Path(__file__).with_name("go5.safetensors")


class ScriptedBatch(GameBatch):
    """One game with a fixed turn order and fixed rewards. A seat observes the move's number, and itself."""

    spec = GameSpec(seats=("a", "b"), observation_shape=(2,), actions=3)

    def __init__(self, order, rewards, truncated=False):
        self.order, self.rewards, self.truncated, self.move = order, rewards, truncated, 0

    def reset(self, games, seeds):
        self.move = 0

    def to_move(self, games):
        return np.array([self.order[self.move]])

    def observe(self, games, seats):
        return np.array([[self.move, seat] for seat in seats], np.float32), np.ones((len(seats), 3), bool)

    def step(self, games, actions):
        self.move += 1
        over = np.array([self.move == len(self.order)])
        rewards = np.array([self.rewards[self.move - 1]], np.float32)
        return Step(rewards, terminated=over & (not self.truncated), truncated=over & self.truncated)


def uniformly(seed):
    random = np.random.default_rng(seed)

    def choose(observations, masks):
        return np.array([random.choice(np.flatnonzero(masks[0]))]), -np.log(masks.sum(1, dtype=np.float32))

    return choose


def record_game(spec, batch, choose, unroll_length=128, learns=True, count=1, member=0, **settings):
    """Play as an actor would, by a function or a policy, and return the trajectories one by one."""
    settings = LearnerSettings(unroll_length=unroll_length, **settings)
    recorder, trajectories = Recorder(spec, batch, 1, settings, getattr(choose, "memory", 0)), []
    for seed in range(count):
        recorder.begin(ONLY, np.array([seed]), np.where(learns, member, NOBODY))
        over = False
        while not over:
            seats = batch.to_move(ONLY)
            seen, memories = batch.observe(ONLY, seats), recorder.memories[ONLY, seats]
            if callable(choose):
                (actions, log_probs), settled = choose(*seen), np.zeros(1)
            else:
                chosen = choose.choose(*seen, memories, 1.0, len(trajectories) + seed)
                actions, log_probs, memories, _, settled = astuple(chosen)
            step, complete = recorder.play(Decisions(ONLY, seats, *seen, actions, log_probs, ONLY, memories, settled))
            over = step.terminated[0] or step.truncated[0]
            for rest in complete:
                while rest:
                    first, rest = rest.split(1)
                    trajectories.append(first)
    return trajectories


def started(game, seed=0):
    batch = game.batch(1)
    batch.reset(ONLY, np.array([seed]))
    return batch


def play(batch, actions):
    """Play actions in game 0, and return the last step."""
    for action in actions:
        step = batch.step(np.array([0]), np.array([action]))
    return step


class FlatJudge:
    """Knows nothing: every move is as likely, and every position is even."""

    memory = 0

    def judge(self, observations, masks, memories):
        rows = len(masks)
        return Judgement(masks / masks.sum(1, keepdims=True), np.zeros(rows), np.zeros((rows, 0)), memories)


def flat_advisor(name, simulations):
    game = make_game(name)
    return Advisor(game, FlatJudge(), game.spec, game.spec.return_bound or 1.0, simulations)


def save_untrained(path, name, return_scale=1.0, **network):
    """A checkpoint with sharp random weights."""
    spec, settings = make_game(name).spec, NetworkSettings(width=8, blocks=1, core_size=5, **network)
    torch.manual_seed(0)
    weights = {key: 2 * each for key, each in make_network(spec, settings).weights().items()}
    checkpoints.save(path, Checkpoint(game=spec, network=settings, step=0, return_scale=return_scale), weights)
    return path
