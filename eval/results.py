"""The results of a match, with confidence intervals."""

import itertools
import math
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from statistics import NormalDist, fmean, stdev
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from league.eval.amounts import ANY_AMOUNT, ROUNDING, return_range, without_rounding
from league.eval.teams import rotation, team_returns
from league.games.protocol import Action, Episode, Game, GameSpec, Numbers
from league.games.records import plain_record, recording

MAX_GAMES = 1_000_000  # in one match
Z = NormalDist().inv_cdf(0.975)  # standard errors in a 95% interval
_PICTURES_PER_SEAT = 3


def points(returns: ArrayLike) -> Numbers:
    """Score returns [..., seats]: 1 for a seat above its game's average, a half at the average, and 0 below."""
    own = np.asarray(returns, np.float64)
    lead = without_rounding(own - own.mean(-1, keepdims=True), np.abs(own).max(-1, keepdims=True))
    return np.where(lead == 0, 0.5, lead > 0)


def seat_scores(spec: GameSpec, returns: ArrayLike) -> Numbers:
    """Score each seat of returns [..., seats] by how its team did, against the others or against the game itself."""
    shared = team_returns(spec, returns)
    if spec.zero_sum or spec.winning_return is None:
        return points(shared)
    return (shared >= spec.winning_return).astype(np.float64)


def stakes_vary(spec: GameSpec, returns: ArrayLike) -> bool:
    """Return whether some wins or losses pay more than others, given a zero-sum game's returns [games, seats].

    If so, a win rate can mislead.
    """
    shared = team_returns(spec, returns)
    scores = points(shared)
    largest = np.abs(shared).max(initial=0)
    if spec.return_bound and (scores != 0.5).any() and largest < spec.return_bound * (1 - ROUNDING):
        return True  # the larger stakes have not come up yet
    paid = (shared[scores == outcome] for outcome in (0, 1))
    return any(len(each) and np.ptp(each) > 2 * ROUNDING * largest for each in paid)


def wilson_interval(score: float, games: float) -> tuple[float, float]:
    """Return Wilson's 95% interval for a score. Draws only lower the variance, so with draws the interval is wide."""
    prior = Z**2 / games
    centre = (score + prior / 2) / (1 + prior)
    spread = math.sqrt(prior * score * (1 - score) + prior**2 / 4) / (1 + prior)
    return max(0.0, min(score, centre - spread)), min(1.0, max(score, centre + spread))


def student_factor(count: int) -> float:
    """Return the half-width of a mean's 95% interval, in standard deviations of its values."""
    from scipy.special import stdtrit  # imported late, or every worker would take half a second longer to start

    return float(stdtrit(count - 1, 0.975)) / math.sqrt(count)


def mean_interval(values: Sequence[float], limits: tuple[float, float] = ANY_AMOUNT) -> tuple[float, float]:
    """Return Student's 95% interval for the mean of two or more values, clipped to the limits of a value."""
    mean, spread = fmean(values), student_factor(len(values)) * stdev(values)
    lowest, highest = min(limits[0], *values), max(limits[1], *values)  # a game may overstep what it declares
    return min(mean, max(lowest, mean - spread)), max(mean, min(highest, mean + spread))


def label(name: str) -> str:
    """Make a name safe for a metric key or a file name. A changed name gets a checksum, to stay distinct."""
    if re.fullmatch(r"[\w:.-]{1,40}", name, re.ASCII):
        return name
    return f"{re.sub(r'[^A-Za-z0-9:-]+', '_', name)[:31]}-{zlib.crc32(name.encode(errors='replace')):08x}"


@dataclass(frozen=True, slots=True)
class FinishedGame:
    """One finished game of a match, with enough to replay it."""

    seat: int  # the evaluated player's seat
    seed: int
    actions: tuple[Action, ...]
    returns: tuple[float, ...]  # by seat
    checksum: int  # of all the observations, which tells apart games that differ only by chance
    turnovers: tuple[float, ...]  # by seat, the sum of absolute rewards, which bounds the rounding in the return
    resigned: int | None = None
    truncated: bool = False


@dataclass(frozen=True, slots=True)
class Failure:
    """A game that the opponent's engine could not finish. It counts for neither player."""

    seat: str  # the evaluated player's seat
    kind: str  # crash, hang, illegal move or protocol error
    detail: str


@dataclass(frozen=True, slots=True)
class Match:
    """The games between a player and one opponent, and the statistics of those games."""

    game: Game
    player: str
    opponent: str
    finished: list[FinishedGame]
    failures: list[Failure]
    is_self_play: bool = False  # the player held every seat, so every seat counts
    corrections: Sequence[str] = ()  # a notice for each guess about the game that the match disproved

    def summary(self) -> dict[str, Any]:
        """Return one entry of `results` in `league eval --json`.

        Par is the average seat's result in the same games, which is what a player would get against an equal opponent.
        """
        spec = self.game.spec
        games = self.finished
        returns = self._returns()
        own_seats = np.array([game.seat for game in games], np.int64)
        in_turn = rotation(spec)
        shared = team_returns(spec, returns)
        scores = seat_scores(spec, returns)
        if self.is_self_play:
            overall = self._tally(games, shared[:, in_turn], scores[:, in_turn])
        else:
            own = np.arange(len(games))[:, None], own_seats[:, None]
            overall = self._tally(games, shared[own], scores[own])
        seats = []
        for seat, name in enumerate(spec.seats):
            held = (own_seats == seat) | self.is_self_play
            tally = self._tally(
                list(itertools.compress(games, held)), returns[held, seat, None], scores[held, seat, None]
            )
            seats.append({"name": name, **tally})
        is_scored = spec.zero_sum and bool(games)
        return {
            "opponent": self.opponent,
            **overall,
            "par": fmean(scores[:, in_turn].mean(1)) if is_scored else None,
            "par_return": _mean_amount(_mean_amounts(shared[:, in_turn])) if is_scored else None,
            "stakes_vary": stakes_vary(spec, returns) if is_scored else None,
            "seats": seats,
            "failures": [asdict(failure) for failure in self.failures],
        }

    def metrics(self) -> dict[str, float]:
        """Return the match's `eval/` metrics. Judge by the return if there is no score, or if `stakes_vary` is 1."""
        summary = self.summary()
        values = {key: summary[key] for key in ("games", "distinct_games")} | {"failures": len(self.failures)}
        values["zero_sum"] = int(self.game.spec.zero_sum)
        if interval := summary["interval"]:
            values |= {"score": summary["score"], "score_low": interval[0], "score_high": interval[1]}
        if interval := summary["return_interval"]:
            values |= {"return": summary["mean_return"], "return_low": interval[0], "return_high": interval[1]}
        if summary["par"] is not None:
            values |= {key: float(summary[key]) for key in ("par", "par_return", "stakes_vary")}
        for seat in (seat for seat in summary["seats"] if seat["games"]):
            name = label(seat["name"])
            values |= {f"games_{name}": seat["games"], f"return_{name}": seat["mean_return"]}
            if self.game.spec.has_winners:
                values[f"win_rate_{name}"] = seat["wins"] / seat["games"]
                values[f"draw_rate_{name}"] = seat["draws"] / seat["games"]
        return {f"eval/{label(self.opponent)}/{key}": value for key, value in values.items()}

    def evidence(self) -> Numbers:
        """Return the returns, [games, seats], that can disprove a guess about the game.

        Games that were resigned, or truncated before any reward, are left out, because the rules did not decide them.
        """
        is_settled = [game.resigned is None and (any(game.turnovers) or not game.truncated) for game in self.finished]
        return self._returns()[np.array(is_settled, np.bool_)]

    def failure_notice(self) -> str | None:
        """Return a warning if the opponent's engine failed in any game."""
        if not self.failures:
            return None
        failed = len(self.failures)
        first = self.failures[0]
        return (
            f"{self.opponent} failed in {failed} of {failed + len(self.finished)} games, "
            f"which count for neither player. The first failure: {first.kind}: {first.detail}."
        )

    def replay_notice(self) -> str | None:
        """Return a warning if the players mostly repeated the same games.

        The test is more lenient unless the game is zero-sum with perfect information. A game such as Kuhn poker has few
        possible deals and lines, so even players that sample will repeat some.
        """
        games = len(self.finished)
        distinct = self._distinct(self.finished)
        if self.game.spec.hidden_information or not self.game.spec.zero_sum:
            replayed = distinct <= len(self.game.spec.seats) < games
        else:
            replayed = 0 < distinct <= games / 2
        if not replayed:
            return None
        return (
            f"Only {distinct} of the {games} games against {self.opponent} were distinct. "
            "The players replay the same games, so the result says little about other lines of play."
        )

    def records(self, per_seat: float = math.inf) -> Iterator[tuple[str, bytes]]:
        """Yield a file name and content for each game, up to `per_seat` games for each seat.

        Games in the same seat share a file name. Only a few are rendered as pictures, and the rest are plain.
        """
        spec = self.game.spec
        saved, most_rendered = Counter[int](), math.inf
        with recording(self.game) as record:
            for each in self.finished:
                if saved[each.seat] < per_seat:
                    saved[each.seat] += 1
                    names = [
                        self.player if seat in spec.team_of(each.seat) else self.opponent
                        for seat in range(len(spec.seats))
                    ]
                    episode = Episode(each.actions, names, each.seed, each.returns, each.resigned)
                    file = record(episode) if saved[each.seat] <= most_rendered else plain_record(spec, episode)
                    most_rendered = _PICTURES_PER_SEAT if file.suffix == ".gif" else most_rendered
                    yield (
                        f"{label(self.opponent)}-as-{label(spec.seats[each.seat])}{file.suffix}".replace(":", "-"),
                        file.content,
                    )

    def _returns(self) -> Numbers:
        """Return the returns, [games, seats]. Rewards that cancel give exactly 0, so that a draw is recognised."""
        returns = np.reshape([game.returns for game in self.finished], (-1, len(self.game.spec.seats)))
        return without_rounding(returns, np.reshape([game.turnovers for game in self.finished], returns.shape))

    def _tally(self, games: Sequence[FinishedGame], returns: Numbers, scores: Numbers) -> dict[str, Any]:
        """Return the counts, means and intervals for some games. `returns` and `scores` are [games, counted seats].

        Each game is one sample, because the results of its seats depend on each other.
        """
        by_game = _mean_amounts(returns).tolist()
        seats = scores.shape[1]
        tally: dict[str, Any] = {"games": len(games), "distinct_games": self._distinct(games)}
        tally |= dict.fromkeys(["wins", "draws", "losses", "score", "interval", "mean_return", "return_interval"])
        if games:
            tally["mean_return"] = _mean_amount(by_game)
        if len(games) > 1:
            tally["return_interval"] = list(mean_interval(by_game, return_range(self.game)))
        if not self.game.spec.has_winners:
            return tally
        for name, value in {"wins": 1.0, "draws": 0.5, "losses": 0.0}.items():
            count = int((scores == value).sum())
            tally[name] = count / seats if count % seats else count // seats
        if games:
            tally["score"] = fmean(scored := scores.mean(1).tolist())
            is_averaged = seats > 1 and len(games) > 1 and (self.game.spec.zero_sum or np.ptp(scores, axis=1).any())
            interval = mean_interval(scored, (0, 1)) if is_averaged else wilson_interval(tally["score"], len(games))
            tally["interval"] = list(interval)
        return tally

    def _distinct(self, games: Sequence[FinishedGame]) -> int:
        return len({(self.is_self_play or game.seat, game.actions, game.checksum, game.returns) for game in games})


def _mean_amounts(amounts: Numbers) -> Numbers:
    """Return the mean over the last axis, with 0 where the mean is only rounding error."""
    return without_rounding(amounts.mean(-1), np.abs(amounts).mean(-1))


def _mean_amount(amounts: ArrayLike) -> float:
    return float(_mean_amounts(np.asarray(amounts)))
