// One position: a drawn board of stones, or else the game's own rendering.

const COLUMNS = "ABCDEFGHJKLMNOPQRST";

function drawBoard({ size, stones, last }, { policy, ownership, legal = [], onPoint }) {
  const at = (point) => ({ cx: point % size, cy: size - 1 - Math.floor(point / size) });
  const lines = [...Array(size).keys()].map((line) => [
    svg("path", { d: `M0 ${line}H${size - 1}M${line} 0V${size - 1}`, stroke: "#4a3a1c", "stroke-width": 0.025 }),
    svg("text", { x: line, y: size - 0.25 }, COLUMNS[line]),
    svg("text", { x: -0.75, y: size - 1 - line }, String(line + 1)),
  ]);
  const marks = stones.map((stone, point) => {
    const { cx, cy } = at(point);
    const [owner, share] = [ownership?.[point] ?? 0, policy?.[point] ?? 0];
    const side = 0.34 * Math.abs(owner);
    return [
      stone < 2 && svg("circle", { class: "stone", cx, cy, r: 0.47, fill: stone ? "#fafafa" : "#1b1b1b", stroke: "#333", "stroke-width": 0.02 }),
      side > 0.03 && svg("rect", { class: "owner", x: cx - side / 2, y: cy - side / 2, width: side, height: side, fill: owner > 0 ? "#1b1b1b" : "#fafafa" }),
      point === last && svg("circle", { cx, cy, r: 0.3, fill: "none", stroke: "#e04b3a", "stroke-width": 0.06 }),
      share >= 0.03 && [
        svg("circle", { class: "policy", cx, cy, r: 0.4, fill: "#79c7ff", opacity: Math.min(1, 0.6 + share) }),
        svg("text", { x: cx, y: cy }, `${Math.round(100 * share)}%`),
      ],
    ];
  });
  const targets = legal.filter(([point]) => point < size * size).map(([point, name]) => svg("circle", {
    ...at(point), r: 0.5, class: "point", role: "button", tabindex: 0, "aria-label": name,
    onclick: () => onPoint(point), onkeydown: (event) => event.key === "Enter" && onPoint(point),
  }));
  return svg("svg", { class: "board", viewBox: `-1.1 -0.7 ${size + 0.8} ${size + 0.8}` }, lines, marks, targets);
}

function drawPosition({ board, image, text }, overlays) {
  if (board) return drawBoard(board, overlays);
  return image ? html("img", { src: image, alt: "The game as it stands" }) : html("pre", {}, text);
}
