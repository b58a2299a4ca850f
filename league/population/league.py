"""The league at work: it deals series, hears their results, and says who is to be snapshotted and reset."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from league.config.settings import LeagueSettings
from league.core.progress import Progress
from league.eval.teams import teams_of
from league.games.protocol import Floats, GameSpec
from league.population.matchmaking import Matchmaker
from league.population.members import MAIN, Live, earlier, snapshot_name
from league.population.pairing import Pairing
from league.population.payoffs import Payoffs
from league.population.roster import Roster
from league.population.series import Series
from league.population.standings import Standings
from league.store.files import Stored

ACTORS = ""  # the host of every series that has no scripted guest in it
_MAX_OPPONENTS = 3  # in one game


class State(Stored):
    """With its arrays, which are the learners', this is all that `--resume` needs besides the checkpoints."""

    kind: Literal["state"] = "state"
    progress: Progress
    roster: Roster
    payoffs: Payoffs


@dataclass(frozen=True, slots=True)
class Changes:
    snapshots: list[str]  # live members
    resets: dict[str, str]  # those of them that then start again, each from a snapshot


class League:
    def __init__(self, state: State, spec: GameSpec, settings: LeagueSettings, seed: int, dealt: int = 0) -> None:
        """`dealt` is the number of the last series of a league that this one replaces."""
        self._spec, self._settings, self._teams = spec, settings, len(teams_of(spec))
        if (state.payoffs.teams, state.payoffs.zero_sum) != (self._teams, spec.zero_sum):
            state.payoffs = Payoffs(teams=self._teams, zero_sum=spec.zero_sum)  # those were kept by other rules
        state.payoffs.return_bound = spec.return_bound
        self.roster, self._payoffs, self._progress = state.roster, state.payoffs, state.progress
        self._matchmaker = Matchmaker(self.roster, self._payoffs, settings, seed)
        self._open: dict[int, Series] = {}
        self.dealt = dealt
        self._training_games = self._rating_games = 0
        self._served = dict.fromkeys(self.roster.live, 0.0)  # seats to learn from, over the member's weight
        for live in self.roster.live.values():  # a larger budget has made the share that is used smaller
            live.began = min(live.began, self._progress.share_used)
        self.rate()

    def deal(self, hosts: Mapping[str, int], training: bool = True) -> tuple[str, Series] | None:
        """A series, and which of `hosts` is to play it. Those are ACTORS or a scripted guest, with the games wanted."""
        away = {name for name in self.scripted if name not in hosts}
        owed = self._settings.rating_share * (self._training_games + self._rating_games) - self._rating_games
        if ACTORS in hosts and (owed > 0 or not training) and (pair := self._pairing.next(away)):
            host, series = self._series(pair[0], pair[1:], None, {name: games // 4 for name, games in hosts.items()})
            self._pairing.count(*pair, series.games)
            self._rating_games += series.games
            return host, series
        if not training or not (ACTORS in hosts or self._settings.mode == "exploit"):
            return None
        if ACTORS not in hosts:
            away = set(self.roster.frozen).difference(hosts)
        live = self.roster.live[min(self._served, key=self._served.__getitem__)]
        if not (opponents := self._opponents(live, away)):
            return None
        host, series = self._series(live.name, opponents, live.incarnation, hosts)
        own_seats = sum(matchup.count(live.name) for matchup in series.matchups(self._spec)) / self._teams
        self._served[live.name] += series.games * own_seats / self._weight(live)
        self._training_games += series.games
        return host, series

    def finish(self, series_id: int, returns: Floats) -> Series:
        """`returns` is [games, seats]. What an earlier incarnation did says nothing about this one."""
        series = self._open.pop(series_id)
        if series.incarnation is None or series.incarnation == self.roster.live[series.member].incarnation:
            decay = 1.0 if series.incarnation is None else self._settings.decay
            for opponent, by_team in series.returns_by_opponent(self._spec, returns):
                self._payoffs.record(series.member, opponent, by_team, decay)
        return series

    def abandon(self, series_id: int) -> None:
        del self._open[series_id]

    def changes_due(self) -> Changes:
        """At the start, the first weights become a snapshot."""
        everyone, used = self.roster.live.values(), self._progress.share_used
        if not self.roster.snapshots(MAIN):
            return Changes([MAIN], {})
        due = [live for live in everyone if self._matchmaker.snapshot_is_due(live, used)]
        resets = {live.name: self._reset_point() for live in due if self._matchmaker.resets(live)}
        return Changes([live.name for live in due], resets)

    def apply(self, changes: Changes, step: int) -> list[str]:
        """The learner has made these changes. Returns the members that had something new to freeze."""
        first = not self.roster.snapshots(MAIN)
        taken = [name for name in changes.snapshots if self.roster.live[name].trained or (first and name == MAIN)]
        for name in taken:
            self.roster.snapshot(name, step, self._progress.share_used)
        for name, live in self.roster.live.items():
            live.parent = live.parent or self.roster.live[MAIN].parent
            if name in changes.resets:
                live.parent, live.incarnation = changes.resets[name], live.incarnation + 1
                self._payoffs.forget(name, as_opponent=False)
        busy = {name for each in self._open.values() for name in (each.member, *each.opponents)}
        while len(self.roster.snapshots()) > (self._settings.max_snapshots or math.inf):
            if not (spare := self.roster.least_missed(self.standings.mixture, busy)):
                break
            self.roster.remove(spare)
            self._payoffs.forget(spare)
        if list(self.roster.frozen) != self.standings.names:
            self.rate()
        return taken

    def close(self) -> None:
        """No more results will come, so nothing is in play."""
        self._open.clear()
        self.rate()
        self.apply(Changes([], {}), self._progress.step)

    def rate(self) -> None:
        self.standings = Standings(self.roster, self._payoffs)
        self._pairing = Pairing(self.standings, alone=self._teams == 1)
        self.scripted = {each.name for each in self.roster.frozen.values() if each.scripted}
        for series in self._open.values():
            if series.incarnation is None:
                self._pairing.count(series.member, series.opponents[0], series.games)

    def _opponents(self, live: Live, away: set[str]) -> list[str]:
        """Each other team is filled by the same rules, except that a scripted guest takes them all."""
        if self._teams == 1:
            return [live.name]
        first = self._matchmaker.opponent(live, away)
        if first is None or first in self.scripted:
            return [first] if first else []
        others = range(min(self._teams - 1, _MAX_OPPONENTS) - 1)
        return [first, *(self._matchmaker.opponent(live, self.scripted) or first for _ in others)]

    def _series(
        self, member: str, opponents: Iterable[str], incarnation: int | None, hosts: Mapping[str, int]
    ) -> tuple[str, Series]:
        self.dealt, opponents = self.dealt + 1, tuple(opponents)
        host = next((name for name in (member, *opponents) if name in self.scripted), ACTORS)
        games = max(1, hosts[host] // self._teams) * self._teams
        self._open[self.dealt] = Series(self.dealt, member, opponents, games, incarnation)
        return host, self._open[self.dealt]

    def _weight(self, live: Live) -> float:
        settings = self._settings
        weights = {
            "main_exploiter": settings.main_exploiter_weight,
            "league_exploiter": settings.league_exploiter_weight,
        }
        return weights.get(live.role, 1.0)

    def _reset_point(self) -> str:
        steps = [each.step for each in self.roster.snapshots(MAIN)]
        choices = {"first": steps[0], "earlier": earlier(steps, steps[-1]), "latest": steps[-1]}
        return snapshot_name(choices[self._settings.reset_to])
