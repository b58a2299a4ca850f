// The league of one run.

const strength = (member) => member.elo ?? member.mean_return;
const lineOf = (member) => member.name.replace(/-\d+$/, "");
const LETTER_WIDTH = 6.5;

function standingsCard({ members, nash, best, anchor, cyclicity }) {
  const format = anchor ? (elo) => number(elo) : amountFormat(members.map(strength));
  const rows = members
    .map((each, index) => ({ ...each, weight: nash?.[index] }))
    .sort((one, other) => (strength(other) ?? -Number.MAX_VALUE) - (strength(one) ?? -Number.MAX_VALUE))
    .map((each) => [
      each.name,
      strength(each) === null ? "-" : format(strength(each)),
      (each.elo_interval ?? each.return_interval)?.map((end) => format(end)).join(" to ") ?? "-",
      number(each.games),
      each.weight ? number(each.weight, 2) : "",
    ]);
  const facts = [
    best && `Best: ${best}.`,
    anchor && `Elo counts from ${anchor}.`,
    cyclicity !== null && `Cyclicity ${number(cyclicity, 2)}.`,
  ];
  const headings = ["Member", anchor ? "Elo" : "Return", "95% interval", "Games", nash ? "Nash" : ""];
  return card("Standings", note(facts.filter(Boolean).join(" ")), table(headings, rows));
}

// Each cell has its figure. Its colour grows as the root of the distance from par, so that a small lead shows too.
function payoffCard({ members, payoff, games, anchor }) {
  const values = payoff.flat().filter((each) => each !== null);
  const middle = anchor ? 0.5 : (Math.min(...values) + Math.max(...values)) / 2;
  const reach = Math.max(...values.map((each) => Math.abs(each - middle))) || 1;
  const [side, margin] = [anchor ? 24 : 44, 8 + LETTER_WIDTH * Math.max(...members.map((each) => each.name.length))];
  const size = margin + side * members.length;
  const figure = (value) => (anchor ? String(Math.round(100 * value)) : tickLabel(Number(value.toPrecision(2))));
  function cell(value, row, column) {
    const [x, y, depth] = [margin + side * column, margin + side * row, Math.sqrt(Math.abs(value - middle) / reach)];
    return (
      value !== null &&
      svg(
        "g",
        { class: "payoff" },
        svg(
          "title",
          {},
          `${members[row].name} against ${members[column].name}: ${tickLabel(value)} in ${games[row][column]} games`,
        ),
        svg("rect", {
          x,
          y,
          width: side - 1,
          height: side - 1,
          fill: `hsl(${value > middle ? 215 : 5} 75% ${94 - 34 * depth}%)`,
        }),
        svg("text", { x: x + side / 2, y: y + side / 2 + 3, "text-anchor": "middle", "font-size": 10 }, figure(value)),
      )
    );
  }
  const draw = () =>
    svg(
      "svg",
      { viewBox: `0 0 ${size} ${size}`, width: size, height: size, "font-size": 11 },
      members.map(({ name }, index) => {
        const at = margin + side * (index + 0.5) + 4;
        return [
          svg("text", { class: "row-name", x: margin - 4, y: at, "text-anchor": "end" }, name),
          svg("text", { transform: `translate(${at} ${margin - 4}) rotate(-90)` }, name),
        ];
      }),
      payoff.map((own, row) => own.map((value, column) => cell(value, row, column))),
    );
  const rows = () => [
    ["member", ...members.map((each) => each.name)],
    ...payoff.map((own, row) => [members[row].name, ...own]),
  ];
  const meaning = anchor
    ? "The row's score against the column, in percent. Par is 50."
    : "The row's return with the column.";
  return card("Payoffs", saveButtons("Payoffs", draw, rows), note(meaning), scrolling(draw()));
}

// Time runs down, so that every member has room for its name.
function lineageCard({ members }) {
  const own = members.filter((each) => each.role !== "guest").sort((one, other) => one.step - other.step);
  const lines = [...new Set(own.map(lineOf))];
  const place = (member) => ({ x: 12 + 28 * lines.indexOf(lineOf(member)), y: 12 + 20 * own.indexOf(member) });
  const label = (member) => (member.parent ? `${member.name}, from ${member.parent}` : member.name);
  const [width, height] = [
    16 + 28 * lines.length + LETTER_WIDTH * Math.max(0, ...own.map((each) => label(each).length)),
    20 * own.length + 4,
  ];
  const draw = () =>
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, width, height, "font-size": 12 },
      own.map((member) => {
        const [{ x, y }, parent, colour] = [
          place(member),
          own.find((each) => each.name === member.parent),
          colourOf(lines.indexOf(lineOf(member))),
        ];
        return svg(
          "g",
          { class: "member" },
          parent && svg("path", { d: `M${place(parent).x} ${place(parent).y}L${x} ${y}`, stroke: colour }),
          svg("circle", { cx: x, cy: y, r: 4.5, fill: colour }),
          svg("text", { x: 28 * lines.length, y: y + 4 }, label(member)),
        );
      }),
    );
  const rows = () => [["member", "step", "parent"], ...own.map((each) => [each.name, each.step, each.parent])];
  return card("Which member came from which", saveButtons("Lineage", draw, rows), scrolling(draw()));
}

function leagueView([{ overview }]) {
  const [{ standings }] = overview.runs;
  if (!standings.members.length) return [card("Standings", note("The run has no snapshot yet."))];
  return [standingsCard(standings), payoffCard(standings), lineageCard(standings)];
}
