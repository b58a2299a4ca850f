// The league of one run.

function table(headings, rows) {
  const row = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, String(cell))));
  return html("div", { class: "scrolls" }, html("table", {}, row("th", headings), rows.map((each) => row("td", each))));
}

function standingsCard({ members, nash, best, anchor, cyclicity }) {
  const format = anchor ? (elo) => number(elo) : amountFormat(members.map(strength));
  const rows = members.map((each, index) => ({ ...each, weight: nash?.[index] }))
    .sort((one, other) => (strength(other) ?? -Number.MAX_VALUE) - (strength(one) ?? -Number.MAX_VALUE))
    .map((each) => [
      each.name,
      strength(each) === null ? "-" : format(strength(each)),
      (each.elo_interval ?? each.return_interval)?.map((end) => format(end)).join(" to ") ?? "-",
      number(each.games),
      each.weight ? number(each.weight, 2) : "",
    ]);
  const facts = [best && `Best: ${best}.`, anchor && `Elo counts from ${anchor}.`, cyclicity !== null && `Cyclicity ${number(cyclicity, 2)}.`];
  const headings = ["Member", anchor ? "Elo" : "Return", "95% interval", "Games", nash ? "Nash" : ""];
  return card("Standings", note(facts.filter(Boolean).join(" ")), table(headings, rows));
}

function payoffCard({ members, payoff, games, anchor }) {
  const names = members.map((each) => plain(each.name));
  const heat = {
    type: "heatmap", x: names, y: names, z: payoff, customdata: games, hoverongaps: false, colorbar: { thickness: 10 },
    colorscale: [[0, "#c93838"], [0.5, "#ececec"], [1, "#2563c9"]], ...(anchor && { zmin: 0, zmax: 1 }),
    hovertemplate: `%{y} against %{x}: %{z:${anchor ? ".2f" : ".3g"}} in %{customdata} games<extra></extra>`,
  };
  const axis = { automargin: true, showgrid: false, type: "category" };
  const layout = { xaxis: axis, yaxis: { ...axis, autorange: "reversed" }, showlegend: false };
  return plot(`Payoffs: the row's ${anchor ? "score against" : "return with"} the column${anchor ? ", where par is 0.5" : ""}`, [heat], layout, "tall");
}

function lineageCard({ members }) {
  const own = members.filter((each) => each.role !== "guest");
  const lines = [...new Set(own.map(lineOf))];
  const traces = lines.flatMap((name, index) => {
    const line = own.filter((each) => lineOf(each) === name);
    const links = line.flatMap((each) => own.filter((other) => other.name === each.parent).flatMap((parent) => [parent, each, null]));
    const at = (some) => ({ x: some.map((each) => each && each.step), y: some.map((each) => each && plain(lineOf(each))) });
    const color = COLOURS[index % COLOURS.length];
    const text = line.map((each) => plain(each.parent ? `${each.name}, from ${each.parent}` : each.name));
    return [
      { ...at(links), mode: "lines", line: { color, width: 1 }, hoverinfo: "skip" },
      { ...at(line), mode: "markers", marker: { color, size: 9 }, text, hoverinfo: "text" },
    ];
  });
  const yaxis = { automargin: true, type: "category", autorange: "reversed" };
  return plot("Which member came from which", traces, { xaxis: { title: { text: "Step" } }, yaxis, showlegend: false });
}

function leagueView([{ standings }]) {
  if (!standings.members.length) return [card("Standings", note("The run has no snapshot yet."))];
  return [standingsCard(standings), payoffCard(standings), lineageCard(standings)];
}
