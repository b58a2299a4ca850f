"""A comparison as files: a Markdown table, and CSV."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from league.eval.amounts import style_for

Report: TypeAlias = Mapping[str, Any]


def write(report: Report, folder: Path) -> None:
    """Write table.md, runs.csv, groups.csv and curves.csv."""
    keys, (head, *rows) = list(report["runs"][0]["figures"]), table_rows(report)
    escaped = [[re.sub(r"([\\|*<\[`])", r"\\\1", cell) for cell in row] for row in (head, ["---"] * len(head), *rows)]
    (folder / "table.md").write_text("".join(f"| {' | '.join(row)} |\n" for row in escaped), "utf-8")
    _write_csv(
        folder / "runs.csv",
        ["run", "group", "seed", *keys],
        ([run["run"], run["group"], run["seed"], *run["figures"].values()] for run in report["runs"]),
    )
    _write_csv(
        folder / "groups.csv",
        ["group", "seeds", "measure", "mean", "low", "high"],
        (
            [group["name"], group["seeds"], key, figure["mean"], *(figure["interval"] or [None, None])]
            for group in report["groups"]
            for key, figure in group["figures"].items()
        ),
    )
    _write_csv(
        folder / "curves.csv",
        ["group", "seeds", "measure", "moves", "mean", "low", "high"],
        (
            [group["name"], group["seeds"], key, point["moves"], point["mean"], *(point["interval"] or [None, None])]
            for group in report["groups"]
            for key, points in group["curves"].items()
            for point in points
        ),
    )


def table_rows(report: Report) -> list[list[str]]:
    """The heading first. Each figure is a mean over seeds, with its 95% interval."""

    def cell(key: str, figure: Mapping[str, Any]) -> str:
        digits = "z.0f" if key == "elo" else style_for((run["figures"][key] for run in report["runs"]), decimals=3)
        bounds = " ({:{d}} to {:{d}})".format(*figure["interval"], d=digits) if figure["interval"] else ""
        return "-" if figure["mean"] is None else f"{figure['mean']:{digits}}{bounds}"

    rows = [
        [group["name"], str(group["seeds"]), *(cell(*each) for each in group["figures"].items())]
        for group in report["groups"]
    ]
    return [["Group", "Seeds", *map(title, report["groups"][0]["figures"])], *rows]


def title(key: str) -> str:
    """Return the name of a measure as a heading."""
    return key[0].upper() + key[1:].replace("ean_return", "ean return", 1)


def _write_csv(path: Path, head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        csv.writer(file).writerows(map(_as_text, row) for row in [head, *rows])


def _as_text(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would take for a formula. Numbers stay as they are."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
