"""Whom each live member trains against, and when it gets a snapshot. The built-in rules are AlphaStar's."""

from collections.abc import Callable, Collection, Sequence
from random import Random

import numpy as np

from league.config.settings import LeagueSettings
from league.errors import InputError
from league.factories import blaming, load_factory, split_parameters
from league.games.protocol import Numbers
from league.policies.strangers import STRANGER
from league.population.members import Live
from league.population.payoffs import Payoffs
from league.population.roster import Roster

_SHORTEST_PERIOD = 0.25  # between two snapshots, as a share of the longest
_MOST_STRANGERS = 0.5  # as a share of the games
_LEAST_PAST = 0.05  # of the other games. Without these, nothing would show that the member has forgotten.
_FORGOTTEN_BELOW = 0.4  # A live member explores, and a frozen one hardly does, so par is under a half.
_RECENT = 2  # snapshots, which are too like the member to be worth a game that trains only one team


class Pool:
    """The league as one live member sees it. Members are given by name, oldest first."""

    def __init__(
        self,
        member: Live,
        roster: Roster,
        payoffs: Payoffs,
        settings: LeagueSettings,
        budget_used: float,
        random: Random,
        busy: Collection[str] = (),
    ) -> None:
        """`busy` is the frozen members that cannot play now, such as an engine that is still in a game."""
        self._roster, self._payoffs, self._busy = roster, payoffs, busy
        self.member = member.name  # the one that is to train
        self.role = member.role
        self.settings = settings
        self.budget_used = budget_used  # from 0 to 1
        self.budget_since_snapshot = budget_used - member.began
        self.random = random

    @property
    def mains(self) -> list[str]:
        """The live main agents."""
        return [each.name for each in self._roster.live.values() if each.role == "main"]

    @property
    def frozen(self) -> list[str]:
        """The snapshots and the guests."""
        return [name for name in self._roster.frozen if name not in self._busy]

    @property
    def guests(self) -> list[str]:
        return [name for name in self.frozen if self._roster.frozen[name].role == "guest"]

    def snapshots(self, of: str | None = None) -> list[str]:
        """Return the snapshots of one live member, or of all. The run's first weights are always a snapshot of main."""
        return [each.name for each in self._roster.snapshots(of)]

    def scores(self, opponents: Sequence[str]) -> Numbers:
        """Return the member's recent score against each, from 0 to 1. It is a half where they have not played."""
        return self._payoffs.scores(self.member, opponents)

    def draw(self, candidates: Sequence[str], weighting: Callable[[Numbers], Numbers]) -> str | None:
        """Draw an opponent by a function of the scores against them (PFSP). Return None if there is no candidate."""
        if not candidates:
            return None
        weights = weighting(self.scores(candidates))
        return self.random.choices(candidates, weights.tolist() if weights.sum() > 1e-9 else None)[0]


def hard(scores: Numbers) -> Numbers:
    return (1 - scores) ** 2


def even(scores: Numbers) -> Numbers:
    return scores * (1 - scores)


def capped(scores: Numbers) -> Numbers:
    return np.minimum(0.5, 1 - scores)


class Matchmaker:
    """The rules of `--league`. Subclass it to change any of them."""

    def opponent(self, pool: Pool) -> str | None:
        """Choose the opponent for a series of games. `pool.member` means self-play, and None that nobody is free."""
        settings = pool.settings
        if settings.mode == "selfplay":
            return pool.member
        if settings.mode == "auto":
            return _forgotten(pool) or pool.member
        if settings.mode == "exploit":
            return pool.draw(pool.guests, hard)
        main, luck = pool.random.choice(pool.mains), pool.random.random()
        if pool.role == "league_exploiter":
            return pool.draw(pool.frozen, capped)
        if pool.role == "main_exploiter":
            return _unless_hopeless(pool, main)
        if luck < settings.snapshot_share:
            return pool.draw(pool.frozen, hard)
        if luck < settings.snapshot_share + settings.weakness_share and (weakness := _weakness(pool)):
            return weakness
        return main if main == pool.member else _unless_hopeless(pool, main)

    def stranger_share(self, pool: Pool) -> float:
        """Return the share of the member's games that go to strangers. They earn the share that they win."""
        settings = pool.settings
        if settings.mode != "auto":
            return 0.0
        return max(settings.stranger_share, min(_MOST_STRANGERS, 1 - float(pool.scores([STRANGER])[0])))

    def snapshot_is_due(self, pool: Pool) -> bool:
        """Return whether to freeze a copy of the member now: it beats all its targets, or has waited long enough."""
        settings = pool.settings
        age = pool.budget_since_snapshot / (settings.main_period if pool.role == "main" else settings.exploiter_period)
        if age < _SHORTEST_PERIOD:
            return False
        targets = pool.mains if pool.role == "main_exploiter" else pool.frozen
        return age >= 1 or bool(pool.scores(targets).min() > settings.winning_score)

    def resets(self, pool: Pool) -> bool:
        """Return whether the member starts again from earlier weights, after the snapshot that is due."""
        chances = {"main_exploiter": 1.0, "league_exploiter": pool.settings.league_exploiter_resets}
        return pool.random.random() < chances.get(pool.role, 0.0)


def make_matchmaker(factory: str) -> Matchmaker:
    """Make a user's own, or the built-in one if `factory` is empty."""
    if not factory:
        return Matchmaker()
    name, parameters = split_parameters(factory)
    with blaming(factory):
        made = load_factory(name)(**parameters)
    if not isinstance(made, Matchmaker):
        raise InputError(f"{name} should be a subclass of league.Matchmaker, or return an instance of one.")
    return made


def _forgotten(pool: Pool) -> str | None:
    """Now and then, return an older snapshot. The worse the member does against any of them, the oftener."""
    older = pool.snapshots(pool.member)[:-_RECENT]
    shortfall = max(0.0, _FORGOTTEN_BELOW - min(pool.scores(older), default=1.0))
    return pool.draw(older, hard) if pool.random.random() < _LEAST_PAST + shortfall else None


def _unless_hopeless(pool: Pool, main: str) -> str:
    """Return the live main agent, or one of its snapshots if the member hardly ever scores against it."""
    if pool.scores([main])[0] > pool.settings.hopeless_score:
        return main
    return pool.draw(pool.snapshots(main), even) or main


def _weakness(pool: Pool) -> str | None:
    """Draw an exploiter that beats the member, or else one of its own snapshots that it has forgotten how to beat."""

    def scoring_under(limit: float, names: list[str]) -> list[str]:
        return [name for name, score in zip(names, pool.scores(names), strict=True) if score < limit]

    of_mains = {name for main in pool.mains for name in pool.snapshots(main)}
    exploiters = [name for name in pool.snapshots() if name not in of_mains]
    exploited_by = pool.draw(scoring_under(pool.settings.exploited_score, exploiters), hard)
    return exploited_by or pool.draw(scoring_under(pool.settings.winning_score, pool.snapshots(pool.member)), even)
