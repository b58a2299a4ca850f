"""What `league eval` shows."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from league.cli.formatting import interval, table

_NAME_WIDTH = 40


class ProgressBar:
    """One for each name, on stderr if that is a terminal."""

    def __init__(self) -> None:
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

    def advance(self, name: str, done: int, total: int) -> None:
        if not sys.stderr.isatty():
            return
        if name not in self._tasks:
            self._tasks[name] = self._bars.add_task(_shortened(name), total=total)
            self._bars.start()
        self._bars.advance(self._tasks[name], done)

    def clear(self) -> None:
        if self._tasks:
            self._bars.stop()
        while self._tasks:
            self._bars.remove_task(self._tasks.popitem()[1])


def print_report(report: Mapping[str, Any]) -> None:
    parts = ", ".join(f"{name} {weight:.2f}" for name, weight in report.get("mixture", {}).items())
    player = f"as a Nash mixture: {parts}" if parts else f"at step {report['step']:,}: {report['path']}"
    player += f", with {report['simulations']:,} simulations a move" if report["simulations"] else ""
    print(f"{report['game']} {player}\n\n{results_table(report['results'])}\n", flush=True)
    if "exploitability" in report:
        print(f"Exploitability {report['exploitability']:.4f} (NashConv {report['nash_conv']:.4f})\n", flush=True)


def results_table(results: Sequence[Mapping[str, Any]]) -> str:
    has_winners = results[0]["wins"] is not None
    outcomes = ("Wins", "Draws", "Losses", "Score", "95% interval") if has_winners else ()
    # Where every game pays 1, 0 or -1, the score has said it all.
    has_returns = not has_winners or any(_pays_more_than_wins(each) for each in results)
    rows: list[tuple[object, ...]] = [
        ("Opponent", "As", *outcomes, *("Return", "95% interval") * has_returns, "Distinct")
    ]
    for result in results:
        name, seats = _shortened(result["opponent"]), result["seats"]
        if "opponent_step" in result:
            name += f" (step {result['opponent_step']:,})"
        everyone = {1: seats[0]["name"], 2: "both"}.get(len(seats), "all")
        rows.append((name, everyone, *_figures(result, has_returns)))
        rows += [("", seat["name"], *_figures(seat, has_returns)) for seat in seats if len(seats) > 1]
        if result["failures"]:
            rows.append(("", f"{len(result['failures'])} failed", *[""] * (len(rows[0]) - 2)))
    return table(rows, 2)


def _pays_more_than_wins(result: Mapping[str, Any]) -> bool:
    seats = (seat for seat in result["seats"] if seat["games"])
    return any(abs(seat["mean_return"] - (2 * seat["score"] - 1)) > 1e-6 for seat in seats)


def _figures(tally: Mapping[str, Any], has_returns: bool) -> Iterator[object]:
    def estimate(mean: str, bounds: str) -> tuple[str, str]:
        return "-" if tally[mean] is None else f"{tally[mean]:.3f}", interval(*tally[bounds]) if tally[bounds] else "-"

    if tally["wins"] is not None:
        yield from (tally["wins"], tally["draws"], tally["losses"], *estimate("score", "interval"))
    if has_returns:
        yield from estimate("mean_return", "return_interval")
    yield f"{tally['distinct_games']}/{tally['games']}"


def _shortened(name: str) -> str:
    half = _NAME_WIDTH // 2
    return name if len(name) <= _NAME_WIDTH else f"{name[: half - 3]}...{name[-half:]}"
