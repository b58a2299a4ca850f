// A run's saved games, move by move.

function gamesView([{ name: run, version }]) {
  const listed = answer(`games of ${run}`, "games", { run, version });
  const games = known(listed);
  if (!games?.length)
    return [
      card("Saved games", problem(listed.error), note(games ? "Evaluation has not saved a game yet." : "Loading.")),
    ];
  const name = state.address.game ?? games[0].name;
  const { value: game, error } = answer("game", "game", { run, name });
  const frames = game?.frames ?? [];
  const at = Math.min(frames.length - 1, Math.max(0, Math.floor(state.address.frame) || 0));
  const frame = frames[at];
  const stepTo = (index) => go({ game: name, frame: Math.min(frames.length - 1, Math.max(0, index)) });
  const isShown = (key) => state.address[key] !== "off";
  const overlays = Object.fromEntries(
    ["policy", "ownership"].map((key) => [key, isShown(key) ? frame?.hint?.[key] : null]),
  );
  function onkeydown(event) {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (by && !event.target.matches("input, select")) stepTo(at + by);
  }
  const slider = html("input", {
    type: "range",
    min: 0,
    max: frames.length - 1,
    value: String(at),
    "aria-label": "Move",
    oninput: (event) => stepTo(+event.target.value),
  });
  const options = games.map((each) => [each.name, each.label]);
  return [
    html(
      "section",
      { onkeydown, tabindex: 0 },
      frame
        ? drawScene(frame, overlays)
        : html("div", {}, note(game ? "This game has no rendering." : error ? "" : "Loading.")),
      html(
        "p",
        { class: "caption", role: "status" },
        [frame?.caption?.trim(), frame?.hint?.text].filter(Boolean).join("\n"),
      ),
      controls(
        button("Back", () => stepTo(at - 1)),
        slider,
        button("Next", () => stepTo(at + 1)),
      ),
    ),
    card(
      "Saved games",
      controls(
        chooser("Game", options, name, (chosen) => go({ game: chosen, frame: 0 })),
        button("Download", () => downloadFile(game.file), Boolean(game)),
      ),
      problem(error),
      html("pre", { class: "note caption" }, game?.heading),
      frame?.board &&
        controls(
          [
            ["policy", "Policy"],
            ["ownership", "Predicted ownership"],
          ].map(([key, label]) => toggle(label, isShown(key), (on) => go({ [key]: on ? null : "off" }))),
        ),
    ),
  ];
}
