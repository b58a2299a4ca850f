"""Small stand-ins that several tests share."""

import dataclasses
import itertools
import zlib
from pathlib import Path

import numpy as np
import torch

from league.algorithms.vtrace import VTrace
from league.config.resolution import resolve
from league.config.settings import NetworkSettings
from league.core.policy import Decision
from league.core.progress import SchedulePoint
from league.core.recorder import NOBODY, Recorder
from league.core.rollout import Rollout
from league.games.actions import random_actions
from league.games.protocol import GameBatch, GameSpec, Step
from league.games.registry import make_game
from league.games.symmetries import verified_symmetries
from league.networks.factory import make_network
from league.policies.search import Advisor
from league.store import checkpoints
from league.store.checkpoints import Checkpoint

FULL_RATE = SchedulePoint(schedule_step=1000)
ONLY = np.array([0])
# For tests of particular moves. From `league train --game go5 --steps 1000`.
GO5 = Path(__file__).with_name("go5.safetensors")
FIRST_HOUR = Path(__file__).with_name("go9-first-hour.safetensors")  # the pretrained:go9 of 0.1.0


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


class Seeded:
    """A policy whose draws have the seeds 0, 1, 2 and so on."""

    def __init__(self, policy):
        self.policy, self.memory, self.seeds = policy, policy.memory, itertools.count()

    def submit(self, request):
        return self.policy.submit(dataclasses.replace(request, seed=next(self.seeds)))


class Uniform:
    memory = 0

    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)

    def submit(self, request):
        actions = np.array([self.random.choice(np.flatnonzero(mask)) for mask in request.masks])
        return Decision(actions, request.memories, {"behaviour_log_probs": -np.log(request.masks.sum(1, np.float32))})


class AtRandom:
    """Plays any kind of action uniformly."""

    memory = 0

    def __init__(self, spec, seed=0):
        self.spec, self.random = spec, np.random.default_rng(seed)

    def submit(self, request):
        return Decision(random_actions(self.spec, request.masks, self.random), request.memories)


class Remembering:
    """Its memory counts a seat's decisions. Its action follows from that and the observation, with no chance."""

    memory = 1

    def submit(self, request):
        actions = []
        for seen, mask, memory in zip(request.observations, request.masks, request.memories, strict=True):
            legal = np.flatnonzero(mask)
            actions.append(legal[zlib.crc32(seen.tobytes() + memory.tobytes()) % len(legal)])
        return Decision(np.array(actions), request.memories + 1, {"behaviour_log_probs": -request.memories[:, 0]})


def algorithm_for(spec, network=None, kind=VTrace, **settings):
    return kind(spec, kind.Settings(**settings), network or NetworkSettings(width=8, blocks=1))


def record_game(spec, batch, policy, unroll_length=128, learns=True, count=1, member=0, network=None, **settings):
    """Play as an actor would, and return the trajectories one by one."""
    experience = algorithm_for(spec, network, unroll_length=unroll_length, **settings).experience_spec()
    experience, trajectories = dataclasses.replace(experience, memory=policy.memory), []
    rollout = Rollout(spec, batch, 1, Seeded(policy), experience.extras, reads_states=experience.with_states)
    recorder = Recorder(experience, batch, 1)
    for seed in range(count):
        rollout.begin(ONLY, np.array([seed]), "main")
        recorder.begin(ONLY, np.array([seed]), np.where(learns, member, NOBODY))
        over = False
        while not over:
            rollout.ask(ONLY)
            move = rollout.step()
            over = move.is_over[0]
            for rest in recorder.record(move):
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


class FlatPolicy:
    """Knows nothing: every move is as likely, and every position is even."""

    memory = 0

    def submit(self, request):
        masks = request.masks
        extras = {"probabilities": masks / masks.sum(1, keepdims=True), "values": np.zeros(len(masks))}
        return Decision(masks.argmax(1), request.memories, extras)


def flat_advisor(name, simulations):
    game = make_game(name)
    return Advisor(game, FlatPolicy(), game.spec, game.spec.return_bound or 1.0, simulations)


def measured_game(name):
    """Return a game with its verified symmetries, as a new run has it."""
    game = make_game(name)
    game.spec = dataclasses.replace(game.spec, symmetries=verified_symmetries(game))
    return game


def save_untrained(path, name, return_scale=1.0, **network):
    """A checkpoint with sharp random weights."""
    spec, settings = make_game(name).spec, NetworkSettings(width=8, blocks=1, core_size=5, **network)
    torch.manual_seed(0)
    weights = {key: 2 * each for key, each in make_network(spec, settings).weights().items()}
    checkpoints.save(path, Checkpoint(game=spec, network=settings, step=0, return_scale=return_scale), weights)
    return path


def resolved(name, cpus=2, kind=VTrace, on_gpu=False, **layers):
    """Resolve a game's settings as a run would. Each keyword is a source, with its values."""
    return resolve({"--game": {"game": name}, **layers}, make_game(name), kind.Settings, kind.presets, cpus, on_gpu)


def with_arrays(experience, **arrays):
    """Return the experience with these arrays in place of its own."""
    groups = experience.per_trajectory, experience.per_observation, experience.per_decision
    assert arrays.keys() <= experience.packed().keys()
    return type(experience)(*({name: arrays.get(name, each) for name, each in group.items()} for group in groups))
