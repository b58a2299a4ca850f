// All that the page knows. Views are functions of this state, and `render` draws them whenever it changes.

const REPORT = JSON.parse(document.getElementById("answers").textContent); // null, unless this is a report

const state = {
  address: readAddress(), // what is shown, as in #health?run=a&by=time. A link or a reload keeps it.
  answers: new Map(), // by slot, the newest question and what has come of it
  passing: {}, // what is not worth a link, such as a piece that is half moved
  tick: 0, // counts the looks at the runs
  listed: null, // the runs, as of the last look that was answered
  scene: null, // the last that there was to show of the game in play
  wantsFocus: false,
};

function readAddress() {
  const [tab, query] = location.hash.slice(1).split("?");
  return { tab, ...Object.fromEntries(new URLSearchParams(query)) };
}

function addressWith(changes) {
  const { tab, ...rest } = { ...state.address, ...changes };
  const query = new URLSearchParams(Object.entries(rest).filter(([, value]) => value || value === 0)).toString();
  return `#${tab}${query && "?"}${query}`;
}

// With `isStep`, the browser's Back button returns to what was shown before.
function go(changes, isStep = false) {
  history[isStep ? "pushState" : "replaceState"](null, "", addressWith(changes));
  followAddress();
}

function followAddress() {
  state.address = readAddress();
  state.passing = { cursor: state.passing.cursor, parts: state.passing.parts };
  render();
}

function pass(changes) {
  Object.assign(state.passing, changes);
  render();
}

// An address may have been typed, so a list in it that cannot be read counts as empty.
function listIn(text) {
  try {
    return [...JSON.parse(text)];
  } catch {
    return [];
  }
}

async function ask(route, query = {}, body = undefined) {
  if (REPORT) return REPORT[route];
  const options = {
    headers: { Prefer: "errors-in-body" },
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  };
  const response = await fetch(`api/${route}?${new URLSearchParams(query)}`, options).catch(() => {
    throw new Error("The dashboard does not answer. Is `league dashboard` still running?");
  });
  const value = response.ok ? await response.json() : { error: await response.text() };
  if (value.error) throw new Error(value.error);
  return value;
}

// Returns {value} or {error}, or while it waits the slot's last value as {stale}. A slot holds only its newest
// question, so an answer to an older one has nowhere to go. A question that failed is asked again at the next tick.
function answer(slot, route, query = {}, body = undefined, onValue = render) {
  const [question, before] = [JSON.stringify([route, query, body]), state.answers.get(slot)];
  if (before?.question === question && !(before.error && before.tick < state.tick)) return before;
  const entry = {
    question,
    tick: state.tick,
    isPending: true,
    isMove: Boolean(body),
    stale: before?.value ?? (before?.error ? null : before?.stale),
  };
  if (before?.question === question) entry.error = before.error;
  state.answers.set(slot, entry);
  const isNewest = () => state.answers.get(slot) === entry;
  ask(route, query, body)
    .then(
      (value) => isNewest() && Object.assign(entry, { value, error: null }) && onValue(value),
      (error) => isNewest() && Object.assign(entry, { error: error.message, stale: null }) && render(),
    )
    .finally(() => {
      entry.isPending = false;
    });
  return entry;
}

// For a slot whose questions are all about one thing, so that the last answer will do until the next comes.
const known = (entry) => entry.value ?? entry.stale;
