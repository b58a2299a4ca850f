"""How the learning rate and the exploration bonuses change over a run."""

import math

from league.config.settings import LearnerSettings
from league.core.progress import SchedulePoint


def rate_scale(point: SchedulePoint, settings: LearnerSettings) -> float:
    """Return the factor on the learning rates: a warm-up, a plateau, and then a decay."""
    warmth = min(1.0, point.schedule_step / max(1, settings.warmup_steps))
    if settings.schedule == "constant":
        return warmth
    height = min(1.0, max(0.0, point.schedule_left / settings.decay_share))
    if settings.schedule == "cosine":
        height = (1 - math.cos(math.pi * height)) / 2
    return warmth * (settings.final_rate + (1 - settings.final_rate) * height)


def entropy_scale(budget_used: float, settings: LearnerSettings) -> float:
    """Return the factor on the entropy bonus and the log barrier."""
    return 1 - (1 - settings.final_entropy) * budget_used
