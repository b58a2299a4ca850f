from tests.fakes import resolved


def test_gos_batch_grows_with_the_minutes_and_the_cpus():
    def batch_size(cpus, minutes):
        return resolved("go9", cpus, given={"budget.minutes": minutes}).settings.learner.batch_size

    budgets = ((2, 5), (2, 10), (2, 60), (12, 10), (12, 60))
    assert [batch_size(*each) for each in budgets] == [448, 896, 896, 896, 1792]
