"""How far a run has come, and the learning rate that follows from it."""

import math

from pydantic import BaseModel

from league.config.settings import Budget, LearnerSettings


class Progress(BaseModel):
    budget: Budget
    step: int = 0
    moves: int = 0
    games: int = 0
    elapsed_s: float = 0.0
    # Where the schedule began: at zero, unless the budget has changed since.
    schedule_step: int = 0
    schedule_share: float = 0.0

    @property
    def share_used(self) -> float:
        return self.budget.share_used(self.elapsed_s, self.moves, self.step)

    def describe(self) -> str:
        ((unit, total),) = self.budget.model_dump(exclude_none=True).items()
        done = {"minutes": round(self.elapsed_s / 60, 1), "moves": self.moves, "steps": self.step}
        return f"{done[unit]:,} of {total:,} {unit}"

    def set_budget(self, budget: Budget) -> None:
        """A new budget runs the whole schedule again, warm-up included, over what is left of it."""
        if budget != self.budget:
            self.budget = budget
            self.schedule_step, self.schedule_share = self.step, self.share_used

    def go_back_to(self, saved: "Progress") -> None:
        """Forget what was spent on steps that are lost, so that the budget buys only steps that are kept."""
        self.step, self.moves, self.games, self.elapsed_s = saved.step, saved.moves, saved.games, saved.elapsed_s

    def entropy_scale(self, settings: LearnerSettings) -> float:
        return 1 - (1 - settings.final_entropy) * min(1.0, self.share_used)

    def rate_scale(self, step: int, settings: LearnerSettings) -> float:
        """The factor on the learning rates for update number `step`, which is made about now."""
        warmth = min(1.0, (step - self.schedule_step) / max(1, settings.warmup_steps))
        if settings.schedule == "constant":
            return warmth
        left = (1 - self.budget.share_used(self.elapsed_s, self.moves, step)) / (1 - self.schedule_share)
        height = min(1.0, max(0.0, left / settings.decay_share))
        if settings.schedule == "cosine":
            height = (1 - math.cos(math.pi * height)) / 2
        return warmth * (settings.final_rate + (1 - settings.final_rate) * height)
