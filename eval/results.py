"""What a match showed, and how sure that is."""

import math
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from statistics import NormalDist, fmean
from typing import Any

from league.games.protocol import Game

_Z = NormalDist().inv_cdf(0.975)


def points(returns: Sequence[float], seat: int) -> float:
    """1 for a win, a half for a draw and 0 for a loss."""
    best_other = max(value for other, value in enumerate(returns) if other != seat)
    return 0.5 if returns[seat] == best_other else float(returns[seat] > best_other)


def wilson_interval(score: float, games: int) -> tuple[float, float]:
    """The 95% interval. Draws only lower a score's variance, so with them it errs on the wide side."""
    prior = _Z**2 / games
    centre = (score + prior / 2) / (1 + prior)
    spread = math.sqrt(prior * score * (1 - score) + prior**2 / 4) / (1 + prior)
    return max(0.0, min(score, centre - spread)), min(1.0, max(score, centre + spread))


def label(name: str) -> str:
    """A player's name as one part of a metric's key. Names that had to change get a checksum, and so stay distinct."""
    if re.fullmatch(r"[\w:.-]{1,40}", name, re.ASCII):
        return name
    return f"{re.sub(r'[^A-Za-z0-9:-]+', '_', name)[:31]}-{zlib.crc32(name.encode(errors='replace')):08x}"


@dataclass(frozen=True, slots=True)
class FinishedGame:
    seat: int  # the player's
    actions: tuple[int, ...]
    returns: tuple[float, ...]  # by seat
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
            {"name": name, **_tally([each for each in self.finished if each.seat == seat])}
            for seat, name in enumerate(self.game.spec.seats)
        ]
        failures = [asdict(failure) for failure in self.failures]
        return {"opponent": self.opponent, **_tally(self.finished), "seats": seats, "failures": failures}

    def metrics(self) -> dict[str, float]:
        summary = self.summary()
        values = {
            "games": summary["games"],
            "distinct_games": summary["distinct_games"],
            "failures": len(self.failures),
        }
        if self.finished:
            low, high = summary["interval"]
            values |= {"score": summary["score"], "score_low": low, "score_high": high}
        for seat in summary["seats"]:
            if seat["games"]:
                name = seat["name"]
                values |= {f"win_rate_{name}": seat["wins"] / seat["games"], f"games_{name}": seat["games"]}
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
        tally = _tally(self.finished)
        if not 0 < tally["distinct_games"] <= tally["games"] / 2:
            return None
        return (
            f"Only {tally['distinct_games']} of the {tally['games']} games against {self.opponent} were distinct. "
            "The players replay the same games, so the score says little about other lines of play."
        )

    def records(self) -> Iterator[tuple[str, str]]:
        """Each game as a file's name and text. Games in the same seat share a name."""
        seats = self.game.spec.seats
        for each in self.finished:
            names = [self.player if seat == each.seat else self.opponent for seat in range(len(seats))]
            record = self.game.record(each.actions, names, each.resigned)
            yield f"{label(self.opponent).replace(':', '-')}-as-{seats[each.seat]}{record.suffix}", record.text


def _tally(games: Sequence[FinishedGame]) -> dict[str, Any]:
    scored = [points(game.returns, game.seat) for game in games]
    return {
        "games": len(games),
        "distinct_games": len({(game.seat, game.actions) for game in games}),
        "wins": scored.count(1.0),
        "draws": scored.count(0.5),
        "losses": scored.count(0.0),
        "score": fmean(scored) if games else None,
        "interval": list(wilson_interval(fmean(scored), len(games))) if games else None,
        "mean_return": fmean(game.returns[game.seat] for game in games) if games else None,
    }
