// The tabs of charts. `shown` are the chosen run and those laid over it, each with its name and overview.

const COLOURS = ["#2563c9", "#d9730d", "#1a936f", "#b5338a", "#7b5cd6", "#8a6d1c", "#0f9bb5", "#c93838"];
const SEAT_COLOURS = { black: "#1c2430", white: "#e08a1e", red: "#c93838", blue: "#2563c9", green: "#1a936f" };

const colourOf = (index) => COLOURS[index] ?? `hsl(${(index * 137.5) % 360} 60% 42%)`;
const dashOf = (index) =>
  index ? `${[6, 2, 12][(index - 1) % 3]} 3${" 2 3".repeat(Math.floor((index - 1) / 3))}` : undefined;

// The runs' charts of one title become one, unless each has a scale of its own.
function mergedCharts(shown, tab) {
  const merged = new Map();
  shown.forEach(({ name, overview }, runIndex) => {
    for (const chart of overview.charts.filter((each) => each.tab === tab)) {
      const title = chart.stands_alone && shown.length > 1 ? `${chart.title}: ${name}` : chart.title;
      if (!merged.has(title)) merged.set(title, { ...chart, title, series: [] });
      merged.get(title).series.push(...chart.series.map((each) => ({ ...each, run: name, runIndex })));
    }
  });
  return [...merged.values()];
}

// One run gives each name a colour. Several runs get a colour each, and each name a dash.
function styled(chart, isOverlay, byTime) {
  const names = [...new Set(chart.series.map((each) => each.name))];
  const lines = chart.series.map((each) => ({
    ...each,
    x: byTime ? each.time.map((seconds) => seconds / 60) : each.step,
    label: isOverlay ? `${each.run} ${each.name}` : each.name,
    colour: isOverlay ? colourOf(each.runIndex) : (SEAT_COLOURS[each.name] ?? colourOf(names.indexOf(each.name))),
    dash: isOverlay ? dashOf(names.indexOf(each.name)) : undefined,
  }));
  if (!isOverlay) return { ...chart, lines, legend: lines };
  const runs = new Map(lines.map(({ run, colour }) => [run, { label: run, colour }]));
  return {
    ...chart,
    lines,
    legend: [...runs.values(), ...names.map((label, index) => ({ label, colour: "#56606e", dash: dashOf(index) }))],
  };
}

function chartCard(chart, range, axisName) {
  const rows = () => [
    ["run", "series", "step", "seconds", "value", "low", "high", "unpooled", "note"],
    ...chart.lines.flatMap((line) =>
      line.step.map((step, at) => [
        line.run,
        line.name,
        step,
        line.time[at],
        line.value[at],
        line.low?.[at],
        line.high?.[at],
        line.own?.[at],
        line.text?.[at],
      ]),
    ),
  ];
  const keys = chart.legend.map(({ label, colour, dash }) =>
    html(
      "li",
      {},
      svg(
        "svg",
        { width: 26, height: 8 },
        svg("path", { d: "M0 4h26", stroke: colour, "stroke-width": 2.5, "stroke-dasharray": dash }),
      ),
      label,
    ),
  );
  return card(
    chart.title,
    saveButtons(chart.title, () => drawPlot(chart, range, axisName), rows, chart.legend),
    pointablePlot(chart, range, axisName),
    html("ul", { class: "legend" }, keys),
    chart.note && note(chart.note),
  );
}

function chartsView(shown, tab) {
  const byTime = state.address.by === "time";
  const charts = mergedCharts(shown, tab).map((chart) => styled(chart, shown.length > 1, byTime));
  const runEnds = shown.flatMap(({ overview }) => overview.runs.map((run) => (byTime ? run.elapsed_s / 60 : run.step)));
  const end = Math.max(...runEnds, ...charts.flatMap((chart) => chart.lines.map((line) => line.x.at(-1)))) || 1;
  const [from, to] = listIn(state.address.zoom).map(Number);
  const range = from < to && Number.isFinite(to - from) ? [from, to] : [0, end];
  if (!charts.length)
    return [
      card(
        "No charts yet",
        note(tab === "health" ? "No update has been logged yet." : "No evaluation has been logged yet."),
      ),
    ];
  return charts.map((chart) => chartCard(chart, range, byTime ? "Minutes" : "Step"));
}
