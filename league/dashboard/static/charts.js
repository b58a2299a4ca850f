// Curves by step or by time. `runs` are the chosen ones, each with its name, status and curves.

const COLOURS = ["#2563c9", "#d9730d", "#1a936f", "#b5338a", "#7b5cd6", "#8a6d1c", "#0f9bb5", "#c93838"];
const DASHES = ["solid", "dash", "dot", "dashdot"];
const CONFIG = { responsive: true, displayModeBar: false, showSendToCloud: false, showTips: false };
const HEALTH = [
  ["Losses", /^loss\/(?!total)(.+)/],
  ["Entropy, in nats", /^policy\/(entropy)$/],
  ["Importance ratios", /^policy\/(ratio|truncated_ratio|trusted_share)$/],
  ["Policy lag, in updates", /^policy\/(lag)$/],
  ["Moves played and trained on, a second", /^throughput\/(.+)_per_s$/],
  ["Where the time goes, in cores", /^cpu\/(.+)/],
  ["Game length, in moves", /^train\/(game_length)$/],
  ["Worker restarts, since the run was last started", /^workers\/(restarts)$/],
  ["Gradient norm", /^optimiser\/(gradient_norm)$/],
  ["Learning rate", /^optimiser\/(learning_rate)$/],
];

// It takes a second, which the server can spend on the curves.
function startPlotly() {
  if (!window.Plotly) document.head.append(html("script", {}, document.getElementById("plotly").text));
}

// Plotly reads some tags in a name.
const plain = (text) => text.replace(/[&<>]/g, (each) => `&#${each.charCodeAt(0)};`);

function plot(title, traces, layout, size = "chart") {
  const area = html("div", { class: size });
  const usual = {
    margin: { l: 48, r: 10, t: 8, b: 40 },
    font: { family: "system-ui, sans-serif", size: 12 },
    legend: { orientation: "h", y: 1, yanchor: "bottom" },
    showlegend: true,
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
  };
  const section = card(title, area);
  section.draw = () => Plotly.newPlot(area, traces, { ...usual, ...layout }, CONFIG);
  return section;
}

// Each series is {run, name, curve}. One run gives each name a colour; several get a colour each, and names a dash.
function curvesPlot(title, series, runs, axis, yaxis = {}) {
  const names = [...new Set(series.map((each) => each.name))];
  const traces = series.flatMap(({ run, name, curve }) => {
    const own = { black: "#1c2430", white: "#e08a1e" }[name] ?? COLOURS[names.indexOf(name) % COLOURS.length];
    const colour = runs.length > 1 ? COLOURS[runs.indexOf(run) % COLOURS.length] : own;
    const label = plain(runs.length > 1 ? `${run.name} ${name}` : name);
    const x = axis === "step" ? curve.step : curve.time.map((seconds) => seconds / 60);
    const line = {
      x, y: curve.value, name: label, legendgroup: label, mode: x.length < 60 ? "lines+markers" : "lines",
      line: { color: colour, width: 2, dash: runs.length > 1 ? DASHES[names.indexOf(name) % DASHES.length] : "solid" },
      text: curve.games?.map((games) => `${games} games`),
    };
    if (!curve.low) return [line];
    const band = {
      x: [...x, ...[...x].reverse()], y: [...curve.high, ...[...curve.low].reverse()], legendgroup: label,
      mode: "lines", fill: "toself", fillcolor: `${colour}22`, line: { width: 0 }, hoverinfo: "skip", showlegend: false,
    };
    return [band, line];
  });
  const xaxis = { title: { text: axis === "step" ? "Step" : "Minutes", standoff: 4 }, rangemode: "tozero" };
  return plot(title, traces, { xaxis, yaxis: { automargin: true, ...yaxis } });
}

// The curves whose keys match, named by the pattern's last group, and grouped by its first.
function matching(runs, pattern) {
  return runs.flatMap((run) => Object.entries(run.curves).flatMap(([key, curve]) => {
    const match = key.match(pattern);
    return match ? [{ run, group: match[1], name: match.at(-1), curve }] : [];
  }));
}

function byGroup(series) {
  return [...new Set(series.map((each) => each.group))].map((key) => [key, series.filter((each) => each.group === key)]);
}

function timeAt(run, step) {
  const { step: steps = [], time = [] } = run.curves["progress/moves"] ?? {};
  const after = steps.findIndex((each) => each >= step);
  if (after < 0) return run.status.elapsed_s;
  const [stepBefore, timeBefore] = after ? [steps[after - 1], time[after - 1]] : [0, 0];
  return timeBefore + ((time[after] - timeBefore) * (step - stepBefore)) / (steps[after] - stepBefore || 1);
}

// An evaluation is logged when it ends, and belongs where the weights that played were made.
const whenPlayed = (series) =>
  ({ ...series, curve: { ...series.curve, time: series.curve.step.map((step) => timeAt(series.run, step)) } });

const strength = (member) => member.elo ?? member.mean_return;
const lineOf = (member) => member.name.replace(/-\d+$/, "");

function ratingSeries(run) {
  const rated = run.standings.members.filter((each) => each.role !== "guest" && strength(each) !== null);
  return byGroup(rated.map((each) => ({ ...each, group: lineOf(each) }))).map(([name, members]) => {
    const [low, high] = [0, 1].map((end) => members.map((each) => (each.elo_interval ?? each.return_interval)[end]));
    const [step, games] = ["step", "games"].map((key) => members.map((each) => each[key]));
    return whenPlayed({ run, name, curve: { step, games, low, high, value: members.map(strength) } });
  });
}

// Wins do not tell the story where stakes vary, or where the game is not zero-sum.
function goesByReturn(run) {
  const logged = (pattern) => matching([run], pattern).flatMap((each) => each.curve.value);
  return !logged(/^eval\/.*\/(win_rate_)/).length || logged(/^eval\/.*\/(stakes_vary)$/).includes(1) || logged(/^eval\/.*\/(zero_sum)$/).includes(0);
}

function winRatesView(runs, axis) {
  const rates = matching(runs, /^eval\/([^/]+)\/win_rate_(.+)/).map(whenPlayed);
  const returns = matching(runs.filter(goesByReturn), /^eval\/([^/]+)\/return_(?!low$|high$)(.+)/).map(whenPlayed);
  const ratings = runs.flatMap(ratingSeries);
  const exact = matching(runs, /^exact\/(exploitability)$/).map(whenPlayed);
  const share = { range: [-0.03, 1.03], tickformat: ".0%" };
  const cards = [
    ...byGroup(returns).map(([name, own]) => curvesPlot(name === "none" ? "Return" : `Return with ${name}`, own, runs, axis)),
    ...byGroup(rates).reverse().map(([name, own]) => curvesPlot(`Win rate against ${name}`, own, runs, axis, share)),
  ];
  if (!cards.length) cards.push(card("Win rates", note("No evaluation has been logged yet.")));
  const hasElo = runs.some((run) => run.standings.anchor);
  if (ratings.length) cards.splice(1, 0, curvesPlot(hasElo ? "Elo of the snapshots" : "Mean return of the snapshots", ratings, runs, axis));
  return exact.length ? [...cards, curvesPlot("Exploitability", exact, runs, axis)] : cards;
}

function healthView(runs, axis) {
  const charts = HEALTH.map(([title, pattern]) => [title, matching(runs, pattern)]).filter(([, series]) => series.length);
  const workers = runs.map(({ name, status, starts }) => [
    note(`${name} is ${status.state}, and has been started ${starts === 1 ? "once" : `${starts} times`}.`),
    status.workers.length > 0 && table(["Worker", "Process", "Restarts"], status.workers.map((each) => [each.role, each.pid, each.restarts])),
  ]);
  return [...charts.map(([title, series]) => curvesPlot(title, series, runs, axis)), card("Workers and restarts", workers)];
}
