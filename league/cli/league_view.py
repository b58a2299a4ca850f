"""What `league standings`, `league compare` and `league exploit` show."""

from collections.abc import Mapping, Sequence
from typing import Any

from league.cli.evaluation_view import results_table
from league.cli.formatting import clock, interval, table
from league.eval.amounts import amount, style_for

_MATRIX_MEMBERS = 10


def print_standings(report: Mapping[str, Any]) -> None:
    members, nash = report["members"], report["nash"]
    if report["anchor"]:
        key, bounds, title, style = "elo", "elo_interval", "Elo", "z.0f"
    else:
        key, bounds, title = "mean_return", "return_interval", "Return"
        style = style_for(member[key] for member in members)
    ranked = sorted(
        range(len(members)), key=lambda number: (members[number][key] is None, -(members[number][key] or 0))
    )
    rows = [["", "Member", "From", title, "95% interval", "Games", *["Nash"] * bool(nash)]]
    for rank, number in enumerate(ranked, 1):
        member = members[number]
        figures = (
            ["-", "-"] if member[key] is None else [format(member[key], style), interval(*member[bounds], style=style)]
        )
        weight = [f"{nash[number]:.2f}" if nash[number] else ""] if nash else []
        rows.append([str(rank), member["name"], member["parent"] or "", *figures, f"{member['games']:,}", *weight])
    print(table(rows, 3))

    top = ranked[:_MATRIX_MEMBERS]
    if any(report["games"][row][column] for row in top for column in top):
        _print_payoffs(report, top)
    best = f"{report['best']}, allowing for how few games each has played" if report["best"] else "too few games to say"
    print(f"\nBest: {best}.")
    if report["anchor"]:
        print(f"Elo is counted from {report['anchor']}.")
    if report["cyclicity"] is not None:
        print(f"Cyclicity: {report['cyclicity']:.2f}, where 0 is a ladder and 1 is rock, paper, scissors.")


def _print_payoffs(report: Mapping[str, Any], top: Sequence[int]) -> None:
    """Print the top members' scores against each other, and their returns too unless games pay only 1, 0 or -1."""
    which = f"the column, for the first {len(top)} by rank. A dot: they have not met."
    pays_only_wins = report["stake"] == 1
    if report["anchor"]:
        print(f"\nThe row's score against {which}")
        basis = f" This score follows the returns: a mean lead of {amount(2 * report['stake'])} would make it 1."
        print(f"Par is {report['par']:g}.{'' if pays_only_wins else basis}")
        print(_matrix(report["payoff"], top, ".2f"))
    if not pays_only_wins:
        style = style_for(report["returns"][row][column] for row in top for column in top)
        print(f"\nThe row's mean return {'against' if report['anchor'] else 'with'} {which}")
        print(_matrix(report["returns"], top, style))


def _matrix(values: Sequence[Sequence[float | None]], top: Sequence[int], style: str) -> str:
    cells = [[values[row][column] for column in top] for row in top]
    rows = [
        [rank, *("." if cell is None else format(cell, style) for cell in row)] for rank, row in enumerate(cells, 1)
    ]
    return table([["", *range(1, len(top) + 1)], *rows])


def print_comparison(report: Mapping[str, Any]) -> None:
    from league.api.compare.outputs import table_rows

    print(f"{report['game']}: each run's {report['checkpoint']}, {report['games']:,} games a match\n")
    print(table(table_rows(report)))
    print("\nMeans over seeds, with 95% intervals where a group has two or more.")
    scores = [result for run in report["runs"] for result in run["results"] if result["par"] is not None]
    if scores and all(result["par"] == 0.5 for result in scores):
        print("Par is a score of 0.5.")
    print(f"The table, CSV and plot are in {report['out']}.")
    if any(group["curves"] for group in report["groups"]):
        print("The learning curves are in plot.png and curves.csv.")


def print_exploit(report: Mapping[str, Any]) -> None:
    print(f"\nA best response after {clock(report['elapsed_s'])} of training:\n\n{results_table([report])}\n")
    print(f"A stronger one may exist, so this is a lower bound. Its run is {report['run_dir']}.")
    print(f"Its best games, which show how it plays, are in {report['games_dir']}.")
