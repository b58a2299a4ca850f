"""Levels of strength for one policy: the temperatures at which it plays, spaced evenly by the results of games.

A higher temperature makes the policy's second and third choices more likely long before its worst ones, so a weak
level's mistakes are those that the network itself finds tempting.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from league.core.policy import Policy, playing_temperature
from league.eval.match import Referee
from league.eval.results import Match
from league.eval.teams import rotation
from league.games.protocol import Game, Numbers
from league.policies.mixture import player_of
from league.policies.players import Entrant

LEVELS = 10
_HOTTEST = 24.0  # at which any trained policy is nearly random
_RUNGS = 9  # temperatures that are measured. A level's lies between two of them.
_MOVES = 150_000  # in all the matches together, unless the fewest games take more
_FEWEST_GAMES, _MOST_GAMES = 8, 2000  # in a match
_SEED = 2**40  # far from the seeds that people type, so that their games are fresh ones
_DISTINCT = 4.0  # standard errors between the weakest level and the strongest


@dataclass(frozen=True, slots=True)
class Ladder:
    temperatures: list[float]  # by level, from the weakest
    is_distinct: bool  # whether the strongest level is clearly better than the weakest


def calibrate(game: Game, policy: Policy) -> Ladder:
    """Play a range of temperatures, and interpolate between them."""
    spec = game.spec
    rungs = np.geomspace(_HOTTEST, playing_temperature(spec), _RUNGS)
    if spec.zero_sum:
        pairs = [(rung + gap, rung) for gap in (1, 2) for rung in range(_RUNGS - gap)]
    else:
        pairs = [(rung, rung) for rung in range(_RUNGS)]

    def entrant(rung: int) -> Entrant:
        return Entrant("", lambda: player_of(policy, spec, float(rungs[rung])))

    with contextlib.closing(Referee(game)) as referee:
        pilot = referee.play(entrant(_RUNGS - 1), entrant(_RUNGS - 1), _FEWEST_GAMES, _SEED)
        games = np.clip(_MOVES / len(pairs) / fmean(len(each.actions) for each in pilot.finished), 0, _MOST_GAMES)
        lap, matches = len(rotation(spec)), []
        for number, (one, other) in enumerate(pairs):
            count = max(_FEWEST_GAMES, int(games)) // lap * lap or lap
            matches.append(referee.play(entrant(one), entrant(other), count, _SEED + 1 + number))
    strengths, error = _strengths(pairs, matches)
    return Ladder(evenly_spaced(rungs, strengths).tolist(), bool(strengths[-1] - strengths[0] > _DISTINCT * error))


def evenly_spaced(rungs: Numbers, strengths: Numbers) -> Numbers:
    """Return each level's temperature, given the measured strength of some, from the hottest to the coldest."""
    from scipy.optimize import isotonic_regression

    rising = isotonic_regression(strengths).x
    rising = rising + np.linspace(0, 1e-3 * np.ptp(rising) or 1, len(rungs))  # so that no two rungs tie
    return np.asarray(np.exp(np.interp(np.linspace(rising[0], rising[-1], LEVELS), rising, np.log(rungs))))


def _strengths(pairs: Sequence[tuple[int, int]], matches: Sequence[Match]) -> tuple[Numbers, float]:
    """Fit a strength to each rung by least squares. Also return the standard error of the whole range.

    Rivals are measured by their log-odds of winning, as in Elo, or by the money where stakes vary. Other games are
    measured by the return, with the rung in every seat.
    """
    summaries = [match.summary() for match in matches]
    by_odds = summaries[0]["par"] is not None and not any(each["stakes_vary"] for each in summaries)
    design, margins, errors = np.zeros((len(pairs), _RUNGS)), np.zeros(len(pairs)), np.zeros(len(pairs))
    for row, ((one, other), summary) in enumerate(zip(pairs, summaries, strict=True)):
        design[row, other] = -1
        design[row, one] = 1
        if by_odds:
            games, par = summary["games"], np.clip(summary["par"], 0.01, 0.99)
            score = (summary["score"] * games + par) / (games + 1)
            margins[row] = np.log(score / (1 - score)) - np.log(par / (1 - par))
            errors[row] = (games * score * (1 - score)) ** -0.5
        else:
            margins[row] = summary["mean_return"] - (summary["par_return"] or 0)
            errors[row] = np.ptp(summary["return_interval"]) / 4
    weights = 1 / errors if by_odds else np.ones(len(pairs))
    fit = np.linalg.pinv(design * weights[:, None]) * weights
    return fit @ margins, float(np.linalg.norm((fit[-1] - fit[0]) * errors))
