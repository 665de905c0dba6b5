// Each layer's cost, over a map of one memory: time runs to the right, and addresses upwards.

const MAP = {
  costHeight: 52,
  spanHeight: 20,
  peakHeight: 20,
  foot: 22,
  axis: 64,
  widestColumn: 160,
};
const mapState = { memory: memories[0], zoom: 1 };

const bands = () => [foldSpans(), spans].filter((band) => band.length);

// For each layer, and for the end, the columns to its left. A layer that is folded away has none.
function columnsBefore() {
  const before = [0, 1];
  for (const layer of layers) before.push(before.at(-1) + Number(isShown(layer)));
  return [...before, before.at(-1) + 1];
}

// A column for each layer that is shown, one for the start of a run and one for its end.
function mapScale() {
  const view = find("#map .view");
  const { memory, zoom } = mapState;
  const width = Math.floor(view.clientWidth * zoom);
  const before = columnsBefore();
  const column = width / before.at(-1);
  const top = MAP.costHeight + MAP.spanHeight * bands().length + MAP.peakHeight;
  const bottom = view.clientHeight - MAP.foot;
  // A generous budget would flatten the map.
  const limit = memory.limit <= 2 * memory.bytes ? memory.limit : undefined;
  const bytes = Math.max(memory.bytes, limit ?? 1);
  const x = (index) => before[index + 1] * column;
  const y = (address) => bottom - ((bottom - top) * address) / bytes;
  return { width, height: view.clientHeight, column, top, bottom, limit, bytes, x, y };
}

// The least of 1, 2, 4, ... that is at least `least`.
const binaryStep = (least) => 2 ** Math.max(0, Math.ceil(Math.log2(least)));
const multiples = (step, end) => Array.from({ length: Math.ceil(end / step) }, (_, i) => i * step);

function addressTicks({ bytes, top, bottom }) {
  const step = binaryStep((bytes * 30) / Math.max(bottom - top, 30));
  return multiples(step, bytes + 1);
}

// The axis and the map each stretch to fill their box, so that they agree on paper too.
function stretched(width, height) {
  return { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" };
}

function drawAxis(scale) {
  const label = (y, text) => svg("text", { x: MAP.axis - 6, y: y + 4, "text-anchor": "end" }, text);
  return svg(
    "svg",
    { ...stretched(MAP.axis, scale.height), height: scale.height },
    totalCost && label(10, cost.short(highestCost)),
    label(MAP.costHeight - 8, cost.title.replace("instructions", "instr.")),
    addressTicks(scale).map((address) => label(scale.y(address), bytesText(address))),
    label(scale.bottom + 11, "layer"),
  );
}

function drawGrid(scale) {
  const { x, y, column, bottom, width } = scale;
  const middle = (layer) => x(layer.index) + column / 2;
  const label = (layer) =>
    svg("text", { x: middle(layer), y: bottom + 15, "text-anchor": "middle" }, `${layer.index}`);
  const step = Math.ceil(34 / column);
  return [
    addressTicks(scale).map((at) => svg("path", { class: "grid", d: `M0,${y(at)}H${width}` })),
    shownLayers()
      .filter(
        (layer, place) => place % step === 0 && middle(layer) > 3 && middle(layer) < width - 14,
      )
      .map(label),
  ];
}

function drawColumn(layer, { x, column, bottom }) {
  const height = ((MAP.costHeight - 6) * costOf(layer)) / highestCost;
  const gap = column > 4 ? Math.max(0.5, column / 8) : 0;
  return svg(
    "g",
    { class: `column ${layer.colour}`, ...linkTo(layer) },
    svg("title", {}, `${layer.index}: ${layer.title}\n${cost.title}: ${cost.text(costOf(layer))}`),
    svg("rect", { class: "slot", x: x(layer.index), width: column, height: bottom }),
    svg("rect", {
      x: x(layer.index) + gap,
      y: MAP.costHeight - height,
      width: column - 2 * gap,
      height,
    }),
  );
}

function drawSpan({ first, last, text }, { x }, row) {
  const width = x(last + 1) - x(first);
  const y = MAP.costHeight + 5 + row * MAP.spanHeight;
  return svg(
    "g",
    { class: "span" },
    svg("title", {}, text),
    svg("rect", { x: x(first) + 0.5, y, width: Math.max(width - 1, 1), height: 16, rx: 3 }),
    width > 44 && svg("text", { x: x(first) + 5, y: y + 12 }, fit(text, width - 8, head)),
  );
}

// A block that takes over another's place, or gives up its own, does so row by row: that side slopes.
function blockOutline(block, { x, y }) {
  const low = y(block.offset);
  const high = Math.min(y(block.offset + block.bytes), low - 1.5);
  const side = (handover, upright) => {
    const times = handover ? [handover.first, handover.last + 1] : [upright, upright];
    return (handover?.backward ? times.reverse() : times).map(x);
  };
  const [startLow, startHigh] = side(block.grows, block.first);
  const [endLow, endHigh] = side(block.shrinks, block.last + 1);
  return {
    points: `${startLow},${low} ${startHigh},${high} ${endHigh},${high} ${endLow},${low}`,
    left: (startLow + startHigh) / 2,
    right: (endLow + endHigh) / 2,
    middle: (low + high) / 2,
    height: low - high,
  };
}

function blockKind(block) {
  return block.role ?? (block.ring ? "ring" : "tensor");
}

function drawBlock(block, scale) {
  const { points, left, right, middle, height } = blockOutline(block, scale);
  const users = [...block.writers, ...block.readers];
  const owner = block.writers.at(-1) ?? block.readers[0];
  const kind = blockKind(block);
  const colour = block.role || !block.writers.length ? "" : owner.colour;
  const size = bytesText(block.bytes);
  const slope = block.grows || block.shrinks ? 30 : 0;
  const room = kind === "scratch" && owner.sweep ? 0 : right - left - 6;
  const label = (text, down) =>
    svg("text", { x: (left + right) / 2, y: middle + down, "text-anchor": "middle" }, text);
  const isNamed = height > 34 && room - slope > 90;
  return svg(
    "g",
    {
      class: `block ${kind} ${colour} ${height < 4 || right - left < 5 ? "thin" : ""}`,
      "data-layer": owner?.index,
      "data-layers": layerList(users),
    },
    svg("title", {}, [blockName(block), ...blockFacts(block)].join("\n")),
    svg("polygon", { points }),
    ["ring", "scratch"].includes(kind) && svg("polygon", { points, style: `fill:url(#${kind})` }),
    isNamed && label(fit(blockName(block), room - slope - 10, tail), -3),
    height > 13 && room > 6.4 * size.length && label(size, isNamed ? 11 : 4),
  );
}

function drawLimit({ limit, y, width }) {
  return svg(
    "g",
    { class: "limit" },
    svg("path", { d: `M0,${y(limit)}H${width}` }),
    svg(
      "text",
      { x: width - 4, y: y(limit) + 13, "text-anchor": "end" },
      `--ram ${bytesText(budget.ram)}`,
    ),
  );
}

function drawPeak(layer, { x, column, top, bottom, width }) {
  const middle = x(layer.index) + column / 2;
  const isLeft = middle < width / 2;
  const place = { x: middle + (isLeft ? 8 : -8), "text-anchor": isLeft ? "start" : "end" };
  return svg(
    "g",
    { class: "peak" },
    svg("rect", { x: x(layer.index), y: top, width: column, height: bottom - top }),
    svg("path", { d: `M${middle},${top - 2}l-5,-8h10z` }),
    svg("text", { ...place, y: top - 3 }, `peak ${bytesText(layer.live_bytes)}`),
  );
}

function hatching(id, path) {
  return svg(
    "pattern",
    { id, width: 5, height: 5, patternUnits: "userSpaceOnUse" },
    svg("path", { d: path }),
  );
}

function drawKey(shown) {
  const kinds = new Set(shown.map(blockKind));
  const entries = [
    ["input", "input, output", kinds.has("input")],
    ["ring", "line buffer", kinds.has("ring")],
    ["scratch", "scratch", kinds.has("scratch")],
    ["handover", "in place", shown.some((block) => block.grows)],
  ];
  find("#key").replaceChildren(
    ...entries
      .filter((entry) => entry[2])
      .map(([kind, text]) => html("span", { class: kind }, text)),
  );
}

function drawMemoryButtons() {
  const button = (memory, index) =>
    html(
      "button",
      { type: "button", "data-memory": index, "aria-pressed": memory === mapState.memory },
      memory.title,
    );
  find("#memories").replaceChildren(...memories.map(button));
}

function drawMap() {
  const view = find("#map .view");
  const { memory, zoom } = mapState;
  const held = blocks.filter((block) => block.memory === memory.key && block.bytes);
  // The bar may wrap and so take room from the map, which is therefore measured after it.
  drawKey(held);
  drawMemoryButtons();
  view.classList.toggle("zoomed", zoom > 1);
  const scale = mapScale();
  const isWide = ({ first, last }) => scale.x(first) < scale.x(last + 1);
  // Layers in a chain share their scratch, so the smaller ones lie on top.
  const shown = held.filter(isWide).sort((a, b) => b.bytes - a.bytes);
  mapState.drawnSize = mapSize();
  find("#map .axis").replaceChildren(drawAxis(scale));
  view.replaceChildren(
    svg(
      "svg",
      { ...stretched(scale.width, scale.height), style: `width:${100 * zoom}%` },
      svg("defs", {}, hatching("ring", "M0,2.5h5"), hatching("scratch", "M0,5l5,-5")),
      drawGrid(scale),
      shownLayers().map((layer) => drawColumn(layer, scale)),
      bands().map((band, row) => band.filter(isWide).map((span) => drawSpan(span, scale, row))),
      shown.map((block) => drawBlock(block, scale)),
      memory.peak && isShown(memory.peak) && drawPeak(memory.peak, scale),
      scale.limit !== undefined && drawLimit(scale),
      svg("g", { id: "parts" }),
    ),
  );
}

function mapSize() {
  const { clientWidth, clientHeight } = find("#map .view");
  return `${clientWidth} ${clientHeight}`;
}

// Outlines the bytes that a layer reaches, where those are only part of a block: a slice that is an
// alias, or its share of a concatenation.
function drawParts(layer) {
  const { x, y, column } = mapScale();
  const parts = (layer ? [...layer.reads, ...layer.writes] : []).filter(
    (access) => access.block.memory === mapState.memory.key && isPart(access),
  );
  find("#parts").replaceChildren(
    ...parts.map(({ block, from, to }) => {
      const [low, high] = [from, to].map((share) => y(block.offset + share * block.bytes));
      return svg("rect", { x: x(layer.index), y: high, width: column, height: low - high });
    }),
  );
}

// Keeps the middle of the view where it is.
function zoomMap(factor) {
  const view = find("#map .view");
  const most = Math.max(1, (MAP.widestColumn * columnsBefore().at(-1)) / view.clientWidth);
  const middle = (view.scrollLeft + view.clientWidth / 2) / mapState.zoom;
  mapState.zoom = Math.min(Math.max(mapState.zoom * factor, 1), most);
  drawMap();
  view.scrollLeft = middle * mapState.zoom - view.clientWidth / 2;
}
