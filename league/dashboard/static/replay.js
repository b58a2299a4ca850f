// A run's saved games, move by move.

async function gamesView([run]) {
  const names = await ask("games", { run: run.name });
  if (!names.length) return [card("Saved games", note("Evaluation has not saved a game yet."))];
  const shown = { policy: true, ownership: true };
  const [position, heading, caption] = [html("div"), html("pre", { class: "note caption" }), html("p", { class: "caption" })];
  const slider = html("input", { type: "range", min: 0, "aria-label": "Move", oninput: () => draw() });
  const toggles = html("div", { class: "controls" }, [["policy", "Policy"], ["ownership", "Predicted ownership"]].map(
    ([key, label]) => toggle(label, true, (on) => { shown[key] = on; draw(); })));
  let frames = [];

  function draw() {
    const frame = frames[slider.value];
    toggles.hidden = !frame?.board;
    if (!frame) return position.replaceChildren(note("This game has no rendering."));
    const overlays = Object.fromEntries(Object.keys(shown).map((key) => [key, shown[key] ? frame.hint?.[key] : null]));
    position.replaceChildren(drawPosition(frame, overlays));
    caption.textContent = [frame.caption?.trim(), frame.hint?.text].filter(Boolean).join("\n");
  }

  function step(by) {
    slider.value = Number(slider.value) + by;
    draw();
  }

  async function open(index) {
    const game = await ask("game", { run: run.name, name: names[index] });
    [frames, heading.textContent, slider.max, slider.value] = [game.frames, game.heading, game.frames.length - 1, 0];
    draw();
  }

  document.onkeydown = (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (by && !event.target.matches("input, select")) step(by);
  };
  await open(0).catch(complain);
  const steps = html("div", { class: "controls" }, button("Back", () => step(-1)), slider, button("Next", () => step(1)));
  return [
    html("section", {}, position, steps),
    card("Saved games", html("div", { class: "controls" }, chooser("Game", names, open)), heading, toggles, caption),
  ];
}
