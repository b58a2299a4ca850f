import pytest

from league.algorithms.common.schedules import rate_scale
from league.config.settings import Budget, LearnerSettings
from league.core.progress import Progress


def rates(progress, steps, **settings):
    return [rate_scale(progress.point(step), LearnerSettings(**settings)) for step in steps]


def test_the_rate_warms_up_holds_and_decays():
    progress = Progress(budget=Budget(steps=1000))
    assert rates(progress, [1, 20, 400, 700, 1000]) == pytest.approx([0.05, 1, 1, 0.515, 0.03])
    assert rates(progress, [550, 1000], schedule="cosine") == pytest.approx([0.03 + 0.97 * 0.853553, 0.03])
    assert rates(progress, [10, 1000], schedule="constant") == [0.5, 1]


@pytest.mark.parametrize("budget", [Budget(minutes=10), Budget(moves=1000)])
def test_any_budget_drives_the_schedule(budget):
    assert rates(Progress(budget=budget, elapsed_s=420, moves=700), [99]) == pytest.approx([0.515])


def test_only_a_new_budget_warms_the_rate_up_again():
    progress = Progress(budget=Budget(steps=1000), step=1000)
    progress.set_budget(Budget(steps=1000))
    assert rates(progress, [1000]) == pytest.approx([0.03])
    progress.set_budget(Budget(steps=2000))
    assert rates(progress, [1001, 1020, 1700, 2000]) == pytest.approx([0.05, 1, 0.515, 0.03])
