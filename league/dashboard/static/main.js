// The tabs, the choice of runs, and keeping up with them.

const TABS = [
  {
    id: "win-rates",
    title: "Win rates",
    view: (shown) => chartsView(shown, "strength"),
    overlays: true,
    hasAxis: true,
  },
  { id: "league", title: "League", view: leagueView },
  { id: "health", title: "Health", view: (shown) => chartsView(shown, "health"), overlays: true, hasAxis: true },
  { id: "settings", title: "Settings", view: settingsView, overlays: true },
  { id: "games", title: "Games", view: gamesView, isServed: true },
  { id: "play", title: "Play", view: playView, isServed: true },
].filter((tab) => !(REPORT && tab.isServed));
const REFRESH_MS = 4000;

// The chosen run, and those laid over it. A folder of seeds stands for its first seed where a tab shows one run.
function chosenRuns(listed, tab) {
  const named = (name) => listed.find((each) => each.name === name);
  const chosen = named(state.address.run);
  if (!chosen || !tab.overlays) return chosen ? [chosen.seeds ? named(chosen.seeds[0]) : chosen] : [];
  return [
    chosen,
    ...listIn(state.address.with)
      .map(named)
      .filter((each) => each && each !== chosen && !each.is_checkpoint),
  ];
}

function choosers(listed, tab) {
  const { run, by = "step", zoom } = state.address;
  const overlaid = listIn(state.address.with).filter((name) => listed.some((each) => each.name === name));
  const others = listed
    .filter((each) => each.name !== run && !each.is_checkpoint)
    .map(({ name }) =>
      toggle(name, overlaid.includes(name), (on) => {
        const names = on ? [...overlaid, name] : overlaid.filter((each) => each !== name);
        go({ with: names.length ? JSON.stringify(names) : null });
      }),
    );
  const forgotten = { ...GAME_KEYS, opponent: null, seat: null, next_seat: null, game: null, frame: null, zoom: null };
  return controls(
    chooser("Run", [...new Set([...listed.map((each) => each.name), run ?? ""])], run ?? "", (name) =>
      go({ ...forgotten, run: name }, true),
    ),
    tab.hasAxis && chooser("By", ["step", "time"], by, (axis) => go({ by: axis, zoom: null })),
    tab.overlays &&
      others.length > 0 &&
      html(
        "details",
        {},
        html("summary", {}, `Overlay other runs${overlaid.length ? ` (${overlaid.length})` : ""}`),
        others,
      ),
    tab.hasAxis && zoom && button("Reset zoom", () => go({ zoom: null })),
  );
}

function content(listed, tab) {
  const runs = chosenRuns(listed, tab);
  if (!runs.length && state.address.run) return { above: problem(`There is no run ${state.address.run}.`) };
  if (!runs.length)
    return {
      cards: card(
        "No runs yet",
        note("Start one with `league train --game go9`, or choose pretrained:go9 above to play it."),
      ),
    };
  if (runs[0].is_checkpoint) return { cards: tab.view(runs) };
  const loaded = runs.map((run) => {
    const entry = answer(`overview of ${run.name}`, "overview", { run: run.name, version: run.version });
    return { ...run, overview: known(entry), error: entry.error };
  });
  const shown = loaded.filter((each) => each.overview);
  const members = shown.flatMap((each) => each.overview.runs);
  const above = [
    loaded.map((each) => problem(each.error && `${each.name}: ${each.error}`)),
    members.map((run) => statusLines(run, members.length > 1)),
  ];
  if (tab.isServed) return { above, cards: tab.view(runs) };
  return { above, cards: loaded[0].overview ? tab.view(shown) : !loaded[0].error && note("Loading.") };
}

function render() {
  const asked = answer("runs", "runs", { tick: state.tick });
  const listed = (state.listed = known(asked) ?? state.listed);
  const usual = listed?.find((each) => each.is_default) ?? listed?.find((each) => !each.is_checkpoint);
  if (!state.address.run && usual) return go({ run: usual.name });
  const tabs = listed?.find((each) => each.name === state.address.run)?.is_checkpoint ? TABS.slice(-1) : TABS;
  const tab = tabs.find((each) => each.id === state.address.tab) ?? tabs[0];
  const { above, cards } = listed ? content(listed, tab) : {};
  const links = tabs.map(({ id, title }) =>
    html("a", { href: addressWith({ tab: id }), "aria-current": id === tab.id && "page" }, title),
  );
  const hadFocus = document.activeElement.closest(".table");
  patch(
    document.getElementById("page"),
    html(
      "div",
      { id: "page" },
      html("header", {}, html("h1", {}, "league"), html("nav", {}, links)),
      html("div", {}, listed && choosers(listed, tab)),
      html("div", {}, problem(asked.error), above),
      html("main", { "data-key": tab.id }, cards),
    ),
  );
  if (hadFocus && document.activeElement === document.body) state.wantsFocus = true;
  if (state.wantsFocus) restoreFocus();
}

// A move's button may go when it is played. The focus then passes to the next move, once there is one.
function restoreFocus() {
  const next = document.querySelector(".moves button:not([aria-disabled]), .square.legal");
  if (document.activeElement === document.body) next?.focus();
  state.wantsFocus = document.activeElement === document.body;
}

// A slow answer is waited for, or a busy server's answers would all come too late.
function refresh() {
  if (document.hidden || [...state.answers.values()].some((each) => each.isPending && !each.isMove)) return;
  state.tick += 1;
  render();
}

addEventListener("hashchange", followAddress);
addEventListener("resize", render);
if (!REPORT) setInterval(refresh, REFRESH_MS);
render();
