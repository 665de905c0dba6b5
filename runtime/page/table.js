// The table of layers.

const dashOr = (text) => (value) => (value ? text(value) : "–");
const field = (key) => (layer) => layer[key] ?? 0;
const perMac = (key) => (layer) => (layer.macs ? (layer[key] ?? 0) / layer.macs : 0);
const constantBytes = (layer) => layer.weight_bytes + layer.bias_bytes + layer.scale_bytes;
const highestLive = largest(layers, field("live_bytes"));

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
  { title: "operators", value: field("title"), words: (layer) => head(layer.title, 22) },
  { title: "result", value: (layer) => layer.shape.reduce((a, b) => a * b, 1), words: typeText },
  {
    title: "kernel",
    value: field("kernel"),
    words: (layer) => kernelLabel(layer.kernel, layer.colour),
  },
  {
    title: "share",
    value: (layer) => shareOf(costOf(layer)),
    text: percentText,
    full: shareOf(highestCost),
  },
  ...measures.map(({ key, title, text }) => ({ title, value: field(key), text })),
  ...(cost.key === "macs" ? [] : [rateColumn(cost)]),
  { title: "utilisation", value: field("utilization"), text: percentText },
  { title: "error", value: field("error"), text: (error) => error.toExponential(1) },
  { title: "constants", value: constantBytes, text: bytesText },
  { title: "scratch", value: field("scratch_bytes"), text: bytesText },
  { title: "live RAM", value: field("live_bytes"), text: bytesText, full: highestLive },
].filter((column) => column.words || layers.some(column.value));

const tableState = { column: columns[0], descending: false, rows: [] };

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
    column.full && meter(value / column.full),
  );
}

function drawTable() {
  const heading = (column, index) =>
    html(
      "th",
      { class: column.words ? undefined : "number", scope: "col" },
      html("button", { type: "button", "data-column": index }, column.title),
    );
  find("thead").replaceChildren(html("tr", {}, columns.map(heading)));
  tableState.rows = layers.map((layer) => {
    const cells = columns.map((column) => drawCell(column, layer));
    return { layer, element: html("tr", { class: layer.colour, ...linkTo(layer) }, cells) };
  });
  orderRows();
}

function orderRows() {
  const { column, descending, rows } = tableState;
  const compare = (a, b) => (a.localeCompare ? a.localeCompare(b, "en", { numeric: true }) : a - b);
  rows.sort(
    ({ layer: a }, { layer: b }) =>
      compare(column.value(a), column.value(b)) * (descending ? -1 : 1) || a.index - b.index,
  );
  find("tbody").replaceWith(
    html(
      "tbody",
      {},
      rows.map((row) => row.element),
    ),
  );
  find("thead tr").childNodes.forEach((heading, index) => {
    const order = descending ? "descending" : "ascending";
    heading.setAttribute("aria-sort", columns[index] === column ? order : "none");
  });
}

// Numbers start with the largest.
function sortTable(column) {
  tableState.descending = column === tableState.column ? !tableState.descending : !column.words;
  tableState.column = column;
  orderRows();
  find("#table .view").scrollTop = 0;
}
