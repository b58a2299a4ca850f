"""What a match showed, and how sure that is."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from statistics import NormalDist, fmean, stdev
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from league.games.protocol import Episode, Game
from league.games.records import record

MAX_GAMES = 1_000_000  # in one match
Z = NormalDist().inv_cdf(0.975)  # standard errors in a 95% interval
_PICTURES_PER_SEAT = 3


def points(returns: ArrayLike) -> NDArray[np.float64]:
    """For returns [..., seats]: 1 for a seat above the game's average, a half for one at it, and 0 for one below."""
    own = np.asarray(returns, np.float64)
    lead = own - own.mean(-1, keepdims=True)
    return np.where(np.abs(lead) < 1e-6, 0.5, lead > 0)


def wilson_interval(score: float, games: int) -> tuple[float, float]:
    """The 95% interval. Draws only lower a score's variance, so with them it errs on the wide side."""
    prior = Z**2 / games
    centre = (score + prior / 2) / (1 + prior)
    spread = math.sqrt(prior * score * (1 - score) + prior**2 / 4) / (1 + prior)
    return max(0.0, min(score, centre - spread)), min(1.0, max(score, centre + spread))


def mean_interval(values: Sequence[float]) -> tuple[float, float]:
    """Student's 95% interval, for two values or more."""
    from scipy.special import stdtrit  # half a second, which every worker would spend on starting

    spread = float(stdtrit(len(values) - 1, 0.975)) * stdev(values) / math.sqrt(len(values))
    return fmean(values) - spread, fmean(values) + spread


def label(name: str) -> str:
    """A name fit for a metric's key or a file. One that had to change gets a checksum, to stay distinct."""
    if re.fullmatch(r"[\w:.-]{1,40}", name, re.ASCII):
        return name
    return f"{re.sub(r'[^A-Za-z0-9:-]+', '_', name)[:31]}-{zlib.crc32(name.encode(errors='replace')):08x}"


@dataclass(frozen=True, slots=True)
class FinishedGame:
    seat: int  # the player's
    seed: int
    actions: tuple[int, ...]
    returns: tuple[float, ...]  # by seat
    checksum: int  # of all that was observed, which tells apart games that differ only by chance
    resigned: int | None = None


@dataclass(frozen=True, slots=True)
class Failure:
    """A game that the opponent's engine could not finish. It counts for neither side."""

    seat: str  # the player's
    kind: str  # crash, hang, illegal move or protocol error
    detail: str


@dataclass(frozen=True, slots=True)
class Match:
    game: Game
    player: str
    opponent: str
    finished: list[FinishedGame]
    failures: list[Failure]

    def summary(self) -> dict[str, Any]:
        """One entry of `results` in `league eval --json`."""
        seats = [
            {"name": name, **self._tally([each for each in self.finished if each.seat == seat])}
            for seat, name in enumerate(self.game.spec.seats)
        ]
        failures = [asdict(failure) for failure in self.failures]
        return {"opponent": self.opponent, **self._tally(self.finished), "seats": seats, "failures": failures}

    def metrics(self) -> dict[str, float]:
        summary = self.summary()
        values = {key: summary[key] for key in ("games", "distinct_games")} | {"failures": len(self.failures)}
        keys = (
            ("score", "score", "interval") if self.game.spec.zero_sum else ("return", "mean_return", "return_interval")
        )
        name, mean, interval = keys[0], summary[keys[1]], summary[keys[2]]
        if interval:
            values |= {name: mean, f"{name}_low": interval[0], f"{name}_high": interval[1]}
        for seat in (seat for seat in summary["seats"] if seat["games"]):
            name = label(seat["name"])
            values |= {f"games_{name}": seat["games"], f"return_{name}": seat["mean_return"]}
            if self.game.spec.zero_sum:
                values[f"win_rate_{name}"] = seat["wins"] / seat["games"]
        return {f"eval/{label(self.opponent)}/{key}": value for key, value in values.items()}

    def failure_notice(self) -> str | None:
        if not self.failures:
            return None
        failed, first = len(self.failures), self.failures[0]
        return (
            f"{self.opponent} failed in {failed} of {failed + len(self.finished)} games, which count for neither side. "
            f"The first failure: {first.kind}: {first.detail}."
        )

    def replay_notice(self) -> str | None:
        """Where the games are few, as in Kuhn poker, players that sample or are dealt cards will repeat some too."""
        tally = self._tally(self.finished)
        if self.game.spec.hidden_information or not self.game.spec.zero_sum:
            replayed = tally["distinct_games"] <= len(self.game.spec.seats) < tally["games"]
        else:
            replayed = 0 < tally["distinct_games"] <= tally["games"] / 2
        if not replayed:
            return None
        return (
            f"Only {tally['distinct_games']} of the {tally['games']} games against {self.opponent} were distinct. "
            "The players replay the same games, so the result says little about other lines of play."
        )

    def records(self, per_seat: float = math.inf) -> Iterator[tuple[str, bytes]]:
        """Games as a file's name and content. Those in the same seat share a name. Only a few are drawn as pictures."""
        spec, saved = self.game.spec, Counter[int]()
        for each in self.finished:
            if saved[each.seat] < per_seat:
                saved[each.seat] += 1
                names = [
                    self.player if seat in spec.team_of(each.seat) else self.opponent for seat in range(len(spec.seats))
                ]
                file = record(self.game, Episode(each.actions, names, each.seed, each.returns, each.resigned))
                per_seat = min(per_seat, _PICTURES_PER_SEAT) if file.suffix == ".gif" else per_seat
                yield (
                    f"{label(self.opponent)}-as-{label(spec.seats[each.seat])}{file.suffix}".replace(":", "-"),
                    file.content,
                )

    def _tally(self, games: Sequence[FinishedGame]) -> dict[str, Any]:
        returns = [game.returns[game.seat] for game in games]
        scored = [float(points(game.returns)[game.seat]) for game in games] if self.game.spec.zero_sum else None
        outcomes = {"wins": 1.0, "draws": 0.5, "losses": 0.0}
        return {
            "games": len(games),
            "distinct_games": len({(game.seat, game.actions, game.checksum, game.returns) for game in games}),
            **{name: None if scored is None else scored.count(value) for name, value in outcomes.items()},
            "score": fmean(scored) if scored else None,
            "interval": list(wilson_interval(fmean(scored), len(scored))) if scored else None,
            "mean_return": fmean(returns) if games else None,
            "return_interval": list(mean_interval(returns)) if len(games) > 1 else None,
        }
