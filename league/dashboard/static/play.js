// A game against a checkpoint. The address holds the whole game, and the position on show is always that game's.

const RESIGN = -1;
const SIMULATIONS = [0, 100, 400, 1600];
const LEVELS = 10;
const FEW_ACTIONS = 16; // each of which keeps its own place, so that the buttons do not shift
const WATCH_MS = 400;
const GAME_KEYS = { seed: null, moves: null, member: null, watch: null }; // what a new game forgets

const newGame = (changes = {}, isStep = true) =>
  go({ ...GAME_KEYS, seed: String(Math.floor(Math.random() * 2 ** 31)), ...changes }, isStep);
const setMoves = (actions, changes = {}) => go({ moves: actions.length ? JSON.stringify(actions) : null, ...changes });

function playRequest(run, choices) {
  const {
    opponent = "latest",
    member = opponent,
    seat = 0,
    seed,
    level = LEVELS,
    search = choices.simulations,
    moves,
    hint,
    reveal,
  } = state.address;
  const simulations = choices.why_no_search ? 0 : Number(search);
  return {
    run,
    member,
    seat: Number(seat),
    seed: Number(seed),
    level: Number(level),
    simulations,
    actions: listIn(moves),
    hint: Boolean(hint),
    reveal: Boolean(reveal),
  };
}

// The position is asked for first, so that a person's move shows at once. Then the checkpoint is asked to play on.
function positionOf(request) {
  const game = JSON.stringify([request.run, request.seed, request.seat]);
  const entry = answer("position", "play", { game }, request, (position) => {
    state.scene = { game, scene: position.scene ?? sceneOf(game) };
    render();
  });
  const position = entry.value;
  const then =
    position &&
    !position.is_over &&
    (state.address.watch || state.passing.forMe ? "move" : !position.is_own_turn && "reply");
  if (!then) {
    state.answers.delete("playing on");
    return { ...entry, scene: sceneOf(game) };
  }
  function playOn({ actions, member }) {
    const own = state.answers.get("playing on");
    setTimeout(
      () => state.answers.get("playing on") === own && setMoves(actions, { member }),
      state.address.watch ? WATCH_MS : 0,
    );
  }
  const next = answer("playing on", "play", {}, { ...request, then, hint: false }, playOn);
  return { ...entry, scene: sceneOf(game), error: next.error, isThinking: true };
}

// Where information is hidden there may be nothing to show between a person's turns, and the last scene stays.
const sceneOf = (game) => (state.scene?.game === game ? state.scene.scene : null);

function moveButtons(position, scene, isOn, onMove) {
  const isOnBoard = (move) => move.cells || move.action < scene?.board?.stones.length;
  const listed = position.moves.filter((move) => !isOnBoard(move) || state.passing.offered?.includes(move.action));
  const one = (move) => button(move.name, () => onMove(move.action), isOn);
  if (position.action_count > FEW_ACTIONS || !listed.length || listed.length < position.moves.length)
    return html("div", { class: "controls moves" }, listed.map(one));
  return html(
    "div",
    { class: "moves places" },
    Array.from({ length: position.action_count }, (_, action) => {
      const move = listed.find((each) => each.action === action);
      return move ? one(move) : button("–", () => {}, false);
    }),
  );
}

// For an action made of separate parts: a menu for each choice, and a slider for each continuous value.
function partsForm([options, continuous], isOn, onMove) {
  const typed = state.passing.parts ?? [];
  const values = [
    ...options.map((own, index) => (own.includes(typed[index]) ? typed[index] : own[0])),
    ...Array.from({ length: continuous }, (_, index) => Math.max(-1, Math.min(1, typed[options.length + index] ?? 0))),
  ];
  const set = (index, value) => pass({ parts: values.with(index, Number(value)) });
  return html(
    "div",
    { class: "controls moves" },
    values.map((value, index) =>
      index < options.length
        ? chooser(`Choice ${index + 1}`, options[index], value, (chosen) => set(index, chosen))
        : html(
            "label",
            {},
            `Value ${index - options.length + 1} `,
            html("input", {
              type: "range",
              min: -1,
              max: 1,
              step: 0.05,
              value: String(value),
              oninput: (event) => set(index, event.target.value),
            }),
          ),
    ),
    button("Play", () => onMove(values), isOn),
  );
}

function playOptions(choices, request, hasMoved) {
  const { opponent = "latest", next_seat: nextSeat = request.seat, search = 400 } = state.address;
  const levels = Array.from({ length: LEVELS }, (_, index) => index + 1);
  const searches = SIMULATIONS.map((each) => [each, each ? `${number(each)} simulations` : "none"]);
  const sit = (seat) => (hasMoved ? go({ next_seat: seat }) : newGame({ seat, next_seat: null }, false));
  return [
    controls(
      choices.members.length > 1 &&
        chooser("Opponent", [...new Set([...choices.members, opponent])], opponent, (name) =>
          go({ opponent: name, member: null }),
        ),
      chooser("Level", levels, request.level, (level) => go({ level })),
      !choices.why_no_search &&
        request.level === LEVELS &&
        chooser("Search", searches, search, (chosen) => go({ search: chosen })),
      choices.seats.length > 1 &&
        chooser(
          "You play",
          choices.seats.map((name, seat) => [seat, name]),
          nextSeat,
          sit,
        ),
    ),
    Number(nextSeat) !== request.seat && note(`You play ${choices.seats[nextSeat]} from the next game on.`),
    choices.why_no_search && note(`No search: ${choices.why_no_search}.`),
    controls(
      toggle("Hints", request.hint, (on) => go({ hint: on && "on" })),
      toggle("Watch it play both sides", Boolean(state.address.watch), (on) => go({ watch: on && "on" })),
      choices.has_secrets && toggle("Show hidden information", request.reveal, (on) => go({ reveal: on && "on" })),
    ),
  ];
}

function playView([{ name: run, version }]) {
  const asked = answer(`choices of ${run}`, "choices", { run, version });
  const choices = known(asked);
  if (!choices) return [card("Play", problem(asked.error), !asked.error && note("Loading."))];
  if (!state.address.seed) {
    queueMicrotask(() => state.address.seed || newGame({}, false));
    return [card("Play", note("Loading."))];
  }
  const request = playRequest(run, choices);
  const { value, stale, scene, error, isThinking } = positionOf(request);
  const [position, isOn] = [value ?? (scene && stale), Boolean(value?.is_own_turn && !isThinking)];
  const onMove = (action) => isOn && setMoves([...request.actions, action], { member: value.member });
  const overlays = { ...value?.hint, moves: isOn ? value.moves : [], actionCount: position?.action_count, onMove };
  overlays.ownership = scene?.board?.owners ?? overlays.ownership;
  const waiting =
    request.level < LEVELS && !value
      ? "Thinking. A checkpoint's levels are calibrated when one is first chosen."
      : "Thinking.";
  const caption = value ? [value.caption, state.passing.objection, value.hint?.text] : [error ? "" : waiting];
  const isSecret = choices.has_secrets && !request.reveal && !value?.is_over;
  const isBusy = String(!error && (!value || Boolean(isThinking)));
  const save = () =>
    ask("play", {}, { ...request, then: "record" }).then(downloadFile, (failure) =>
      pass({ objection: failure.message }),
    );
  return [
    html("section", { class: "table", "aria-busy": isBusy }, scene ? drawScene(scene, overlays) : html("div")),
    html(
      "section",
      { class: "table", "aria-busy": isBusy },
      html("p", { class: "caption", role: "status" }, caption.filter(Boolean).join("\n")),
      position?.parts
        ? partsForm(position.parts, isOn, onMove)
        : position
          ? moveButtons(position, scene, isOn, onMove)
          : html("div"),
      html("hr"),
      controls(
        button("New game", () => newGame({ seat: state.address.next_seat ?? request.seat, next_seat: null })),
        button("Undo", () => setMoves(request.actions.slice(0, value.undo_to), { watch: null }), value?.undo_to >= 0),
        button("Move for me", () => pass({ forMe: true }), isOn),
        button("Resign", () => onMove(RESIGN), isOn),
        button("Download", save, Boolean(value) && !isSecret),
      ),
      playOptions(choices, request, request.actions.length > 0 && position?.undo_to !== -1),
      problem(error),
    ),
  ];
}
