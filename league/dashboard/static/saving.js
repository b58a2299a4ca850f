// Downloads: a file from the server, and a chart as a picture or as CSV.

function download(name, content) {
  const href = URL.createObjectURL(content instanceof Blob ? content : new Blob([content]));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const downloadFile = ({ name, base64 }) =>
  download(
    name,
    Uint8Array.from(atob(base64), (each) => each.charCodeAt(0)),
  );
const fileName = (title, suffix) => `${title.toLowerCase().replace(/\W+/g, "-")}.${suffix}`;

// A spreadsheet runs text that begins like a formula, unless an apostrophe comes first.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;
}

const saveCsv = (title, rows) =>
  download(fileName(title, "csv"), rows.map((row) => `${row.map(csvCell).join(",")}\r\n`).join(""));

// `drawing` is an SVG element. The picture also has its title, and a legend of {label, colour, dash}.
async function savePicture(title, drawing, legend = []) {
  const [inner, lineHeight, scale] = [drawing.viewBox.baseVal, 18, 3];
  const [width, height] = [Math.max(inner.width, 480), 30 + inner.height + lineHeight * legend.length];
  Object.entries({ y: 28, width: inner.width, height: inner.height }).forEach((pair) => drawing.setAttribute(...pair));
  const keys = legend.map(({ label, colour, dash }, index) => {
    const y = 36 + inner.height + lineHeight * index;
    return [
      svg("path", { d: `M50 ${y}h26`, stroke: colour, "stroke-width": 2, "stroke-dasharray": dash }),
      svg("text", { x: 82, y: y + 4 }, label),
    ];
  });
  const whole = svg(
    "svg",
    { width, height, "font-family": "sans-serif", "font-size": 12 },
    svg("rect", { width, height, fill: "white" }),
    svg("text", { x: 8, y: 19, "font-weight": "bold", "font-size": 14 }, title),
    drawing,
    keys,
  );
  const image = html("img", {
    src: `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(whole))}`,
  });
  await image.decode();
  const canvas = html("canvas", { width: scale * width, height: scale * height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => download(fileName(title, "png"), blob));
}

// `draw` makes a fresh drawing, and `rows` the table behind it.
const saveButtons = (title, draw, rows, legend) =>
  html(
    "div",
    { class: "saving" },
    button("PNG", () => savePicture(title, draw(), legend)),
    button("CSV", () => saveCsv(title, rows())),
  );
