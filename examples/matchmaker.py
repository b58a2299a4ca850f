"""A matchmaker: each live member trains against a uniform draw from the newest snapshots of main."""

import league


class Recent(league.Matchmaker):
    def __init__(self, window=5):
        self.window = window

    def opponent(self, pool):
        return pool.random.choice(pool.snapshots("main")[-self.window :])
