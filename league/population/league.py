"""The league at work: it deals series of games, records their results, and says who gets a snapshot or a reset."""

import contextlib
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from random import Random

from pydantic import BaseModel

from league.config.settings import LeagueSettings
from league.core.progress import Progress
from league.errors import InputError, LeagueError, suggestion
from league.eval.teams import teams_of
from league.factories import blaming, where_defined
from league.games.protocol import Floats, GameSpec
from league.policies.strangers import STRANGER
from league.population.matchmaking import Pool, make_matchmaker
from league.population.members import MAIN, Live, earlier, snapshot_name
from league.population.pairing import Pairing
from league.population.payoffs import Payoffs
from league.population.roster import Roster
from league.population.series import Series
from league.population.standings import Standings

ACTORS = ""  # the venue of every series without a scripted guest. Each scripted guest is a venue of its own.
_MAX_OPPONENTS = 3  # in one game


class LeagueState(BaseModel):
    """What outlasts a start of the run."""

    progress: Progress
    roster: Roster
    payoffs: Payoffs


class Dealing(BaseModel):
    """What has been dealt in this start of the run. Only a deterministic run keeps it through a stop."""

    last_series: int = 0
    open: dict[int, Series] = {}
    training_games: int = 0
    rating_games: int = 0
    owed_to_strangers: dict[str, float] = {}  # games, by live member
    served: dict[str, float] = {}  # by live member, the seats that it has been given to learn from, over its weight


@dataclass(frozen=True, slots=True)
class Changes:
    snapshots: list[str]  # the live members to freeze
    resets: dict[str, str]  # those of them that then start again, each with the snapshot to start from


class League:
    def __init__(self, state: LeagueState, spec: GameSpec, settings: LeagueSettings, seed: int) -> None:
        self._state, self._settings = state, settings
        self.roster, self._progress = state.roster, state.progress
        self._matchmaker = make_matchmaker(settings.matchmaker)
        self.random = Random(seed)
        self.dealing = Dealing(served=dict.fromkeys(self.roster.live, 0.0))
        for live in self.roster.live.values():  # A larger budget has made the share that is used smaller.
            live.began = min(live.began, self._progress.share_used)
        self.score_by(spec)

    def score_by(self, spec: GameSpec) -> None:
        """Take the teams and the zero sum from this spec. Results and series under other rules no longer count."""
        self._spec, self._teams = spec, len(teams_of(spec))
        if (self._state.payoffs.teams, self._state.payoffs.zero_sum) != (self._teams, spec.zero_sum):
            self._state.payoffs = Payoffs(teams=self._teams, zero_sum=spec.zero_sum)
        self._payoffs = self._state.payoffs
        self._payoffs.return_bound = spec.return_bound
        self.dealing.open.clear()
        self.rate()

    def deal(self, venues: Mapping[str, int], training: bool = True) -> tuple[str, Series] | None:
        """Return a series and the venue that is to play it. `venues` has the games that each free one wants."""
        dealing, busy = self.dealing, self.scripted.difference(venues)
        owed = self._settings.rating_share * (dealing.training_games + dealing.rating_games) - dealing.rating_games
        if ACTORS in venues and (owed > 0 or not training) and (pair := self.pairing.next(busy)):
            venue, series = self._series(pair[0], pair[1:], None, {name: games // 4 for name, games in venues.items()})
            self.pairing.count(*pair, series.games)
            dealing.rating_games += series.games
            return venue, series
        if not training or not (ACTORS in venues or self._settings.mode == "exploit"):
            return None
        if ACTORS not in venues:
            busy = set(self.roster.frozen).difference(venues)
        live = self.roster.live[min(dealing.served, key=dealing.served.__getitem__)]
        owed = dealing.owed_to_strangers.get(live.name, 0.0)
        if ACTORS in venues and owed >= self._teams:
            venue, series = self._series(
                live.name, [STRANGER], live.incarnation, {ACTORS: int(min(owed, venues[ACTORS]))}
            )
            dealing.owed_to_strangers[live.name] = owed - series.games
        else:
            opponents = self._opponents(live, busy)
            if not opponents or self._venue(opponents) not in venues:
                return None
            venue, series = self._series(live.name, opponents, live.incarnation, venues)
            share = self._stranger_share(live)
            dealing.owed_to_strangers[live.name] = owed + series.games * share / (1 - share)
        own_seats = sum(matchup.count(live.name) for matchup in series.matchups(self._spec)) / self._teams
        dealing.served[live.name] += series.games * own_seats / self._weight(live)
        dealing.training_games += series.games
        return venue, series

    def finish(self, series_id: int, returns: Floats) -> Series | None:
        """Record a series' returns, [games, seats]. Return the series, or None if it no longer counts."""
        if (series := self.dealing.open.pop(series_id, None)) is None:
            return None
        # What an earlier incarnation did says nothing about the present one.
        if series.incarnation is None or series.incarnation == self.roster.live[series.member].incarnation:
            decay = 1.0 if series.incarnation is None else self._settings.decay
            for opponent, by_team in series.returns_by_opponent(self._spec, returns):
                self._payoffs.record(series.member, opponent, by_team, decay)
        return series

    def abandon(self, series_id: int) -> None:
        self.dealing.open.pop(series_id, None)

    def changes_due(self) -> Changes:
        """Return the snapshots and resets to make now. At the start, the first weights become a snapshot."""
        if not self.roster.snapshots(MAIN):
            return Changes([MAIN], {})
        pools = [self._pool(live) for live in self.roster.live.values() if live.trained]
        with self._asking_the_matchmaker():
            due = [pool for pool in pools if self._matchmaker.snapshot_is_due(pool)]
            resets = {pool.member: self._reset_point() for pool in due if self._matchmaker.resets(pool)}
        return Changes([pool.member for pool in due], resets)

    def apply(self, changes: Changes, step: int) -> list[str]:
        """Note that the learner has made these changes. Return the members that had something new to freeze."""
        first = not self.roster.snapshots(MAIN)
        taken = [name for name in changes.snapshots if self.roster.live[name].trained or (first and name == MAIN)]
        for name in taken:
            self.roster.snapshot(name, step, self._progress.share_used)
        for name, live in self.roster.live.items():
            live.parent = live.parent or self.roster.live[MAIN].parent
            if name in changes.resets:
                live.parent, live.incarnation = changes.resets[name], live.incarnation + 1
                self._payoffs.forget(name, as_opponent=False)
        if taken:
            self._prune()
        return taken

    def close(self) -> None:
        """Note that no more results will come, so that nothing is in play."""
        self.dealing.open.clear()
        self.rate()
        self._prune()

    def rate(self) -> None:
        """Fit the ratings anew. They guide the pairing of rating games, and the pruning of snapshots."""
        self.standings = Standings(self.roster, self._payoffs)
        self.pairing = Pairing(self.standings, alone=self._teams == 1)
        self.scripted = {each.name for each in self.roster.frozen.values() if each.scripted}
        for series in self.dealing.open.values():
            if series.incarnation is None:
                self.pairing.count(series.member, series.opponents[0], series.games)

    def _prune(self) -> None:
        in_play = {name for each in self.dealing.open.values() for name in (each.member, *each.opponents)}
        while len(self.roster.snapshots()) > (self._settings.max_snapshots or math.inf):
            if not (spare := self.roster.least_missed(self.standings.mixture, in_play)):
                break
            self.roster.remove(spare)
            self._payoffs.forget(spare)
        if list(self.roster.frozen) != self.standings.names:
            self.rate()

    def _opponents(self, live: Live, busy: Collection[str]) -> list[str]:
        """Fill each other team by the same rules, except that a scripted guest takes them all."""
        if self._teams == 1:
            return [live.name]
        first = self._opponent(live, busy)
        if first is None or first in self.scripted:
            return [first] if first else []
        others = range(min(self._teams - 1, _MAX_OPPONENTS) - 1)
        return [first, *(self._opponent(live, self.scripted) or first for _ in others)]

    def _opponent(self, live: Live, busy: Collection[str]) -> str | None:
        with self._asking_the_matchmaker():
            name, known = self._matchmaker.opponent(self._pool(live, busy)), [*self.roster.live, *self.roster.frozen]
            if name is not None and not (isinstance(name, str) and name in known):
                hint = suggestion(str(name), known) or " Return one name, such as pool.member or one of pool.frozen."
                hint += where_defined(self._matchmaker.opponent)
                raise InputError(f"{self._settings.matchmaker} chose {name!r}, which is not in the league.{hint}")
        return None if name is None or name in busy else str(name)

    def _stranger_share(self, live: Live) -> float:
        """Strangers are rivals, so they play only where one team's gain is another's loss."""
        if not self._spec.zero_sum or self._teams == 1:
            return 0.0
        with self._asking_the_matchmaker():
            if not 0 <= (share := self._matchmaker.stranger_share(self._pool(live))) < 1:
                raise InputError(
                    f"{self._settings.matchmaker} gave strangers a share of {share}, not from 0 to under 1."
                )
        return share

    def _pool(self, live: Live, busy: Collection[str] = ()) -> Pool:
        return Pool(live, self.roster, self._payoffs, self._settings, self._progress.share_used, self.random, busy)

    @contextlib.contextmanager
    def _asking_the_matchmaker(self) -> Iterator[None]:
        """A user's matchmaker that fails in the middle of a run is a failure of the run, and not bad input."""
        try:
            with blaming(self._settings.matchmaker or "The matchmaker"):
                yield
        except InputError as error:
            raise LeagueError(str(error)) from error.__cause__

    def _venue(self, members: Iterable[str]) -> str:
        return next((name for name in members if name in self.scripted), ACTORS)

    def _series(
        self, member: str, opponents: Iterable[str], incarnation: int | None, venues: Mapping[str, int]
    ) -> tuple[str, Series]:
        opponents = tuple(opponents)
        venue = self._venue([member, *opponents])
        games = max(1, venues[venue] // self._teams) * self._teams
        self.dealing.last_series += 1
        series = Series(self.dealing.last_series, member, opponents, games, incarnation)
        self.dealing.open[series.id] = series
        return venue, series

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
