"""Matchmakers as a user would write them."""

import league


class Hardest(league.Matchmaker):
    def opponent(self, pool):
        return pool.frozen[pool.scores(pool.frozen).argmin()]


class Always(league.Matchmaker):
    def __init__(self, name):
        self.name = name

    def opponent(self, pool):
        return self.name


class Restarting(league.Matchmaker):
    """Freezes and resets a member once it has trained for this share of the budget."""

    def __init__(self, every):
        self.every = every

    def snapshot_is_due(self, pool):
        return pool.budget_since_snapshot >= self.every

    def resets(self, pool):
        return True


class Lucky(league.Matchmaker):
    def opponent(self, pool):
        return pool.random.choice(pool.frozen)


class SecondSnapshot(league.Matchmaker):
    """Fails at the start of a run, when there is only one."""

    def opponent(self, pool):
        return pool.snapshots()[1]


class FailingLate(league.Matchmaker):
    def snapshot_is_due(self, pool):
        if pool.budget_used > 0.5:
            raise KeyError("no such rule")
        return False


def not_a_matchmaker():
    return "main"
