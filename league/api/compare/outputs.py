"""A comparison as files: a Markdown table, CSV, and a plot."""

import csv
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from league.eval.amounts import style_for

Report: TypeAlias = Mapping[str, Any]


def write(report: Report, folder: Path) -> None:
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
    _plot(report, keys, folder)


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
    return [["Group", "Seeds", *map(_title, report["groups"][0]["figures"])], *rows]


def _title(key: str) -> str:
    return key[0].upper() + key[1:].replace("ean_return", "ean return", 1)


def _write_csv(path: Path, head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([head, *rows])


def _plot(report: Report, keys: Sequence[str], folder: Path) -> None:
    from matplotlib.figure import Figure

    groups = report["groups"]
    figure = Figure((2.5 + 3 * len(keys), 1.3 + 0.6 * len(groups)), layout="constrained")
    panels = figure.subplots(1, len(keys), sharey=True, squeeze=False)[0]
    for panel, key in zip(panels, keys, strict=True):
        for height, group in enumerate(groups):
            seeds = [run["figures"][key] for run in report["runs"] if run["group"] == group["name"]]
            panel.plot(seeds, [height + 0.15] * len(seeds), ".", color="0.55")
            panel.plot(group["figures"][key]["interval"] or [], [height] * 2 * (len(seeds) > 1), color="C0")
            panel.plot([group["figures"][key]["mean"]], [height], "o", color="C0")
        panel.set_xlabel(textwrap.fill(_title(key), 36), parse_math=False)
        panel.grid(axis="x", alpha=0.3)
    panels[0].set_yticks(range(len(groups)), [textwrap.fill(group["name"], 32) for group in groups], parse_math=False)
    panels[0].set_ylim(len(groups) - 0.5, -0.5)
    figure.suptitle(f"{report['game']}: mean, 95% interval, and each seed", fontsize="medium", parse_math=False)
    for name in ("plot.png", "plot.pdf"):
        figure.savefig(folder / name, dpi=150)
