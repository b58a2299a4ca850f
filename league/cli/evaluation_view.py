"""What `league eval` shows."""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from league.cli.formatting import interval, table
from league.eval.amounts import amount, style_for

_NAME_WIDTH = 40


class ProgressBar:
    """Shows one progress bar for each name on stderr, if stderr is a terminal."""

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
    player += f", at level {report['level']}" if "level" in report else ""
    print(f"{report['game']} {player}\n\n{results_table(report['results'])}\n", flush=True)
    if "exploitability" in report:
        exploitability, nash_conv = (amount(report[key], decimals=4) for key in ("exploitability", "nash_conv"))
        print(f"Exploitability {exploitability} (NashConv {nash_conv})\n", flush=True)
    if bots := report.get("roshambo"):
        mean, worst = (
            f"{bots[key]:.1f}" + (f" ({interval(*bots[bounds], style='.1f')})" if bots[bounds] else "")
            for key, bounds in (("mean_return", "return_interval"), ("worst_return", "worst_interval"))
        )
        print(
            f"Against all the bots: a mean return of {mean}, and at worst {worst}, against {bots['worst_opponent']}.\n"
            f"Their sum, the aggregate score, is {bots['aggregate']:.1f}.\n",
            flush=True,
        )


def results_table(results: Sequence[Mapping[str, Any]]) -> str:
    """Format match results, with a row for each opponent and then a row for each seat."""
    has_winners = results[0]["wins"] is not None
    # Where every game pays 1, 0 or -1, returns would only repeat the score.
    has_returns = not has_winners or any(_pays_more_than_wins(each) for each in results)
    headings = ["Opponent", "As"]
    if has_winners:
        headings += ["Wins", "Draws", "Losses", "Score", "95% interval", "Par"]
    if has_returns:
        headings += ["Return", "95% interval", "Par"] if has_winners else ["Return", "95% interval"]
    rows: list[Sequence[object]] = [[*headings, "Distinct"]]
    tallies = [tally for result in results for tally in (result, *result["seats"])]
    amounts = [each for tally in tallies for each in tally["return_interval"] or [tally["mean_return"]]]
    styles = (style_for(amounts, decimals=3), style_for(amounts)) if has_returns else None
    for result in results:
        name, seats = _shortened(result["opponent"]), result["seats"]
        if "opponent_step" in result:
            name += f" (step {result['opponent_step']:,})"
        everyone = {1: seats[0]["name"], 2: "both"}.get(len(seats), "all")
        rows.append((name, everyone, *_figures(result, styles)))
        rows += [("", seat["name"], *_figures(seat, styles)) for seat in seats if len(seats) > 1]
        if result["failures"]:
            rows.append(("", f"{len(result['failures'])} failed", *[""] * (len(rows[0]) - 2)))
    return table(rows, 2)


def _pays_more_than_wins(result: Mapping[str, Any]) -> bool:
    seats = (seat for seat in result["seats"] if seat["games"])
    is_a_win_worth_1 = all(math.isclose((1 + seat["mean_return"]) / 2, seat["score"]) for seat in seats)
    return result["stakes_vary"] or not is_a_win_worth_1


def _figures(tally: Mapping[str, Any], return_styles: tuple[str, str] | None) -> Iterator[object]:
    """Yield the cells of one row. Par is blank in a single seat's row.

    `return_styles` are the formats of a return and of its interval, or None if returns are not shown.
    """

    def figure(key: str, style: str) -> str:
        return "" if key not in tally else "-" if tally[key] is None else format(tally[key], style)

    def bounds(key: str, style: str) -> str:
        return interval(*tally[key], style=style) if tally[key] else "-"

    has_winners = tally["wins"] is not None
    if has_winners:
        yield from (round(tally[key], 1) for key in ("wins", "draws", "losses"))
        yield from (figure("score", ".3f"), bounds("interval", ".2f"), figure("par", ".3f"))
    if return_styles:
        yield from (figure("mean_return", return_styles[0]), bounds("return_interval", return_styles[1]))
        if has_winners:
            yield figure("par_return", return_styles[0])
    yield f"{tally['distinct_games']}/{tally['games']}"


def _shortened(name: str) -> str:
    half = _NAME_WIDTH // 2
    return name if len(name) <= _NAME_WIDTH else f"{name[: half - 3]}...{name[-half:]}"
