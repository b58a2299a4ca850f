"""One of each message that an honest remote worker sends, with the server that it is for."""

import numpy as np

from league.config.loading import validated
from league.games.registry import make_game
from league.runtime.cluster.screening import Screen
from league.runtime.messages import Delivery, Evaluated, Fetch, Hello, Observed, Played, Results, Wanted
from tests.fakes import algorithm_for

SPEC = make_game("kuhn_poker").spec
SETTINGS = validated({"game": SPEC.name, "evaluation.opponents": ["random"], "network.width": 4, "network.blocks": 1})
EXPERIENCE = algorithm_for(SPEC).experience_spec()
SCREEN = Screen(SETTINGS, EXPERIENCE)


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


TRAJECTORIES = {
    "members": zeros(2, dtype=np.int64),
    "lengths": np.array([1, 2]),
    "terminated": np.array([False, True]),
    "memories": zeros(2, 0),
    "observations": zeros(4, *SPEC.observation_shape),
    "masks": np.array([[True, False]] * 3),
    "actions": zeros(3, dtype=np.int64),
    "behaviour_log_probs": zeros(3),
    "versions": zeros(3, dtype=np.int64),
    "rewards": zeros(3),
}
OBSERVED = Observed(
    1, ["main"], zeros(1, *SPEC.observation_shape), np.ones((1, 2), bool), zeros(1, 0), None, list(EXPERIENCE.extras)
)
HONEST = [
    ("coordinator", Hello("evaluator")),
    ("coordinator", Wanted("", 8)),
    ("coordinator", Played(10, 2)),
    ("coordinator", Results(1, zeros(2, 2), zeros(2, dtype=np.int64), {})),
    ("coordinator", Evaluated({"eval/random/score": 0.5}, {"random-as-black.sgf": b"(;)"}, None)),
    ("inference", Fetch("main-20")),
    ("inference", OBSERVED),
    ("learner", Delivery(TRAJECTORIES)),
]
