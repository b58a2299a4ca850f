// The tabs, the choice of runs, and keeping up with live ones.

const TABS = [
  { id: "win-rates", title: "Win rates", view: winRatesView, overlays: true, wide: true },
  { id: "league", title: "League", view: leagueView, wide: true },
  { id: "health", title: "Health", view: healthView, overlays: true },
  { id: "games", title: "Games", view: gamesView, wide: true, interactive: true },
  { id: "play", title: "Play", view: playView, wide: true, interactive: true },
].filter((tab) => !(ANSWERS && tab.interactive));
const REFRESH_MS = 10_000;

const state = { names: [], chosen: null, overlaid: new Set(), axis: "step", loaded: new Map(), showing: 0 };
const currentTab = () => TABS.find((tab) => `#${tab.id}` === location.hash) ?? TABS[0];

function load(name) {
  if (!state.loaded.has(name)) {
    const parts = ["overview", "standings"].map((route) => ask(route, { run: name }));
    state.loaded.set(name, Promise.all(parts).then(([overview, standings]) => ({ name, ...overview, standings })));
    state.loaded.get(name).catch(() => state.loaded.delete(name));
  }
  return state.loaded.get(name);
}

function drawChoosers() {
  const [tab, { names, overlaid }] = [currentTab(), state];
  const links = TABS.map((each) => html("a", { href: `#${each.id}`, "aria-current": each === tab && "page" }, each.title));
  document.getElementById("tabs").replaceChildren(...links);
  const others = names.filter((name) => name !== state.chosen).map((name) =>
    toggle(name, overlaid.has(name), (on) => { overlaid[on ? "add" : "delete"](name); show(); }));
  document.getElementById("choosers").replaceChildren(...[
    names.length > 0 && chooser("Run", names, (index) => { state.chosen = names[index]; openTab(); }, names.indexOf(state.chosen)),
    tab.overlays && chooser("By", ["step", "time"], (index) => { state.axis = index ? "time" : "step"; show(); }, +(state.axis === "time")),
    tab.overlays && others.length > 0 && html("details", { open: overlaid.size > 0 }, html("summary", {}, "Overlay other runs"), others),
  ].filter(Boolean));
}

function summary({ status }, tab) {
  const counts = `${number(status.step)} steps and ${number(status.moves)} moves in ${number(status.elapsed_s / 60, 1)} minutes`;
  const bands = tab === TABS[0] ? " Bands are 95% intervals." : "";
  return `${status.game}, ${status.state}: ${counts}, ${number(100 * status.budget_used)}% of its budget.${bands}`;
}

async function show() {
  const [tab, view, showing] = [currentTab(), document.getElementById("view"), ++state.showing];
  if (state.chosen === null) return view.replaceChildren(card("No runs yet", note("Start one with `league train --game go9`.")));
  complain(null);
  document.onkeydown = null;
  const loading = [...new Set([state.chosen, ...(tab.overlays ? state.overlaid : [])])].map(load);
  startPlotly();
  const runs = await Promise.all(loading);
  const cards = await Promise.resolve(tab.view(runs, state.axis)).catch((error) => complain(error) ?? []);
  if (showing !== state.showing) return;
  document.getElementById("summary").textContent = summary(runs[0], tab);
  view.querySelectorAll(".js-plotly-plot").forEach((each) => Plotly.purge(each));
  view.className = tab.wide ? "pairs" : "";
  view.replaceChildren(...cards);
  await Promise.all(cards.map((each) => each.draw?.()));
}

function openTab() {
  drawChoosers();
  return show();
}

// A chart that someone is pointing at is left alone.
async function refresh() {
  setTimeout(refresh, REFRESH_MS);
  if (document.hidden || currentTab().interactive || document.querySelector(".js-plotly-plot:hover")) return;
  const names = await ask("runs");
  const live = (await Promise.all(state.loaded.values())).filter((run) => run.status.state === "running");
  live.forEach((run) => state.loaded.delete(run.name));
  if (JSON.stringify(names) !== JSON.stringify(state.names)) await begin(names);
  else if (live.length) await show();
}

function begin(names) {
  state.names = names;
  state.chosen = names.includes(state.chosen) ? state.chosen : names[0] ?? null;
  return openTab();
}

addEventListener("unhandledrejection", (event) => complain(event.reason));
addEventListener("hashchange", openTab);
ask("runs").then(begin);
if (!ANSWERS) setTimeout(refresh, REFRESH_MS);
