"""A league with no processes, whose games are decided by a function."""

import numpy as np

from league.config.loading import validated
from league.core.progress import Progress
from league.eval.teams import teams_of
from league.games.protocol import GameSpec
from league.population.league import ACTORS, Changes, League
from league.population.members import Frozen, live_members
from league.population.payoffs import Payoffs
from league.population.roster import Roster
from league.store.state import State

DUEL = GameSpec(seats=("a", "b"), observation_shape=(1,), actions=2, zero_sum=True)


class Simulation:
    def __init__(self, spec=DUEL, scripted=(), **league):
        values = {f"league.{key}": value for key, value in ({"mode": "pfsp", "rating_share": 0.0} | league).items()}
        self.spec, self.settings = spec, validated({"game": "x", "budget.steps": 10_000, **values})
        self.roster = Roster(live={each.name: each for each in live_members(self.settings)})
        self.roster.frozen |= {name: Frozen(name=name, role="guest", scripted=True) for name in scripted}
        self.payoffs = Payoffs(teams=len(teams_of(spec)), zero_sum=spec.zero_sum)
        self.progress = Progress(budget=self.settings.budget)
        self.state = State(progress=self.progress, roster=self.roster, payoffs=self.payoffs)
        self.league = League(self.state, spec, self.settings.league, seed=0)
        self.league.apply(self.league.changes_due(), 0)

    def snapshot(self, member, step, resets=None):
        self.progress.step, self.roster.live[member].trained = step, True
        self.league.apply(Changes([member], resets or {}), step)
        return f"{member}-{step}"

    def set_score(self, member, opponent, score, games=100):
        """Exactly, in each seat, forgetting what came before."""
        self.payoffs.tallies.get(member, {}).pop(opponent, None)
        own = np.where(np.arange(games) < round(score * games), 1.0, -1.0)
        self.payoffs.record(member, opponent, [(own, -own)] * self.payoffs.teams, decay=1.0)

    def play(self, returns_of, count=1, venues=None, training=True):
        """`returns_of` takes a matchup."""
        played = []
        for _ in range(count):
            _, series = self.league.deal(venues or {ACTORS: 32}, training)
            matchups = series.matchups(self.spec)
            returns = [returns_of(matchups[game % len(matchups)]) for game in range(series.games)]
            played.append(self.league.finish(series.id, np.array(returns, np.float32)))
        return played
