"""Says in words when a run's curves look sick, and what to try."""

import re
from collections.abc import Iterator

import numpy as np

from league.dashboard.curves import Curves
from league.games.protocol import Numbers

_RECENT = 3  # lines of metrics. No fewer are judged.
_COLLAPSED = 0.02  # of the greatest entropy that the run has had
_MOST_LAG, _LEAST_TRUNCATED_RATIO = 30, 0.7
_MOVES_WITHOUT_A_GAME = 100_000


def symptoms(curves: Curves) -> Iterator[str]:
    entropy = _values(curves, "policy/entropy")
    if len(entropy) >= _RECENT and entropy[-_RECENT:].max() < _COLLAPSED * entropy.max():
        yield (
            f"Entropy has collapsed, from {entropy.max():.2g} to {entropy[-1]:.1g} nats, so the policy has stopped "
            "exploring. If it has not solved the game, raise learner.entropy_target or lower learner.learning_rate."
        )
    returns = [own[2] for key, own in curves.points.items() if re.match(r"train/\w+/return_", key)]
    moves = _values(curves, "progress/moves").max(initial=0)
    if returns and max(map(len, returns)) >= _RECENT and np.ptp(np.concatenate(returns)) == 0:
        yield (
            f"No reward has been seen to vary: every training game has returned {returns[0][0]:g}, so there is nothing "
            "to learn from yet. Pay a small reward for progress, or start with an easier version of the game."
        )
    elif not returns and moves > _MOVES_WITHOUT_A_GAME:
        yield f"No training game has ended in {moves:,.0f} moves. If its games are endless, give it a `max_moves`."
    lag, ratio = (_values(curves, f"policy/{key}")[-_RECENT:] for key in ("lag", "truncated_ratio"))
    if len(lag) == _RECENT and (lag.min() > _MOST_LAG or (len(ratio) and ratio.max() < _LEAST_TRUNCATED_RATIO)):
        yield (
            f"Policy lag is too high: moves are {lag.mean():.0f} updates old when they are trained on, so they teach "
            "little. Lower actors.in_flight or actors.batches_ahead, or raise learner.batch_size."
        )
    if restarts := _values(curves, "workers/restarts")[-1:].sum():
        yield f"Worker restarts: {restarts:.0f}. The cause is in the run's logs/ folder."


def _values(curves: Curves, key: str) -> Numbers:
    return np.asarray(curves.points.get(key, np.zeros((3, 0)))[2])
