// The panel, which tells of the selected layer. Without one, it has the overview.

function blockFacts(block) {
  const { ring, grows, shrinks } = block;
  const place = block.cell
    ? `in ${block.cell}`
    : `at ${countText(block.offset)} in the ${block.memory}`;
  return [
    block.shape && typeText(block),
    block.carried === "cache" && "a cache, which grows in place",
    `${plural(block.bytes, "byte")} ${place}`,
    ring && `line buffer: holds ${ring.held} of its ${ring.rows} rows`,
    grows && `takes the place of ${tail(blockName(grows.other), 20)}`,
    shrinks && `gives its place to ${tail(blockName(shrinks.other), 20)}`,
  ].filter(Boolean);
}

function entry(name, facts, links = []) {
  const line = (fact) => html("small", {}, /^\w+\[/.test(fact) ? breakable(fact) : fact);
  return html("li", {}, nameText(name, 28), links, facts.filter(Boolean).map(line));
}

function accessEntry(access, others) {
  const { block, from, to } = access;
  const [start, end] = [from, to].map((share) => countText(Math.round(share * block.bytes)));
  const facts = [...blockFacts(block), isPart(access) && `only its bytes ${start} to ${end}`];
  const links = others.map((layer) => layerButton(layer, `#${layer.index}`));
  return entry(blockName(block), facts, links);
}

function list(title, entries) {
  return entries.length ? [html("h3", {}, title), html("ul", {}, entries)] : [];
}

// What --compress did to the layer's weights, or why it left them alone.
function compressionText(layer) {
  const { tensors = [], kept = [] } = report.compression ?? {};
  const weight = [...tensors, ...kept].find(({ name }) => layer.nodes.includes(name));
  if (!weight) return "";
  if (weight.reason) return `no: ${weight.reason}`;
  return `from ${bytesText(weight.bytes_before)}, with an error of ${percentText(weight.error)}`;
}

function repeatFact(layer) {
  const { twins, repeat } = layer;
  const link = (twin, text) => twin && [" ", layerButton(twin, text)];
  return [
    `${countText(repeat + 1)} of ${countText(twins.length)}`,
    link(twins[repeat - 1], "previous"),
    link(twins[repeat + 1], "next"),
  ];
}

function layerFacts(layer) {
  const { sweep } = layer;
  const bytes = (key) => layer[key] && plural(layer[key], "byte");
  return [
    ["operators", layer.title],
    ["kernel", [kernelLabel(layer.kernel, layer.colour), layer.tuned ? "" : ", generated"]],
    ["result", breakable(typeText(layer))],
    ["repeat", layer.twins && repeatFact(layer)],
    [
      "runs on",
      layer.reason ? `the host: ${layer.reason}` : layer.device !== "cpu" && layer.device,
    ],
    ["calls", layer.calls !== 1 && countText(layer.calls)],
    ["chain", sweep && `${plural(sweep.count, "layer")}, ${plural(sweep.trips, "turn")}`],
    ...measures.map(({ key, title, text }) => [title, layer[key] && text(layer[key])]),
    ["share", costOf(layer) && `${percentText(shareOf(costOf(layer)))} of the ${cost.title}`],
    ["weights", bytes("weight_bytes")],
    ["stored as", weightForm(layer)],
    ["compressed", compressionText(layer)],
    ["biases", bytes("bias_bytes")],
    ["scales", bytes("scale_bytes")],
    ["live RAM", bytes("live_bytes")],
  ].filter(([, value]) => value);
}

function layerPanel(layer) {
  const others = (users) => users.filter((user) => user !== layer).slice(0, 12);
  const used = new Set([...layer.reads, ...layer.writes].map(({ block }) => block));
  const waiting = aliveAt(layer).filter((block) => !used.has(block));
  const isPeak = memories.some(({ peak }) => peak === layer);
  const names = (all) => all.map((name) => html("li", {}, nameText(name)));
  return [
    html("h2", {}, `Layer ${layer.index}`),
    html("p", { class: "name" }, layer.name),
    isPeak && html("p", { class: "alarm" }, "RAM peaks here."),
    html(
      "dl",
      {},
      layerFacts(layer).map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]),
    ),
    list(
      "Reads",
      layer.reads.map((read) => accessEntry(read, others(read.block.writers))),
    ),
    list(
      "Writes",
      layer.writes.map((write) => accessEntry(write, others(write.block.readers))),
    ),
    list(
      "Also alive",
      waiting.map((block) => accessEntry({ block, from: 0, to: 1 }, others(block.readers))),
    ),
    list("Fused nodes", layer.nodes.length > 1 ? names(layer.nodes) : []),
    list("Tensors in the model", names(layer.tensors)),
  ];
}

function drawPanel(layer) {
  const view = find("#panel .view");
  view.replaceChildren(html("div", {}, layer ? layerPanel(layer) : modelPanel()));
  view.scrollTop = 0;
}
