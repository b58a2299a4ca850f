"""What `league analyze` and `league export` show."""

import textwrap
from collections.abc import Mapping
from typing import Any

from league.cli.formatting import table


def print_analysis(report: Mapping[str, Any]) -> None:
    from league.eval.go.review import cost_of  # imported late, so that `league export` does not load Go

    names = " and ".join(f"{colour} {report[colour]!r}" for colour in ("black", "white") if report[colour])
    rules = f", {report['rules']} rules" if report["rules"] else ""
    print(f"{report['file']}: {names or 'unnamed players'}, komi {report['komi']:g}{rules}\n")
    rows = [["", "Move", "Black wins", "Black's lead", ""]]
    for each in [{"number": 0, "colour": "", "move": "start", **report["start"]}, *report["moves"]]:
        standing = f"{each['black_win_rate']:.0%}", f"{each['black_lead']:+.1f}"
        rows.append(
            [
                each["number"],
                f"{each['colour']} {each['move']}".strip(),
                *standing,
                "mistake" * (each["number"] in report["mistakes"]),
            ]
        )
    print(
        table(rows, 2), "\n\nThe largest mistakes:" if report["mistakes"] else "\n\nNo large mistake was found.", sep=""
    )
    for each in (report["moves"][number - 1] for number in report["mistakes"]):
        played = f"{each['number']}, {each['colour']} {each['move']}"
        print(f"Move {played}, loses {cost_of(each)}. Preferred: {', '.join(each['preferred'])}.")
    print(f"\nThe annotated game is in {report['out']}.")


def print_export(report: Mapping[str, Any]) -> None:
    print(f"Wrote {report['out']}: {report['game']['name']} at step {report['step']:,}.\n")
    rows = [
        [kind[:-1], name, each["dtype"], f"[{', '.join(map(str, each['shape']))}]"]
        for kind in ("inputs", "outputs")
        for name, each in report[kind].items()
    ]
    print(f"{table(rows, 4)}\n\n{textwrap.fill(report['observation'], 100)}\n")
    print(f"onnxruntime and torch differ by {report['largest_difference']:.1g} at most.")
    if not any(name.startswith("top_action") for name in report["outputs"]):
        print("For a model that takes the game's own observations and gives its own actions, add --native.")
