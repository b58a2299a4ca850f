"""The charts of several seeds as one set: each series is the seeds' mean, with Student's 95% interval as its band."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from league.dashboard.charts import Chart, Series
from league.eval.amounts import ANY_AMOUNT
from league.eval.results import student_factor


def across_seeds(by_seed: Sequence[Sequence[Chart]]) -> list[Chart]:
    charts: dict[str, Chart] = {}
    series = defaultdict[str, dict[str, list[Series]]](dict)  # by the chart's title, and then by name
    for chart in (each for own in by_seed for each in own):
        charts.setdefault(chart["title"], chart)
        for each in chart["series"]:
            series[chart["title"]].setdefault(each["name"], []).append(each)
    note = "A line is the mean of the seeds, over the steps that all have. Bands are 95% intervals across seeds."
    bands = {title: [_band(own, charts[title]) for own in named.values()] for title, named in series.items()}
    return [
        charts[title] | {"note": note, "series": known}
        for title, own in bands.items()
        if (known := [each for each in own if each["step"]])
    ]


def _band(seeds: Sequence[Series], chart: Chart) -> Series:
    first, last = max(each["step"][0] for each in seeds), min(each["step"][-1] for each in seeds)
    steps = np.unique([step for each in seeds for step in each["step"] if first <= step <= last])
    times, values = (
        np.array([np.interp(steps, each["step"], each[key]) for each in seeds]) for key in ("time", "value")
    )
    band = {"name": seeds[0]["name"], "step": steps.tolist(), "time": times.mean(0).tolist()}
    band |= {"value": values.mean(0).tolist(), "text": [f"{len(seeds)} seeds" if seeds[1:] else "1 seed"] * len(steps)}
    if len(seeds) > 1 and len(steps):
        limits = (0, 1) if chart.get("is_share") else ANY_AMOUNT
        spread = student_factor(len(seeds)) * values.std(0, ddof=1)
        band["low"], band["high"] = (values.mean(0) + np.outer([-1, 1], spread)).clip(*limits).tolist()
    return band
