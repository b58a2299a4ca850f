"""Seeded play and updates, whose numbers `golden.json` holds. `python -m tests.golden` prints today's.

The games are all played by the first weights, so that rounding in an update cannot change a move.
"""

import json
import zlib

import numpy as np

from league.algorithms.common.learner import Learner
from league.config.settings import LearnerSettings, NetworkSettings
from league.core.experience import Trajectories
from league.core.recorder import Decisions, Recorder
from league.games import checks
from league.games.registry import make_game
from league.policies.network import NetworkPolicy
from league.replay.queue import Replay
from league.store import lookup
from tests.fakes import GO5

GAMES, UPDATES = 8, 12
GO = {"unroll_length": 16, "settled": 0.9, "whitening": 0.25, "value_weight": 0.1, "ownership_weight": 3.0}
POKER = {"entropy": 0.0, "barrier": 0.06, "magnet": 0.35, "value_lambda": 0.7, "value_weight": 10.0}
CASES = {  # the game, its network, the learner's settings, and the moves in each game slot
    "go9": ("go9", {"width": 16, "blocks": 2}, GO, 220),
    "trained go5": ("go5", None, GO | {"settled": 0.7}, 200),
    "kuhn_poker": ("kuhn_poker", {"width": 32, "blocks": 1}, POKER, 150),
    "recurrent kuhn_poker": ("kuhn_poker", {"width": 32, "blocks": 1, "core": "lstm"}, POKER | {"reuse": 2}, 100),
    "CartPole": ("gym:CartPole-v1", {"width": 32, "blocks": 1}, {"unroll_length": 16, "discount": 0.99}, 150),
}


def numbers(case):
    name, size, changes, moves = CASES[case]
    game, settings = make_game(name), LearnerSettings(batch_size=64, warmup_steps=4, threads=1, **changes)
    trained = None if size else lookup.checkpoint(str(GO5), None)
    network = trained.checkpoint.network if trained else NetworkSettings(**size)
    learner, policy = Learner(game.spec, network, settings, seed=1), NetworkPolicy(game.spec, network)
    if trained:
        learner.reset(trained.weights)
    policy.load(0, learner.network.weights())

    batch, games, seeds, parts = game.batch(GAMES), np.arange(GAMES), np.random.default_rng(2), []
    recorder, over = Recorder(game.spec, batch, GAMES, settings, network.memory), games
    for move in range(moves):
        if len(over):
            recorder.begin(over, seeds.integers(2**31, size=len(over)), np.zeros((len(over), 1), np.int64))
        seats, observations, masks = checks.next_turns(game.spec, batch, games)
        chosen = policy.choose(observations, masks, recorder.memories[games, seats], 1.0, move)
        answers = chosen.actions, chosen.log_probs, games * 0, chosen.memories, chosen.settled
        step, complete = recorder.play(Decisions(games, seats, observations, masks, *answers))
        parts, over = parts + complete, games[step.terminated | step.truncated]

    played, replay, updates = vars(Trajectories.joined(parts)), Replay(settings.batch_size, settings.reuse), []
    for part in parts:
        replay.add(part)
        while replay.ready and len(updates) < UPDATES:
            updates.append(learner.update(replay.take_batch(), 1.0))
    return summary(played, updates, learner.average.weights())


def summary(played, updates, weights):
    exact = ("lengths", "terminated", "ownership", "observations", "masks", "actions", "rewards")
    return {
        "checksums": {key: zlib.crc32(played[key].tobytes()) for key in exact if key in played and played[key].size},
        "sizes": {
            "log_probs": float(np.abs(played["behaviour_log_probs"]).sum(dtype=np.float64)),
            "memories": float(np.abs(played["memories"]).sum(dtype=np.float64)),
            "weights": float(sum(np.abs(each).sum(dtype=np.float64) for each in weights.values())),
        },
        "updates": {key: [each[key] for each in updates] for key in sorted(updates[0])},
    }


if __name__ == "__main__":
    print("{\n" + ",\n".join(f"{json.dumps(case)}: {json.dumps(numbers(case))}" for case in CASES) + "\n}")
