"""Seeded play and updates, whose numbers `golden.json` holds. `python -m tests.golden` prints today's.

The games are all played by the first weights, so that rounding in an update cannot change a move.
"""

import json
import zlib

import numpy as np

from league.algorithms.common.members import Member
from league.algorithms.vtrace import VTrace
from league.config.settings import NetworkSettings
from league.core.experience import Experience
from league.core.progress import SchedulePoint
from league.core.recorder import Recorder
from league.core.rollout import Rollout
from league.games.registry import make_game
from league.store import lookup
from tests.fakes import GO5, Seeded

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
    game, settings = make_game(name), VTrace.Settings(batch_size=64, warmup_steps=4, threads=1, **changes)
    trained = None if size else lookup.checkpoint(str(GO5), None)
    algorithm = VTrace(game.spec, settings, trained.checkpoint.network if trained else NetworkSettings(**size))
    member, policy = Member(algorithm, seed=1, device="cpu"), algorithm.make_policy(algorithm.network)
    if trained:
        member.reset(trained.weights)
    policy.load(0, member.learner.weights())

    spec, batch, seeds, parts = algorithm.experience_spec(), game.batch(GAMES), np.random.default_rng(2), []
    rollout, recorder = Rollout(game.spec, batch, GAMES, Seeded(policy), spec.extras), Recorder(spec, batch, GAMES)
    over = games = np.arange(GAMES)
    for _ in range(moves):
        if len(over):
            rollout.begin(over, drawn := seeds.integers(2**31, size=len(over)), "main")
            recorder.begin(over, drawn, np.zeros((len(over), 1), np.int64))
        rollout.ask(games)
        parts += recorder.record(move := rollout.step())
        over = games[move.is_over]

    updates = []
    for part in parts:
        member.replay.add(part)
        while member.replay.ready and len(updates) < UPDATES:
            updates.append(member.update(SchedulePoint(schedule_step=UPDATES))[1])
    return summary(Experience.joined(parts).packed(), updates, member.learner.playing_weights())


def summary(played, updates, weights):
    exact = ("lengths", "terminated", "ownership", "observations", "masks", "actions", "rewards")
    return {
        "checksums": {key: zlib.crc32(played[key].tobytes()) for key in exact if key in played},
        "sizes": {
            "log_probs": float(np.abs(played["behaviour_log_probs"]).sum(dtype=np.float64)),
            "memories": float(np.abs(played["memories"]).sum(dtype=np.float64)),
            "weights": float(sum(np.abs(each).sum(dtype=np.float64) for each in weights.values())),
        },
        "updates": {key: [each[key] for each in updates] for key in sorted(updates[0])},
    }


if __name__ == "__main__":
    print("{\n" + ",\n".join(f"{json.dumps(case)}: {json.dumps(numbers(case))}" for case in CASES) + "\n}")
