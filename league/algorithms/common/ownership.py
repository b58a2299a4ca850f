"""What an actor-critic does with a game that declares `ownership`: who owns each point of the board at the end.

It is an auxiliary target, far richer than one win or loss a game. The lead that it implies joins the reward in the
advantages. And there is little to learn once every point is settled, so most trajectories stop there.
"""

import dataclasses
from typing import TYPE_CHECKING

from league.algorithms.common.returns import Transitions
from league.config.settings import LearnerSettings
from league.core.experience import EarlyStop
from league.games.protocol import GameSpec
from league.networks.ownership import OWNERSHIP, margin

if TYPE_CHECKING:
    from torch import Tensor

    from league.algorithms.common.batch import Batch, Outputs
    from league.policies.network import Choice

SETTLED = "settled"


def early_stop(game: GameSpec, settings: LearnerSettings) -> EarlyStop | None:
    return EarlyStop(SETTLED, settings.settled, settings.whole_every) if game.ownership else None


def settled(choice: "Choice") -> "Tensor":
    """Return how sure the network is of the owners, from 0 to 1. One that does not predict them is never sure."""
    if OWNERSHIP not in choice.outputs:
        return choice.outputs["values"].new_zeros(len(choice.actions))
    return choice.outputs[OWNERSHIP].abs().mean(1)


def auxiliary_heads(game: GameSpec, outputs: "Outputs", settings: LearnerSettings) -> dict[str, float]:
    """Return the name of the ownership head with the weight of its loss, if there is one to train."""
    return {OWNERSHIP: settings.ownership_weight} if game.ownership and OWNERSHIP in outputs else {}


def with_lead(steps: Transitions, game: GameSpec, batch: "Batch", outputs: "Outputs") -> Transitions:
    """Add the final lead in points to the rewards, and the predicted lead to the values."""
    if not (game.ownership and OWNERSHIP in outputs):
        return steps
    return dataclasses.replace(
        steps,
        values_t=steps.values_t + margin(outputs.estimate(OWNERSHIP))[:, None],
        values_tp1=steps.values_tp1 + margin(outputs.at_next(OWNERSHIP))[:, None],
        rewards_t=steps.rewards_t + margin(batch.final(OWNERSHIP))[:, None],
    )
