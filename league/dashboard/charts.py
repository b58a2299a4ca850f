"""What the page draws for a run: its charts, each with named series."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from league.dashboard.curves import Curves
from league.eval.opponents import NOBODY
from league.eval.pooling import Figures, pooled_with_neighbours
from league.eval.results import wilson_interval
from league.store.status import Status

# `title`, `tab` and `series`, and perhaps a `note`, `is_share` (from 0 to 1) and `stands_alone` (not to be overlaid).
Chart: TypeAlias = dict[str, Any]
# `name`, and by point the `step`, `time` and `value`. Perhaps also `low` and `high`, `own` (before pooling) and `text`.
Series: TypeAlias = dict[str, Any]

_HEALTH = {
    "Losses": r"loss/(?!total)(.+)",
    "Entropy, in nats": r"policy/((?:continuous_)?entropy)",
    "Importance ratios": r"policy/(ratio|truncated_ratio|trusted_share|clip_fraction)",
    "Policy lag, in updates": r"policy/(lag)",
    "Moves played and trained on, a second": r"throughput/(.+)_per_s",
    "Where the time goes, in cores": r"cpu/(.+)",
    "Game length, in moves": r"train/(game_length)",
    "Worker restarts, since the run was last started": r"workers/(restarts)",
    "Gradient norm": r"optimiser/(gradient_norm)",
    "Learning rate": r"optimiser/(learning_rate)",
}
_OUR_GROUPS = {"loss", "policy", "throughput", "cpu", "train", "workers", "optimiser"}
_OUR_GROUPS |= {"progress", "league", "members", "exact", "ranks"}
_EASY_OPPONENTS = ("self", "earlier", "first", "random")  # Their charts come last, in this order.
_POOLED = "A line pools each match with its neighbours, and a dot is one match. Bands are 95% intervals."


def charts_of(curves: Curves, status: Status, standings: Mapping[str, Any]) -> list[Chart]:
    opponents = sorted(curves.matches, key=lambda name: name in _EASY_OPPONENTS and 1 + _EASY_OPPONENTS.index(name))
    played = [chart for name in opponents for chart in _match_charts(name, curves.matches[name])]
    rated = list(_rating_charts(standings))
    exact = _chart("Exploitability", "strength", _matching(curves, r"exact/(exploitability)"))
    # Matches are logged when they end, and belong where the weights that played were made.
    steps, times, _ = curves.points.get("progress/moves", np.zeros((3, 0)))
    steps, times = np.append(np.append(0, steps), status.step), np.append(np.append(0, times), status.elapsed_s)
    for series in (each for chart in [*played, *rated, exact] for each in chart["series"]):
        series["time"] = np.interp(series["step"], np.maximum.accumulate(steps), times).tolist()
    is_zero_sum = any(each.get("zero_sum") for own in curves.matches.values() for each in own) or standings.get(
        "anchor"
    )
    training = [] if is_zero_sum else _matching(curves, r"train/self/return_(.+)")
    strength = [exact, *played[:1], *rated, *played[1:], _chart("Return in training games", "strength", training)]
    return [chart for chart in [*strength, *_health_charts(curves)] if chart["series"]]


def _chart(title: str, tab: str, series: Sequence[Series], **more: Any) -> Chart:
    return {"title": title, "tab": tab, "series": [each for each in series if each["step"]], **more}


def _matching(curves: Curves, pattern: str) -> list[Series]:
    """Return the curves whose keys match, each named by the pattern's group."""
    found = ((re.fullmatch(pattern, key), points) for key, points in curves.points.items())
    return [
        {"name": match[1], **dict(zip(("step", "time", "value"), points.tolist(), strict=True))}
        for match, points in found
        if match
    ]


def _health_charts(curves: Curves) -> Iterator[Chart]:
    yield from (_chart(title, "health", _matching(curves, pattern)) for title, pattern in _HEALTH.items())
    for member in sorted({key.split("/")[1] for key in curves.points if key.startswith("members/")}):
        yield _chart(
            f"Losses of {member}", "health", _matching(curves, f"members/{re.escape(member)}/loss/(?!total)(.+)")
        )
    for key in curves.points:
        if key.partition("/")[0] not in _OUR_GROUPS:
            yield _chart(key, "health", _matching(curves, f"({re.escape(key)})"))


def _match_charts(opponent: str, matches: Sequence[Figures]) -> Iterator[Chart]:
    matches = sorted(matches, key=lambda each: each["step"])
    points = list(zip(matches, pooled_with_neighbours(matches), strict=True))
    seats = list(dict.fromkeys(key[6:] for each in matches for key in each if key.startswith("games_")))
    scores = [_score_series(seat, points) for seat in seats]
    has_scores = any(each["step"] for each in scores)
    # Wins do not tell the story where stakes vary.
    if not has_scores or any(each.get("stakes_vary") for each in matches):
        series = [_series("all seats" if len(seats) > 1 else "return", points, "return", "games")]
        series += [_series(seat, points, f"return_{seat}", f"games_{seat}") for seat in seats if len(seats) > 1]
        yield _chart("Return" if opponent == NOBODY else f"Return with {opponent}", "strength", series, note=_POOLED)
    if has_scores:
        if not any(key.startswith("draw_rate_") for each in matches for key in each):  # as in format 1
            scores.append(_series("all seats, with draws", points, "score", "games"))
        title = "Win rate" if opponent == NOBODY else f"Win rate against {opponent}"
        yield _chart(title, "strength", scores, is_share=True, note=f"A draw counts as half a win. {_POOLED}")


def _series(name: str, points: Sequence[tuple[Figures, Figures]], key: str, counted: str) -> Series:
    known = [(own, pool) for own, pool in points if key in own and key in pool]
    series = {
        "name": name,
        "step": [own["step"] for own, _ in known],
        "value": [pool[key] for _, pool in known],
        "own": [own[key] for own, _ in known],
        "text": [f"{pool[counted]:.0f} games" for _, pool in known],
    }
    if all(f"{key}_low" in pool and f"{key}_high" in pool for _, pool in known):
        series |= {end: [pool[f"{key}_{end}"] for _, pool in known] for end in ("low", "high")}
    return series


def _score_series(seat: str, points: Sequence[tuple[Figures, Figures]]) -> Series:
    def scored(figures: Figures) -> Figures:
        wins, games = figures.get(f"win_rate_{seat}", -1), figures.get(f"games_{seat}", 0)
        draws = figures.get(f"draw_rate_{seat}", 0)
        if not (games > 0 and 0 <= wins <= wins + draws / 2 <= 1):
            return {"step": figures.get("step", 0)}
        low, high = wilson_interval(score := wins + draws / 2, games)
        counts = {"games": games, "wins": wins * games, "draws": draws * games}
        return {"step": figures.get("step", 0), "score": score, "score_low": low, "score_high": high, **counts}

    own = [(scored(match), scored(pool)) for match, pool in points]
    pools = [pool for match, pool in own if "score" in match and "score" in pool]
    texts = [f"won {each['wins']:.0f} and drew {each['draws']:.0f} of {each['games']:.0f}" for each in pools]
    return _series(seat, own, "score", "games") | {"text": texts}


def _rating_charts(standings: Mapping[str, Any]) -> Iterator[Chart]:
    key, bounds = ("elo", "elo_interval") if standings.get("anchor") else ("mean_return", "return_interval")
    lines = defaultdict[str, list[Any]](list)
    for member in standings["members"]:
        if member["role"] != "guest" and member[key] is not None:
            lines[re.sub(r"-\d+$", "", member["name"])].append(member)
    series = [
        {
            "name": name,
            "step": [each["step"] for each in members],
            "value": [each[key] for each in members],
            "low": [each[bounds][0] for each in members],
            "high": [each[bounds][1] for each in members],
            "text": [f"{each['games']} games" for each in members],
        }
        for name, members in lines.items()
    ]
    if key == "elo":
        note = "Elo counts from each run's own first snapshot. The command league compare ranks runs."
        yield _chart("Elo of the snapshots", "strength", series, note=note, stands_alone=True)
    else:
        yield _chart("Mean return of the snapshots", "strength", series)
