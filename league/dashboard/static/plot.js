// One chart of lines, as SVG. A line has x and value, and perhaps low and high, own and text, with a colour and a dash.

const MARGIN = { left: 52, right: 14, top: 8, bottom: 34 };
const FEW_POINTS = 60;

const plotSize = () => (innerWidth < 600 ? { width: 320, height: 220 } : { width: 540, height: 260 });

function ticks(low, high, count) {
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = power * [1, 2, 5, 10].find((each) => each * power * count >= high - low);
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.min(20, Math.floor(high / step + 1e-9) - first + 1);
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}

function tickLabel(value) {
  const size = Math.abs(value);
  if (size && (size < 1e-3 || size >= 1e12)) return Number(value.toPrecision(3)).toExponential();
  return value.toLocaleString("en", { notation: size >= 1e4 ? "compact" : "standard", maximumSignificantDigits: 4 });
}

function valueRange(lines, [from, to], isShare) {
  if (isShare) return [-0.03, 1.03];
  const shown = lines.flatMap((line) =>
    [line.value, line.low, line.high, line.own].flatMap(
      (values) => values?.filter((_, index) => line.x[index] >= from && line.x[index] <= to) ?? [],
    ),
  );
  if (!shown.length) return [0, 1];
  const [low, high] = [shown.reduce((a, b) => Math.min(a, b)), shown.reduce((a, b) => Math.max(a, b))];
  const room = 0.05 * Math.max(high - low, 1e-6 * Math.abs(high)) || 1;
  return high === low ? [low - (Math.abs(low) || 1) / 2, high + (Math.abs(low) || 1) / 2] : [low - room, high + room];
}

function drawLine(line, toX, toY) {
  const points = (values) => line.x.map((x, index) => `${toX(x).toFixed(1)},${toY(values[index]).toFixed(1)}`);
  const dots = (values, r, opacity) =>
    line.x.map((x, index) => svg("circle", { cx: toX(x), cy: toY(values[index]), r, opacity }));
  const isShort = line.x.length < FEW_POINTS;
  return svg(
    "g",
    { class: "series", "data-name": line.label, fill: line.colour },
    line.low &&
      svg("polygon", {
        class: "band",
        points: [...points(line.high), ...points(line.low).reverse()].join(" "),
        "fill-opacity": 0.13,
        stroke: line.x.length === 1 && line.colour,
        "stroke-width": 6,
        "stroke-opacity": 0.3,
      }),
    svg("polyline", {
      points: points(line.value).join(" "),
      fill: "none",
      stroke: line.colour,
      "stroke-width": 1.8,
      "stroke-dasharray": line.dash,
    }),
    (isShort || line.own) && dots(line.own ?? line.value, isShort ? 2.6 : 1.2, line.own ? 0.6 : 1),
  );
}

// `range` is that of x. It reaches the end of the run, wherever the last point is.
function drawPlot({ title, lines, is_share }, range, axisName) {
  const { width, height } = plotSize();
  const [innerWidth, innerHeight] = [width - MARGIN.left - MARGIN.right, height - MARGIN.top - MARGIN.bottom];
  const [low, high] = valueRange(lines, range, is_share);
  const toX = (x) => ((x - range[0]) / (range[1] - range[0])) * innerWidth;
  const toY = (y) => ((high - y) / (high - low)) * innerHeight;
  const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor, fill: "#56606e" }, text);
  const rule = (d) => svg("path", { d, stroke: "#e4e8ed" });
  return svg(
    "svg",
    { class: "plot", viewBox: `0 0 ${width} ${height}`, "font-size": 11, role: "img", "aria-label": title },
    svg(
      "g",
      { transform: `translate(${MARGIN.left} ${MARGIN.top})` },
      ticks(low, high, 6).map((y) => [
        rule(`M0 ${toY(y)}H${innerWidth}`),
        label(-6, toY(y) + 4, "end", is_share ? `${Math.round(100 * y)}%` : tickLabel(y)),
      ]),
      ticks(...range, width / 80).map((x) => [
        rule(`M${toX(x)} 0V${innerHeight}`),
        label(toX(x), innerHeight + 14, "middle", tickLabel(x)),
      ]),
      label(innerWidth / 2, innerHeight + 30, "middle", axisName),
      svg(
        "svg",
        { x: -4, width: innerWidth + 8, height: innerHeight },
        svg(
          "g",
          { transform: "translate(4 0)" },
          lines.map((line) => drawLine(line, toX, toY)),
        ),
      ),
    ),
  );
}

// Pointing at a chart shows the nearest figures, and dragging over it with a mouse zooms every chart.
function pointablePlot(chart, range, axisName) {
  const { width } = plotSize();
  function xOf(event) {
    const box = event.currentTarget.getBoundingClientRect();
    const share =
      (((event.clientX - box.left) / box.width) * width - MARGIN.left) / (width - MARGIN.left - MARGIN.right);
    return range[0] + Math.min(1, Math.max(0, share)) * (range[1] - range[0]);
  }
  function describe(line, x) {
    const at = line.x.reduce(
      (best, each, index) => (Math.abs(each - x) < Math.abs(line.x[best] - x) ? index : best),
      0,
    );
    const figure = (values) => (chart.is_share ? `${Math.round(100 * values[at])}%` : tickLabel(values[at]));
    const interval = line.low ? ` (${figure(line.low)} to ${figure(line.high)})` : "";
    return `${line.label} at ${tickLabel(line.x[at])}: ${figure(line.value)}${interval}${line.text ? `, ${line.text[at]}` : ""}`;
  }
  function point(event) {
    const reading = event.currentTarget.querySelector(".reading");
    reading.textContent =
      event.type === "pointerleave" ? "" : chart.lines.map((line) => describe(line, xOf(event))).join("\n");
  }
  function zoom(event) {
    const ends = [state.passing.dragFrom ?? NaN, xOf(event)].sort((one, other) => one - other);
    state.passing.dragFrom = null;
    if (ends[1] - ends[0] > (range[1] - range[0]) / 50)
      go({ zoom: JSON.stringify(ends.map((each) => Number(each.toPrecision(5)))) }, true);
  }
  const handlers = {
    onpointerdown: (event) => {
      state.passing.dragFrom = event.pointerType === "mouse" ? xOf(event) : null;
    },
    onpointerup: zoom,
    onpointermove: point,
    onclick: point,
    onpointerleave: point,
  };
  return html(
    "div",
    { class: "chart", ...handlers },
    drawPlot(chart, range, axisName),
    html("div", { class: "reading" }),
  );
}
