// Building the page. Whatever comes from a run goes in as a text node, and never as markup.

const ANSWERS = JSON.parse(document.getElementById("answers").textContent); // null, unless this is a report

function fill(node, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value !== false) node.setAttribute(key, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child !== null && child !== false));
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const note = (text) => html("p", { class: "note" }, text);
const card = (title, ...children) => html("section", {}, html("h2", {}, title), children);
const button = (label, onclick) => html("button", { onclick }, label);
const number = (value, digits = 0) =>
  value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });

// A format for amounts in a game's own units, which shows at least two digits of the largest.
function amountFormat(amounts) {
  const largest = amounts.reduce((most, each) => Math.max(most, Math.abs(each ?? 0)), 0) || 1;
  if (largest < 1e-4 || largest >= 1e9) return (value) => value.toExponential(2);
  return (value) => number(value, Math.max(2, 1 - Math.floor(Math.log10(largest))));
}

function chooser(label, options, onchange, chosen = 0) {
  const select = html("select", { "aria-label": label }, options.map((each) => html("option", {}, each)));
  select.selectedIndex = chosen;
  select.onchange = () => onchange(select.selectedIndex);
  return html("label", {}, `${label} `, select);
}

function toggle(label, checked, onchange) {
  const box = html("input", { type: "checkbox", checked, onchange: () => onchange(box.checked) });
  return html("label", {}, box, ` ${label}`);
}

function complain(error) {
  const problem = document.getElementById("problem");
  problem.hidden = !error;
  problem.textContent = error?.message ?? "";
}

async function ask(route, query = {}, body = undefined) {
  if (ANSWERS) return ANSWERS[route];
  const options = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`api/${route}?${new URLSearchParams(query)}`, options).catch(() => {
    throw new Error("The dashboard does not answer. Is `league dashboard` still running?");
  });
  const isJson = response.headers.get("content-type") === "application/json";
  if (!response.ok) throw new Error(isJson ? (await response.json()).error : await response.text());
  return response.json();
}
