// The totals at the top, and the panel that tells of the selected layer or of the whole model.

function total(title, value, note, share) {
  return html(
    "div",
    { class: "total" },
    html("span", {}, title),
    html("b", {}, value),
    html("small", {}, note),
    share !== undefined && meter(share),
  );
}

function budgetTotal(title, bytes, allowed) {
  const exact = plural(bytes, "byte");
  if (allowed < 0) return total(title, bytesText(bytes), exact);
  const share = allowed ? bytes / allowed : 0;
  return total(title, bytesText(bytes), `${percentText(share)} of ${bytesText(allowed)}`, share);
}

const SHOWN_SIZES = 4;

function sizeTotal({ name, min, max, source, value }) {
  const range = `${countText(min)} to ${countText(max)}`;
  return value === undefined
    ? total(tail(name, 24), range, `from the ${source}`)
    : total(tail(name, 24), countText(value), `of ${range}`);
}

function drawTotals() {
  const tuned = layers.filter((layer) => layer.tuned);
  const ram = report.arena_bytes + report.state_bytes;
  const deviceRam = report.accelerator?.arena_bytes;
  const { time_us: time, instructions, cycles, patches } = report;
  const macs = report.actual_macs ?? report.macs;
  const isBound = report.sizes && report.actual_macs === undefined;
  const rate = (count) => (macs ? `${(count / macs).toFixed(3)} for each MAC` : countText(count));
  document.title = `${report.name} for ${report.target}`;
  find("h1").append(report.name);
  find("#title p").append(html("b", {}, report.target), ` · Ingot ${version}`);
  fill(find("#totals"), {}, [
    time && total("Time", timeText(time), `${(macs / time / 1e3).toFixed(2)} GMAC/s`),
    report.busy_share &&
      total("Machine busy", percentText(report.busy_share), "so the times are unreliable"),
    instructions && total("Instructions", shortText(instructions), rate(instructions)),
    cycles && total("Cycles", shortText(cycles), rate(cycles)),
    report.utilization && total("Utilisation", percentText(report.utilization), "of the array"),
    report.samples &&
      total("Accuracy", percentText(report.accuracy), plural(report.samples, "sample")),
    total("MACs", shortText(macs), `${isBound ? "at most " : ""}${countText(macs)}`),
    (report.sizes ?? []).slice(0, SHOWN_SIZES).map(sizeTotal),
    patches && total("Patches", `${patches}`, `${percentText(report.recomputed_share)} recomputed`),
    deviceRam && budgetTotal("Accelerator RAM", deviceRam, budget.ram),
    budgetTotal(deviceRam ? "Host RAM" : "RAM", ram, deviceRam ? -1 : budget.ram),
    budgetTotal("Constants", report.weight_bytes, budget.flash),
    report.flash_bytes &&
      total(
        "Firmware",
        bytesText(report.flash_bytes),
        `and ${bytesText(report.stack_bytes)} of stack`,
      ),
    total("Layers", countText(layers.length), `${countText(tuned.length)} with tuned kernels`),
  ]);
}

function blockFacts(block) {
  const { ring, grows, shrinks } = block;
  const place = block.cell
    ? `in ${block.cell}`
    : `at ${countText(block.offset)} in the ${block.memory}`;
  return [
    block.shape && typeText(block),
    `${plural(block.bytes, "byte")} ${place}`,
    ring && `line buffer: holds ${ring.held} of its ${ring.rows} rows`,
    grows && `takes the place of ${tail(blockName(grows.other), 20)}`,
    shrinks && `gives its place to ${tail(blockName(shrinks.other), 20)}`,
  ].filter(Boolean);
}

function accessEntry(access, others) {
  const { block, from, to } = access;
  const [start, end] = [from, to].map((share) => countText(Math.round(share * block.bytes)));
  const facts = [...blockFacts(block), isPart(access) && `only its bytes ${start} to ${end}`];
  const links = others.map((layer) =>
    html("button", { type: "button", "data-layer": layer.index }, `#${layer.index}`),
  );
  return html(
    "li",
    {},
    html("span", { class: "name", title: blockName(block) }, tail(blockName(block), 28)),
    links,
    facts.map((fact) => fact && html("small", {}, fact)),
  );
}

function list(title, entries) {
  return entries.length ? [html("h3", {}, title), html("ul", {}, entries)] : [];
}

function layerPanel(layer) {
  const { sweep } = layer;
  const bytes = (key) => layer[key] && plural(layer[key], "byte");
  const facts = [
    ["operators", layer.title],
    ["kernel", [kernelLabel(layer.kernel, layer.colour), layer.tuned ? "" : ", generated"]],
    ["result", typeText(layer)],
    [
      "runs on",
      layer.reason ? `the host: ${layer.reason}` : layer.device !== "cpu" && layer.device,
    ],
    ["calls", layer.calls !== 1 && countText(layer.calls)],
    ["chain", sweep && `${plural(sweep.count, "layer")}, ${plural(sweep.trips, "turn")}`],
    ...measures.map(({ key, title, text }) => [title, layer[key] && text(layer[key])]),
    ["share", costOf(layer) && `${percentText(shareOf(costOf(layer)))} of the ${cost.title}`],
    ["weights", bytes("weight_bytes")],
    ["biases", bytes("bias_bytes")],
    ["scales", bytes("scale_bytes")],
    ["live RAM", bytes("live_bytes")],
  ].filter(([, value]) => value);
  const others = (users) => users.filter((user) => user !== layer).slice(0, 12);
  return [
    html("h2", {}, `Layer ${layer.index}`),
    html("p", { class: "name" }, layer.name),
    html(
      "dl",
      {},
      facts.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]),
    ),
    list(
      "Reads",
      layer.reads.map((read) => accessEntry(read, others(read.block.writers))),
    ),
    list(
      "Writes",
      layer.writes.map((write) => accessEntry(write, others(write.block.readers))),
    ),
  ];
}

function slotEntry(slot) {
  const scale = slot.scale && `scale ${slot.scale.toPrecision(4)}, zero point ${slot.zero_point}`;
  return html(
    "li",
    {},
    html("span", { class: "name" }, slot.name),
    [typeText(slot), scale].map((fact) => fact && html("small", {}, fact)),
  );
}

function kernelEntry(kernel) {
  const share = shareOf(kernel.cost);
  return html(
    "button",
    { type: "button", class: `share ${kernel.colour}`, "data-search": `kernel:${kernel.name}` },
    kernelLabel(kernel.name, kernel.colour),
    html("small", {}, `×${kernel.users.length}`),
    share && [html("span", {}, percentText(share)), meter(share)],
  );
}

function modelPanel() {
  return [
    html("h2", {}, `Kernels, by ${cost.title}`),
    kernels.map(kernelEntry),
    list(
      "Warnings",
      (report.warnings ?? []).map((warning) => html("li", {}, warning)),
    ),
    list("Inputs", report.inputs.map(slotEntry)),
    list("Outputs", report.outputs.map(slotEntry)),
  ];
}

function drawPanel(layer) {
  find("#panel .view").replaceChildren(html("div", {}, layer ? layerPanel(layer) : modelPanel()));
}
