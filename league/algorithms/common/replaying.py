"""What the algorithms that learn from a prioritised replay share."""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from league.config.settings import LearnerSettings
from league.core.experience import Experience, ExperienceSpec
from league.games.protocol import Floats
from league.replay.prioritised import ODDS, PrioritisedReplay


class ReplaySettings(LearnerSettings):
    unused: ClassVar = frozenset(
        {
            "advantage_lambda",
            "advantage_scale",
            "barrier",
            "magnet",
            "magnet_rate",
            "reward_clip",
            "settled",
            "whole_every",
        }
        | {"entropy_target", "final_entropy_target"}
    )

    gradient_steps: int = Field(4, ge=1, le=1024, description="Batches in an update, each with a gradient step.")
    replay_size: int = Field(
        50_000, ge=1, le=1 << 30, description="Decisions kept, or as many as fit in a sixteenth of the memory."
    )
    reuse: float = Field(
        4.0, gt=0, le=4096, description="Samples for each insert: how often a decision is trained on, on average."
    )
    min_fill: int = Field(1000, ge=0, le=1 << 24, description="Decisions to gather before the first update.")
    priority_exponent: float = Field(0.5, ge=0, le=1, description="α. At 0, sampling is uniform.")
    importance_exponent: float = Field(0.4, ge=0, le=1, description="β at the start. It rises linearly to 1.")
    return_scale: float = Field(1.0, gt=0, description="The return, in the game's units, that a value of 1 stands for.")


def make_replay(spec: ExperienceSpec, settings: Any, values: str) -> PrioritisedReplay:
    """`values` names the recorded array in which the actors give each decision its value."""
    return PrioritisedReplay(
        spec,
        lambda experience: actors_errors(experience, values, settings.discount, settings.return_scale),
        capacity=settings.replay_size,
        batch_size=settings.batch_size,
        batches=settings.gradient_steps,
        reuse=settings.reuse,
        min_fill=settings.min_fill,
        exponent=settings.priority_exponent,
    )


def actors_errors(experience: Experience, name: str, discount: float, return_scale: float) -> Floats:
    """Return the temporal-difference errors of the values that the actors recorded, [T].

    A trajectory that is cut has no value for its last observation, and the one before stands in for it.
    """
    values, rewards = (experience.per_decision[each].reshape(len(experience), -1) for each in (name, "rewards"))
    if "seats" in experience.per_observation:  # The values count seats from the mover's, and the rewards do not.
        seats = np.delete(experience.per_observation["seats"], experience.observed.cumsum()[~experience.terminated] - 1)
        values = np.take_along_axis(values, (np.arange(values.shape[1]) - seats[:, None]) % values.shape[1], 1)
    following, lasts = np.roll(values, -1, 0), experience.lengths.cumsum() - 1
    following[lasts] = values[lasts] * ~experience.terminated[:, None]
    return np.asarray(np.abs(rewards / return_scale + discount * following - values).mean(1), np.float32)


def importance_weights(experience: Experience, settings: Any, budget_used: float) -> Floats:
    """Return the weights that undo the sampling's bias, [T], with a mean of 1. Recorded games are drawn uniformly."""
    exponent = settings.importance_exponent + (1 - settings.importance_exponent) * budget_used
    weights = experience.per_decision.get(ODDS, np.ones(len(experience), np.float32)) ** -exponent
    return np.asarray(weights / weights.mean(), np.float32)
