"""What `league standings`, `league compare` and `league exploit` show."""

from collections.abc import Mapping
from typing import Any

from league.cli.evaluation_view import results_table
from league.cli.formatting import clock, interval, table

_MATRIX_MEMBERS = 10


def print_standings(report: Mapping[str, Any]) -> None:
    members, nash = report["members"], report["nash"]
    key, bounds, title, digits = (
        ("elo", "elo_interval", "Elo", 0) if report["anchor"] else ("mean_return", "return_interval", "Return", 2)
    )
    ranked = sorted(
        range(len(members)), key=lambda number: (members[number][key] is None, -(members[number][key] or 0))
    )
    rows = [["", "Member", "From", title, "95% interval", "Games", *["Nash"] * bool(nash)]]
    for rank, number in enumerate(ranked, 1):
        member = members[number]
        figures = (
            ["-", "-"]
            if member[key] is None
            else [f"{member[key]:.{digits}f}", interval(*member[bounds], digits=digits)]
        )
        weight = [f"{nash[number]:.2f}" if nash[number] else ""] if nash else []
        rows.append([str(rank), member["name"], member["parent"] or "", *figures, f"{member['games']:,}", *weight])
    print(table(rows, 3))

    top = ranked[:_MATRIX_MEMBERS]
    if any(report["games"][row][column] for row in top for column in top):
        cells = [[report["payoff"][row][column] for column in top] for row in top]
        matrix = [
            [rank, *("." if cell is None else f"{cell:.2f}" for cell in row)] for rank, row in enumerate(cells, 1)
        ]
        meaning = "score against" if report["anchor"] else "mean return with"
        print(f"\nThe row's {meaning} the column, for the first {len(top)} by rank. A dot: they have not met.")
        print(table([["", *range(1, len(top) + 1)], *matrix]))
    best = (
        f"{report['best']}, allowing for how few games each has played" if report["best"] else "none has enough games"
    )
    print(f"\nBest: {best}.")
    if report["anchor"]:
        print(f"Elo is counted from {report['anchor']}.")
    if report["cyclicity"] is not None:
        print(f"Cyclicity: {report['cyclicity']:.2f}, where 0 is a ladder and 1 is rock, paper, scissors.")


def print_comparison(report: Mapping[str, Any]) -> None:
    from league.comparison.outputs import table_rows

    print(f"{report['game']}: each run's {report['checkpoint']}, {report['games']:,} games a match\n")
    print(table(table_rows(report)))
    print("\nMeans over seeds, with 95% intervals where a group has two or more.")
    print(f"The table, CSV and plot are in {report['out']}.")


def print_exploit(report: Mapping[str, Any]) -> None:
    print(f"\nA best response after {clock(report['elapsed_s'])} of training:\n\n{results_table([report])}\n")
    print(f"A stronger one may exist, so this is a lower bound. Its run is {report['run_dir']}.")
