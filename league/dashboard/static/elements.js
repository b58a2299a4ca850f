// Building the page. Whatever comes from a run goes in as a text node, and never as markup.

function fill(node, attributes, children) {
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  node.properties = {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on") || key === "value" || key === "checked") node.properties[key] = value;
    else if (value !== false && value !== undefined) node.setAttribute(key, value);
  }
  return Object.assign(node, node.properties);
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Makes `shown` like `wanted`. It keeps the nodes that stay, and with them the focus, scrolling and open menus.
function patch(shown, wanted) {
  if (shown.nodeName !== wanted.nodeName || shown.dataset?.key !== wanted.dataset?.key)
    return shown.replaceWith(wanted);
  if (shown.nodeType === Node.TEXT_NODE) return shown.data === wanted.data || (shown.data = wanted.data);
  for (const { name } of [...shown.attributes]) {
    if (!wanted.hasAttribute(name) && name !== "open") shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes)
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  const [old, fresh] = [[...shown.childNodes], [...wanted.childNodes]];
  fresh.forEach((child, index) => (old[index] ? patch(old[index], child) : shown.append(child)));
  old.slice(fresh.length).forEach((child) => child.remove());
  for (const key of Object.keys(shown.properties ?? {})) if (!(key in wanted.properties)) shown[key] = null;
  for (const [key, value] of Object.entries(wanted.properties)) if (shown[key] !== value) shown[key] = value;
  shown.properties = wanted.properties;
}

const note = (text) => html("p", { class: "note" }, text);
const card = (title, ...children) => html("section", { "data-key": title }, html("h2", {}, title), children);
const controls = (...children) => html("div", { class: "controls" }, children);
const problem = (text) => text && html("p", { class: "problem", role: "alert" }, text);

// A button that is off can still hold the focus.
const button = (label, onclick, isOn = true) =>
  html("button", { type: "button", "aria-disabled": !isOn && "true", onclick: () => isOn && onclick() }, label);

// Each option is a value, or a value and its label.
function chooser(label, options, chosen, onchange) {
  const pairs = options.map((each) => (Array.isArray(each) ? each : [each, each]));
  const attributes = { "aria-label": label, value: String(chosen), onchange: (event) => onchange(event.target.value) };
  return html(
    "label",
    {},
    `${label} `,
    html(
      "select",
      attributes,
      pairs.map(([value, text]) => html("option", { value: String(value) }, String(text))),
    ),
  );
}

const toggle = (label, checked, onchange) =>
  html(
    "label",
    {},
    html("input", { type: "checkbox", checked, onchange: (event) => onchange(event.target.checked) }),
    ` ${label}`,
  );

function table(headings, rows) {
  const row = (tag, cells) =>
    html(
      "tr",
      {},
      cells.map((cell) => html(tag, {}, String(cell))),
    );
  return scrolling(
    html(
      "table",
      {},
      row("th", headings),
      rows.map((each) => row("td", each)),
    ),
  );
}

const scrolling = (content) => html("div", { class: "scrolls", tabindex: 0 }, content);
const number = (value, digits = 0) =>
  value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });

// A format for amounts in a game's own units, which shows at least two digits of the largest.
function amountFormat(amounts) {
  const largest = amounts.reduce((most, each) => Math.max(most, Math.abs(each ?? 0)), 0) || 1;
  if (largest < 1e-4 || largest >= 1e9) return (value) => value.toExponential(2);
  return (value) => number(value, Math.max(2, 1 - Math.floor(Math.log10(largest))));
}
