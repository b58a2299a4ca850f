"""A game's balance as figures with intervals, the findings that are clear in them, and what a variant changes."""

import contextlib
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import NormalDist, fmean
from typing import Any, TypeAlias

import numpy as np

from league.eval.amounts import amount
from league.eval.balance.contrast import Estimates
from league.eval.balance.items import Items, items_of
from league.eval.balance.play import Player, Study, Table, waves
from league.eval.results import FinishedGame, Match, Z, mean_interval, wilson_interval
from league.eval.teams import teams_of
from league.games.protocol import Game
from league.games.revision import revised

Report: TypeAlias = dict[str, Any]
_MOVES, _FEWEST_GAMES, _MOST_GAMES = 200_000, 100, 100_000  # for the default number of games
_TRIALS_A_GAME, _MOST_TRIAL_RATE = 4, 0.3
_MOST_CELLS = 1 << 20  # games times seats times actions, in a wave
_FALSE_ALARMS = 0.01  # the chance of a finding where there is nothing to find, among the seats and among the actions


def balance(game: Game, player: Player, games: int | None, seed: int, on_games: Callable[[int, int], None]) -> Report:
    """Play `games` normally, and as many with trials. `on_games` gets the games just played, and the number in all."""
    spec = game.spec
    size = 64 if game.stepped_in_python else 256 if spec.trunk != "flat" else 1024
    size = max(2, min(size, games or size, _MOST_CELLS // (len(spec.seats) * max(1, spec.actions))))
    with contextlib.closing(game.batch(size)) as batch:
        table = Table(spec, batch, player, seed)
        table.play(size, lambda move: None, _MOST_TRIAL_RATE)  # It finds the actions' names.
        pilot = table.play(size, lambda move: None)
        length = fmean(len(each.actions) for each in pilot)
        games = games or int(np.clip(round(_MOVES / length, -2), _FEWEST_GAMES, _MOST_GAMES))
        study = Study(table, items := items_of(spec, table.names))
        usual_returns, finished = np.mean([each.returns for each in pilot], 0), []
        for count in waves(games, size):
            finished += study.play_normally(count, usual_returns)
            if spec.choices:
                study.play_trials(count, min(_MOST_TRIAL_RATE, _TRIALS_A_GAME / length))
            on_games(count, games)
    match, warnings = Match(game, "self", "self", finished, [], is_self_play=True), []
    while revision := revised(game.spec, match.evidence()):
        game.spec = revision[0]
        warnings.append(revision[1])
    summary, rows = match.summary(), _rows(study, items, items_of(spec, table.names).names[: spec.actions])
    report = {
        "game": spec.name,
        **{key: summary[key] for key in ("games", "distinct_games", "par", "par_return", "stakes_vary")},
        "seats": _seats(match, summary),
        "length": _length(finished),
        "actions": [row for index, row in rows.items() if index < spec.actions],
        "parts": [row for index, row in rows.items() if index >= spec.actions],
        "warnings": [*warnings, *filter(None, [match.replay_notice()])],
    }
    return report | {"findings": [*_seat_findings(report), *_action_findings(report)]}


def changes(before: Report, after: Report) -> list[dict[str, Any]]:
    """Return the difference in each figure that both reports have. The clear ones come first."""
    old, new = dict(_figures(before)), dict(_figures(after))
    shared, found = [key for key in old if key in new], []
    families = Counter(key[0] for key in shared)
    for key in shared:
        difference, error = new[key][0] - old[key][0], math.hypot(old[key][1], new[key][1])
        found.append(
            {
                **dict(zip(("kind", "name", "figure"), key, strict=True)),
                "before": old[key][0],
                "after": new[key][0],
                "interval": [difference - Z * error, difference + Z * error],
                "is_clear": _is_clear(difference, error, families[key[0]]),
            }
        )
    return sorted(found, key=lambda change: not change["is_clear"])


def _seats(match: Match, summary: Report) -> list[Report]:
    """Partners share a score, and each seat keeps its own return."""
    spec = match.game.spec
    teams = {seat: [spec.seats[each] for each in team] for team in teams_of(spec) for seat in team}
    return [tally | {"team": teams[seat]} for seat, tally in enumerate(summary["seats"])]


def _length(finished: Sequence[FinishedGame]) -> Report:
    moves = [len(each.actions) for each in finished]
    return {
        "mean": fmean(moves),
        "interval": list(mean_interval(moves, (1, math.inf))),
        **dict(zip(("shortest", "median", "longest"), np.percentile(moves, (0, 50, 100)).tolist(), strict=True)),
        "cut_short": sum(each.truncated for each in finished),
    }


def _rows(study: Study, items: Items, action_names: Sequence[str]) -> dict[int, Report]:
    """Return a row for each item that was ever legal, by its index."""

    def figure(name: str, estimates: Estimates, index: int) -> Report:
        value, error = (float(each[index]) for each in estimates)
        if math.isnan(value):
            return {name: None, f"{name}_interval": None}
        return {name: value, f"{name}_interval": [value - Z * error, value + Z * error]}

    chosen, having, playing, rows = study.chosen.mean(), study.having.difference(), study.playing.difference(), {}
    for index in np.flatnonzero(study.chosen.counts).tolist():
        share, error, legal = float(chosen[0][index]), float(chosen[1][index]), int(study.chosen.counts[index])
        # Wilson's interval, over as many independent decisions as would give this error.
        independent = min(legal, share * (1 - share) / error**2) if error > 1e-9 else study.chosen.games[index]
        rows[index] = {
            "name": action_names[index] if index < len(action_names) else items.names[index],
            **({"action": index} if index < len(action_names) else {}),
            "legal": legal,
            "chosen": share,
            "chosen_interval": list(wilson_interval(share, float(independent))),
            **figure("worth_having", having, index),
            **figure("worth_playing", playing, index),
        }
    return rows


def _seat_findings(report: Report) -> Iterator[str]:
    if report["par"] is None:
        return
    key, bounds, par = ("mean_return", "return_interval", "par_return")
    if not report["stakes_vary"]:
        key, bounds, par = ("score", "interval", "par")
    teams = {" and ".join(seat["team"]): seat for seat in report["seats"]}
    for name, seat in teams.items():
        if _is_clear(seat[key] - report[par], _error(seat[bounds]), 1 if len(teams) == 2 else len(teams)):
            side = "an advantage" if seat[key] > report[par] else "a disadvantage"
            verb = "earns" if report["stakes_vary"] else "scores"
            yield f"{name} has {side}: it {verb} {amount(seat[key], 3)} a game, where par is {amount(report[par], 3)}."


def _action_findings(report: Report) -> Iterator[str]:
    """Name the best and the worst thing to have, among the parts if there are such."""
    rows = [row for row in report["parts"] if row["worth_having"] is not None]
    rows = rows or [row for row in report["actions"] if row["worth_having"] is not None]
    for word, choose, sign in (("strongest", max, 1), ("weakest", min, -1)):
        clear = [
            row
            for row in rows
            if sign * row["worth_having"] > 0
            and _is_clear(row["worth_having"], _error(row["worth_having_interval"]), len(rows))
        ]
        if clear:
            row = choose(clear, key=lambda each: each["worth_having"])
            yield f"{row['name']} is the {word} option: having it changes a return by {amount(row['worth_having'], 3)}."


def _figures(report: Report) -> Iterator[tuple[tuple[str, str, str], tuple[float, float]]]:
    """Yield each figure's kind, owner and name, with its value and standard error."""
    seat_key = ("score", "interval") if report["stakes_vary"] is False else ("mean_return", "return_interval")
    by_action = [(key, f"{key}_interval") for key in ("chosen", "worth_having", "worth_playing")]
    groups: dict[str, tuple[Sequence[Mapping[str, Any]], Sequence[tuple[str, str]]]] = {
        "seat": (report["seats"], [seat_key]),
        "length": ([report["length"] | {"name": "a game's length"}], [("mean", "interval")]),
        "action": ([*report["actions"], *report["parts"]], by_action),
    }
    for kind, (rows, keys) in groups.items():
        for row in rows:
            for key, bounds in keys:
                if row[bounds]:
                    yield (kind, row["name"], key), (row[key], _error(row[bounds]))


def _error(interval: Sequence[float]) -> float:
    return (interval[1] - interval[0]) / 2 / Z


def _is_clear(difference: float, error: float, comparisons: int) -> bool:
    """Bonferroni's correction keeps the chance of any false finding low, however many figures there are."""
    return abs(difference) > NormalDist().inv_cdf(1 - _FALSE_ALARMS / 2 / comparisons) * error
