// How runs stand, in words, and their settings.

function statusLines(run, isNamed) {
  const counts = `${number(run.step)} steps and ${number(run.moves)} moves in ${number(run.elapsed_s / 60, 1)} minutes`;
  const named = (text) => (isNamed ? `${run.name}: ${text}` : text);
  const isBad = ["killed", "failed"].includes(run.outcome);
  return [
    html(
      "p",
      { class: `summary ${isBad ? "problem" : "note"}` },
      named(`${run.game}, `),
      html("b", {}, run.outcome),
      `: ${counts}, ${number(100 * run.budget_used)}% of its budget.`,
      run.cause && ` Cause: ${run.cause}`,
    ),
    run.symptoms.map((each) => html("p", { class: "symptom" }, named(each))),
    run.share_read < 1 &&
      note(
        named(
          `Its metrics are long, and ${number(100 * run.share_read)}% read. Until then the charts are a sample, which may miss a spike.`,
        ),
      ),
  ];
}

function settingsView(shown) {
  const runs = shown.flatMap(({ overview }) => overview.runs);
  const keys = [...new Set(runs.flatMap((run) => Object.keys(run.settings)))];
  const rows = keys.map((key) => [key, ...runs.map((run) => JSON.stringify(run.settings[key]) ?? "")]);
  const headings = ["Setting", ...runs.map((run) => run.name)];
  const different = rows.filter(([, ...values]) => new Set(values).size > 1);
  const workers = runs.map((run) => [
    note(`${run.name} has been started ${run.starts === 1 ? "once" : `${run.starts} times`}.`),
    run.workers.length > 0 &&
      table(
        ["Worker", "Process", "Restarts"],
        run.workers.map((each) => [each.role, each.pid, each.restarts]),
      ),
  ]);
  return [
    different.length > 0 && card("Settings that differ", table(headings, different)),
    card("Settings", table(headings, rows)),
    card("Workers", workers),
  ];
}
