// One position: a board of stones, or the game's own rendering as a grid, cards, a picture and text.

const GO_COLUMNS = "ABCDEFGHJKLMNOPQRST";
const EMPTY_CELL = /^[.\-_+·]?$/;
const PIECES = { x: 7, r: 7, 0: 7, o: 0, b: 0, 1: 0, w: 1, g: 2, 2: 2, 3: 4, "*": 5 }; // indices of COLOURS
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// Every square is a button, and one of them is a stop for Tab. The arrow keys cross the board.
function squares(height, width, describe, onSquare) {
  const [cursorRow, cursorColumn] = state.passing.cursor ?? [0, 0];
  return Array.from({ length: height * width }, (_, index) => {
    const [row, column] = [Math.floor(index / width), index % width];
    function onkeydown(event) {
      const [down, right] = ARROWS[event.key] ?? [];
      if (down === undefined && !["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      if (down === undefined) return onSquare(row, column);
      const cursor = [Math.min(height - 1, Math.max(0, row + down)), Math.min(width - 1, Math.max(0, column + right))];
      event.target.parentNode.children[cursor[0] * width + cursor[1]].focus();
      pass({ cursor });
    }
    const { label, kind } = describe(row, column);
    const isStop = row === Math.min(cursorRow, height - 1) && column === Math.min(cursorColumn, width - 1);
    return svg("rect", {
      class: `square ${kind}`,
      x: column - 0.48,
      y: row - 0.48,
      width: 0.96,
      height: 0.96,
      rx: 0.15,
      role: "button",
      tabindex: isStop ? 0 : -1,
      "aria-label": label,
      onkeydown,
      onclick: () => {
        state.passing.cursor = [row, column];
        onSquare(row, column);
      },
    });
  });
}

function drawBoard({ size, stones, last, objections }, { policy, ownership, moves, onMove }) {
  const lines = [...Array(size).keys()].map((line) => [
    svg("path", { d: `M0 ${line}H${size - 1}M${line} 0V${size - 1}`, stroke: "#4a3a1c", "stroke-width": 0.025 }),
    svg("text", { x: line, y: size - 0.25 }, GO_COLUMNS[line]),
    svg("text", { x: -0.75, y: size - 1 - line }, String(line + 1)),
  ]);
  const marks = stones.map((stone, point) => {
    const [cx, cy] = [point % size, size - 1 - Math.floor(point / size)];
    const [owner, share] = [ownership?.[point] ?? 0, policy?.[point] ?? 0];
    const side = 0.34 * Math.abs(owner);
    return [
      stone < 2 &&
        svg("circle", {
          class: "stone",
          cx,
          cy,
          r: 0.47,
          fill: stone ? "#fafafa" : "#1b1b1b",
          stroke: "#333",
          "stroke-width": 0.02,
        }),
      side > 0.03 &&
        svg("rect", {
          class: "owner",
          x: cx - side / 2,
          y: cy - side / 2,
          width: side,
          height: side,
          fill: owner > 0 ? "#1b1b1b" : "#fafafa",
        }),
      point === last && svg("circle", { cx, cy, r: 0.3, fill: "none", stroke: "#e04b3a", "stroke-width": 0.06 }),
      share >= 0.03 && [
        svg("circle", { class: "policy", cx, cy, r: 0.4, fill: "#79c7ff", opacity: Math.min(1, 0.6 + share) }),
        svg("text", { x: cx, y: cy }, `${Math.round(100 * share)}%`),
      ],
    ];
  });
  const pointOf = (row, column) => (size - 1 - row) * size + column;
  function onSquare(row, column) {
    const point = pointOf(row, column);
    if (moves.some((each) => each.action === point)) onMove(point);
    else pass({ objection: moves.length ? objections?.[point] : null });
  }
  const describe = (row, column) => ({ label: `${GO_COLUMNS[column]}${size - row}`, kind: "" });
  return svg(
    "svg",
    { class: "board go", viewBox: `-1.1 -0.7 ${size + 0.8} ${size + 0.8}` },
    svg("g", {}, lines),
    svg("g", {}, marks),
    onMove && svg("g", {}, squares(size, size, describe, onSquare)),
  );
}

// Where a board has both capitals and small letters, those are its two teams.
function drawPiece(text, cx, cy, goesByCase) {
  const byCase = /^[A-Z]$/.test(text) ? 7 : /^[a-z]$/.test(text) ? 0 : null;
  const index = (goesByCase ? byCase : null) ?? PIECES[text[0].toLowerCase()] ?? text.codePointAt(0) % COLOURS.length;
  return svg(
    "g",
    { class: "piece" },
    svg("circle", { cx, cy, r: 0.42, fill: COLOURS[index] }),
    svg("text", { x: cx, y: cy, fill: "white", style: `font-size: ${Math.min(0.45, 1.1 / text.length)}px` }, text),
  );
}

// A move is played by clicking its squares in order. Where there is at most one for each column, any square of it will do.
function drawGrid({ cells, rows, columns }, { policy, moves = [], actionCount, onMove }) {
  const [height, width, begun] = [cells.length, cells[0].length, state.passing.squares ?? []];
  const open = moves.filter(
    (move) => move.cells && begun.every((cell, index) => String(cell) === String(move.cells[index])),
  );
  const isByColumn =
    actionCount === width && open.every((move) => move.cells.length === 1 && move.cells[0][1] === move.action);
  const through = (row, column) =>
    open.filter(({ cells: own }) => own[begun.length]?.[1] === column && (isByColumn || own[begun.length][0] === row));
  const nameOf = (row, column) =>
    rows.length && columns.length ? columns[column] + rows[row] : `row ${row + 1}, column ${column + 1}`;
  const goesByCase = [/^[A-Z]$/, /^[a-z]$/].every((letters) => cells.flat().some((text) => letters.test(text)));
  function describe(row, column) {
    const [move, other] = through(row, column);
    const isBegun = begun.some((cell) => String(cell) === String([row, column]));
    const isLanding = move?.cells[begun.length][0] === row;
    const label = isLanding && !other && move.cells.length === begun.length + 1 ? move.name : nameOf(row, column);
    return { label, kind: isBegun ? "begun" : isLanding ? "legal" : "" };
  }
  function onSquare(row, column) {
    const own = through(row, column);
    const whole = own.filter((move) => move.cells.length === begun.length + 1).map((move) => move.action);
    if (whole.length === 1) return onMove(whole[0]);
    if (whole.length) return pass({ offered: whole, objection: `Which move at ${nameOf(row, column)}?` });
    const why = open.length ? "The marked squares are your moves." : "Choose one of the buttons below.";
    pass(
      own.length
        ? { squares: [...begun, [row, column]], objection: null }
        : { squares: [], objection: moves.length && `No move goes to ${nameOf(row, column)} now. ${why}` },
    );
  }
  const shares = open
    .filter((move) => policy?.[move.action] >= 0.03)
    .map(({ cells: own, action }) =>
      svg("text", { x: own.at(-1)[1], y: own.at(-1)[0] }, `${Math.round(100 * policy[action])}%`),
    );
  const [left, bottom] = [rows.length ? 0.5 : 0, columns.length ? 0.5 : 0];
  return svg(
    "svg",
    {
      class: "board",
      viewBox: `${-0.55 - left} -0.55 ${width + 0.1 + left} ${height + 0.1 + bottom}`,
      style: `max-width: ${Math.min(560, 90 * width)}px`,
    },
    svg(
      "g",
      {},
      cells.map((own, row) =>
        own.map((text, column) => [
          svg("rect", { x: column - 0.48, y: row - 0.48, width: 0.96, height: 0.96, rx: 0.15, fill: "#e9edf2" }),
          !EMPTY_CELL.test(text) && drawPiece(text, column, row, goesByCase),
        ]),
      ),
      rows.map((label, y) => svg("text", { x: -0.78, y }, label)),
      columns.map((label, x) => svg("text", { x, y: height - 0.22 }, label)),
      shares,
    ),
    onMove && svg("g", {}, squares(height, width, describe, onSquare)),
  );
}

function drawHand({ label, cards }) {
  const face = (text) =>
    html("li", { class: `playing-card ${text === "?" ? "back" : /[♥♦]/.test(text) ? "red" : ""}` }, text);
  return html("div", {}, note(label), html("ul", { class: "hand" }, cards.map(face)), !cards.length && note("None"));
}

function drawScene({ board, grid, hands = [], image, text }, overlays) {
  return html(
    "div",
    { class: "scene" },
    board && drawBoard(board, overlays),
    grid && drawGrid(grid, overlays),
    image && html("img", { src: image, alt: "The game as it stands" }),
    hands.length > 0 && html("div", { class: "hands" }, hands.map(drawHand)),
    text && html("pre", {}, text),
  );
}
