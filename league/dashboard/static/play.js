// A game against a member. The page keeps the moves, and sends them all each time.

const RESIGN = -1;
const SIMULATIONS = [0, 100, 400, 1600];
const sittings = new Map(); // by run, so that a game outlasts a look at another tab

async function playView([run]) {
  const { members, seats, why_no_search } = await ask("choices", { run: run.name });
  if (!sittings.has(run.name)) sittings.set(run.name, { member: 0, seat: 0, search: why_no_search ? 0 : 2, hint: false });
  const sitting = sittings.get(run.name);
  const [position, moves, caption] = [html("div"), html("div", { class: "controls" }), html("p", { class: "caption", role: "status" })];
  const panel = html("section", {}, position, caption, moves);
  let requests = 0;

  async function send(more, undo = false) {
    const { game, seat, search, hint } = sitting;
    const body = { ...game, run: run.name, seat, hint, undo, simulations: SIMULATIONS[search], actions: [...game.actions, ...more] };
    const request = ++requests;
    panel.ariaBusy = "true";
    try {
      const answer = await ask("play", {}, body);
      if (request !== requests) return;
      Object.assign(game, { actions: answer.actions, member: answer.member });
      draw(answer);
      complain(null);
    } finally {
      panel.ariaBusy = "false";
    }
  }

  function draw(answer) {
    const { board, hint } = answer;
    const overlays = { ...hint, ownership: board?.owners ?? hint?.ownership, legal: answer.moves, onPoint: (point) => send([point]) };
    position.replaceChildren(drawPosition(answer, overlays));
    caption.textContent = [answer.caption, hint?.text].filter(Boolean).join("\n");
    const offBoard = answer.moves.filter(([action]) => !board || action >= board.stones.length);
    moves.replaceChildren(...offBoard.map(([action, name]) => button(name, () => send([action]))));
    [undo.disabled, resign.disabled] = [!answer.can_undo, !answer.moves.length];
  }

  function begin(changes) {
    Object.assign(sitting, changes);
    sitting.game = { member: members[sitting.member], seed: Math.floor(Math.random() * 2 ** 31), actions: [] };
    return send([]);
  }

  const [undo, resign] = [button("Undo", () => send([], true)), button("Resign", () => send([RESIGN]))];
  const searches = SIMULATIONS.map((each) => (each ? `${number(each)} simulations` : "none"));
  const options = html("div", { class: "controls" },
    chooser("Opponent", members, (member) => begin({ member }), sitting.member),
    chooser("You play", seats, (seat) => begin({ seat }), sitting.seat),
    why_no_search ? note(`No search: ${why_no_search}.`) : chooser("Search", searches, (search) => { sitting.search = search; }, sitting.search),
    toggle("Hints", sitting.hint, (hint) => { sitting.hint = hint; send([]); }));
  await (sitting.game ? send([]) : begin({})).catch(complain);
  return [panel, card("Play", options, html("div", { class: "controls" }, button("New game", () => begin({})), undo, resign))];
}
