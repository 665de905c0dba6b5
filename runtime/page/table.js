// The table of layers.

const dashOr = (text) => (value) => (value ? text(value) : "–");
const field = (key) => (layer) => layer[key] ?? 0;
const perMac = (key) => (layer) => (layer.macs ? (layer[key] ?? 0) / layer.macs : 0);
const constantBytes = (layer) => layer.weight_bytes + layer.bias_bytes + layer.scale_bytes;

function kernelLabel(name, colour) {
  return html("span", { class: `kernel ${colour}` }, name);
}

function rateColumn({ key }) {
  if (key !== "time_us") return { title: "per MAC", value: perMac(key), text: (n) => n.toFixed(3) };
  const value = (layer) => (layer.time_us ? layer.macs / layer.time_us / 1e3 : 0);
  return { title: "GMAC/s", value, text: (rate) => rate.toFixed(2) };
}

// A column of words has `words`. One of numbers has `text`, and is left out if all of them are 0.
const columns = [
  { title: "#", value: field("index"), words: (layer) => `${layer.index}` },
  { title: "layer", value: field("name"), words: (layer) => tail(layer.name, 22) },
  {
    title: "repeats",
    value: (layer) => (isFolded(layer) ? layer.fold.count : 0),
    text: (count) => `×${countText(count)}`,
  },
  { title: "operators", value: field("title"), words: (layer) => head(layer.title, 22) },
  {
    title: "result",
    value: (layer) => layer.shape.reduce((a, b) => a * b, 1),
    words: (layer) => head(typeText(layer), 36),
  },
  {
    title: "kernel",
    value: field("kernel"),
    words: (layer) => kernelLabel(layer.kernel, layer.colour),
  },
  {
    title: "share",
    value: (layer) => shareOf(foldedCost(layer)),
    text: percentText,
    hasMeter: true,
  },
  ...measures.map(({ key, title, text }) => ({ title, value: field(key), text })),
  ...(cost.key === "macs" ? [] : [rateColumn(cost)]),
  { title: "utilisation", value: field("utilization"), text: percentText },
  { title: "error", value: field("error"), text: (error) => error.toExponential(1) },
  { title: "weights", value: weightForm, text: (form) => form.replace(" in blocks of ", "/") },
  { title: "constants", value: constantBytes, text: bytesText },
  { title: "scratch", value: field("scratch_bytes"), text: bytesText },
  { title: "live RAM", value: field("live_bytes"), text: bytesText, hasMeter: true },
].filter((column) => column.words || layers.some(column.value));

// Only `count` rows around the view are in the document, since thousands are slow to lay out.
const ROWS = { count: 160, height: 25 };
const tableState = { column: columns[0], descending: false, rows: [], first: 0 };

function drawCell(column, layer) {
  const value = column.value(layer);
  if (column.words) {
    return html(
      "td",
      { title: typeof value === "string" ? value : undefined },
      column.words(layer),
    );
  }
  return html(
    "td",
    { class: "number" },
    dashOr(column.text)(value),
    column.hasMeter && meter(value / column.highest),
  );
}

function markSortedColumn() {
  const { column: sorted, descending } = tableState;
  find("thead tr").childNodes.forEach((heading, index) => {
    const order = descending ? "descending" : "ascending";
    heading.setAttribute("aria-sort", columns[index] === sorted ? order : "none");
  });
}

function drawHeading() {
  const heading = (column, index) =>
    html(
      "th",
      { class: column.words ? undefined : "number", scope: "col" },
      html("button", { type: "button", "data-column": index }, column.title),
    );
  find("thead").replaceChildren(html("tr", {}, columns.map(heading)));
}

// Two empty rows take the room of those that are left out, so that the scroll bar stays true.
function drawRows(first, count = ROWS.count) {
  const { rows } = tableState;
  const drawn = rows.slice(first, first + count);
  const gap = (missing) =>
    missing > 0 && html("tr", { class: "gap", style: `height:${missing * ROWS.height}px` });
  const row = (layer) =>
    html(
      "tr",
      { class: layer.colour, style: `height:${ROWS.height}px`, ...linkTo(layer) },
      columns.map((column) => drawCell(column, layer)),
    );
  tableState.first = first;
  find("tbody").replaceWith(
    html("tbody", {}, gap(first), drawn.map(row), gap(rows.length - first - drawn.length)),
  );
}

// The first row to draw, so that the one at `place` is near the middle. It moves in large steps.
function firstRowAround(place) {
  const step = ROWS.count / 4;
  const first = Math.round(place / step) * step - ROWS.count / 2;
  return Math.max(0, Math.min(first, tableState.rows.length - ROWS.count));
}

function placeInView() {
  const { scrollTop, clientHeight } = find("#table .view");
  return (scrollTop + clientHeight / 2) / ROWS.height;
}

// Around a layer's row, or else around the view. Returns whether it drew any.
function drawNearRows(layer) {
  const place = tableState.rows.indexOf(layer);
  if (place >= tableState.first && place < tableState.first + ROWS.count) return false;
  const first = firstRowAround(place < 0 ? placeInView() : place);
  if (first === tableState.first) return false;
  drawRows(first);
  return true;
}

// A folded row shows the current repeat's layer, or else the first of its twins that is found.
function drawTable() {
  const { column, descending } = tableState;
  const shown = shownLayers();
  const found = (layer) => (layer.isFound ? layer : twinsOf(layer).find((twin) => twin.isFound));
  const compare = (a, b) => (a.localeCompare ? a.localeCompare(b, "en", { numeric: true }) : a - b);
  const order = (a, b) =>
    compare(column.value(a), column.value(b)) * (descending ? -1 : 1) || a.index - b.index;
  for (const each of columns) if (each.hasMeter) each.highest = largest(shown, each.value);
  tableState.rows = shown.map(found).filter(Boolean).sort(order);
  markSortedColumn();
  drawRows(firstRowAround(placeInView()));
}

// Numbers start with the largest.
function sortTable(column) {
  tableState.descending = column === tableState.column ? !tableState.descending : !column.words;
  tableState.column = column;
  find("#table .view").scrollTop = 0;
  drawTable();
}
