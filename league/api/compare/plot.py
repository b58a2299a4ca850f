"""A comparison as a figure: learning curves above, and the compared checkpoints below."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from league.api.compare.curves import Curve
from league.api.compare.outputs import Report, title

_COLUMNS = 3  # of learning curves
_COLOURS = 10  # in matplotlib's cycle. Later groups are told apart by their dashes.
_DASHES = ("-", "--", ":", "-.")
_MARKED_POINTS = 20  # A seed's curve with no more points than this has a dot at each.
_LINE_INCHES = 0.19  # the height of a line of text


def draw(report: Report, curves: Sequence[Mapping[str, Curve]]) -> Figure:
    """Return the figure. `curves` has the learning curves of each of the report's runs."""
    measures = list(dict.fromkeys(measure for own in curves for measure in own))
    names = [textwrap.fill(group["name"], 36) for group in report["groups"]]
    legend = [
        textwrap.fill(f"{group['seeds']} {'seed' if group['seeds'] == 1 else 'seeds'}: {group['name']}", 100)
        for group in report["groups"]
    ]
    width = max(9.0, 3.8 * min(len(measures), _COLUMNS), 3.0 + 3 * len(report["groups"][0]["figures"]))
    upper = 0.5
    if measures:
        upper = 0.7 + 3 * math.ceil(len(measures) / _COLUMNS) + _LINE_INCHES * sum(map(_lines, legend))
    lower = 1.1 + len(names) * max(0.5, _LINE_INCHES * (max(map(_lines, names)) + 0.5))

    figure = Figure((width, upper + lower), layout="constrained")
    above, below = figure.subfigures(2, 1, height_ratios=[upper, lower], squeeze=False)[:, 0]
    if measures:
        _draw_curves(above, report, curves, measures, legend)
    else:
        _entitle(above, f"{report['game']}: no learning curves, since these runs logged no match with a fixed opponent")
    _draw_checkpoints(below, report, names)
    return figure


def _draw_curves(
    part: SubFigure,
    report: Report,
    curves: Sequence[Mapping[str, Curve]],
    measures: Sequence[str],
    legend: Sequence[str],
) -> None:
    columns = min(len(measures), _COLUMNS)
    first = None
    for place, measure in enumerate(measures, 1):
        panel = part.add_subplot(math.ceil(len(measures) / columns), columns, place, sharex=first)
        first = first or panel
        for number, group in enumerate(report["groups"]):
            own = [each for run, each in zip(report["runs"], curves, strict=True) if run["group"] == group["name"]]
            seeds = [each[measure] for each in own if measure in each]
            _draw_group(panel, group["curves"].get(measure, []), seeds, _style(number))
        panel.set_xlabel("Moves played in training")
        panel.set_ylabel(textwrap.fill(title(measure), 32), parse_math=False)
        panel.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.grid(alpha=0.3)
    assert first
    first.set_xlim(left=0)

    lines = [Line2D([], [], linewidth=2, **_style(number)) for number in range(len(legend))]
    box = part.legend(lines, legend, loc="outside lower center", frameon=False, fontsize="small")
    for text in box.get_texts():
        text.set_parse_math(False)
    if any(point["interval"] for group in report["groups"] for own in group["curves"].values() for point in own):
        key = "Thick line: mean over seeds. Band: 95% interval of that mean (Student's t). Thin lines: each seed."
    else:
        key = "Each line is one run. A band needs two seeds or more, measured over the same moves."
    _entitle(part, f"{report['game']}: learning curves\n{key}")


def _draw_group(
    panel: Axes, points: Sequence[Mapping[str, Any]], seeds: Sequence[Curve], style: Mapping[str, Any]
) -> None:
    for seed in seeds:
        marker = "." if len(seed.moves) <= _MARKED_POINTS else ""
        panel.plot(seed.moves, seed.values, linewidth=0.6, alpha=0.5, marker=marker, markersize=4, **style)
    moves = [point["moves"] for point in points]
    marker = "o" if len(points) == 1 else ""
    panel.plot(moves, [point["mean"] for point in points], linewidth=2, marker=marker, zorder=3, **style)
    if points and points[0]["interval"]:
        low, high = zip(*(point["interval"] for point in points), strict=True)
        edge = 6 if len(points) == 1 else 0  # A band at a single point would have no width.
        panel.fill_between(moves, low, high, color=style["color"], alpha=0.18, linewidth=edge)


def _draw_checkpoints(part: SubFigure, report: Report, names: Sequence[str]) -> None:
    groups = report["groups"]
    keys = list(groups[0]["figures"])
    panels = part.subplots(1, len(keys), sharey=True, squeeze=False)[0]
    for panel, key in zip(panels, keys, strict=True):
        for height, group in enumerate(groups):
            colour = _style(height)["color"]
            seeds = [run["figures"][key] for run in report["runs"] if run["group"] == group["name"]]
            interval = group["figures"][key]["interval"] or []
            panel.plot(seeds, [height + 0.2] * len(seeds), ".", color="0.55")
            panel.plot(interval, [height] * len(interval), color=colour)
            panel.plot([group["figures"][key]["mean"]], [height], "o", color=colour)
        panel.set_xlabel(textwrap.fill(title(key), 36), parse_math=False)
        panel.grid(axis="x", alpha=0.3)
    panels[0].set_yticks(range(len(groups)), names, parse_math=False, fontsize="small")
    panels[0].set_ylim(len(groups) - 0.5, -0.5)
    _entitle(part, f"Each run's {report['checkpoint']} checkpoint: mean, 95% interval, and each seed in grey")


def _entitle(part: SubFigure, text: str) -> None:
    wrapped = "\n".join(textwrap.fill(line, 110) for line in text.splitlines())
    part.suptitle(wrapped, fontsize="medium", parse_math=False)


def _style(number: int) -> dict[str, Any]:
    """Return the colour and the dashes of a group."""
    return {"color": f"C{number % _COLOURS}", "linestyle": _DASHES[number // _COLOURS % len(_DASHES)]}


def _lines(text: str) -> int:
    return text.count("\n") + 1
