"""How far a run has come."""

from dataclasses import dataclass

from pydantic import BaseModel

from league.config.settings import Budget


@dataclass(frozen=True, slots=True)
class SchedulePoint:
    """Where one update falls in the run, which is all that a learner's schedules need.

    The schedule starts with the run, and starts again if the budget changes.
    """

    budget_used: float = 0.0  # from 0 to 1
    schedule_left: float = 1.0  # from 1 to 0
    schedule_step: float = 1.0  # this update's number in the schedule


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

    def point(self, step: int) -> SchedulePoint:
        """Return the point of update number `step`, which is made about now."""
        left = (1 - self.budget.share_used(self.elapsed_s, self.moves, step)) / (1 - self.schedule_share)
        return SchedulePoint(min(1.0, self.share_used), left, step - self.schedule_step)
