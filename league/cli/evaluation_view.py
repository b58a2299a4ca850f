"""What `league eval` shows."""

import sys
from collections.abc import Mapping
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from league.cli.formatting import interval, table

_HEADINGS = ("Opponent", "As", "Wins", "Draws", "Losses", "Score", "95% interval", "Distinct")
_NAME_WIDTH = 40


class ProgressBar:
    """One for each opponent, on stderr if that is a terminal."""

    def __init__(self, games: int) -> None:
        self._games = games
        self._tasks: dict[str, TaskID] = {}
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )

    def advance(self, opponent: str, games: int) -> None:
        if not sys.stderr.isatty():
            return
        if opponent not in self._tasks:
            self._tasks[opponent] = self._bars.add_task(_shortened(opponent), total=self._games)
            self._bars.start()
        self._bars.advance(self._tasks[opponent], games)

    def clear(self) -> None:
        if self._tasks:
            self._bars.stop()
        while self._tasks:
            self._bars.remove_task(self._tasks.popitem()[1])


def print_report(report: Mapping[str, Any]) -> None:
    rows: list[tuple[object, ...]] = [_HEADINGS]
    for result in report["results"]:
        name = _shortened(result["opponent"])
        if "opponent_step" in result:
            name += f" (step {result['opponent_step']:,})"
        rows.append((name, "both", *_figures(result)))
        rows += [("", seat["name"], *_figures(seat)) for seat in result["seats"]]
        if result["failures"]:
            rows.append(("", f"{len(result['failures'])} failed", *[""] * (len(_HEADINGS) - 2)))
    print(f"{report['game']} at step {report['step']:,}: {report['path']}\n\n{table(rows, 2)}\n", flush=True)


def _figures(tally: Mapping[str, Any]) -> tuple[object, ...]:
    score = (f"{tally['score']:.3f}", interval(*tally["interval"])) if tally["games"] else ("-", "-")
    return tally["wins"], tally["draws"], tally["losses"], *score, f"{tally['distinct_games']}/{tally['games']}"


def _shortened(name: str) -> str:
    half = _NAME_WIDTH // 2
    return name if len(name) <= _NAME_WIDTH else f"{name[: half - 3]}...{name[-half:]}"
