// The model as a whole: the totals at the top, and the panel while no layer is selected.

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

function sizeTotal({ name, min, max, source: from, value }) {
  const range = `${countText(min)} to ${countText(max)}`;
  return value === undefined
    ? total(tail(name, 24), range, `from the ${from}`)
    : total(tail(name, 24), countText(value), `of ${range}`);
}

function drawTotals() {
  const ram = report.arena_bytes + report.state_bytes;
  const deviceRam = report.accelerator?.arena_bytes;
  const { time_us: time, instructions, cycles, patches } = report;
  const macs = report.actual_macs ?? report.macs;
  const isBound = report.sizes && report.actual_macs === undefined;
  const rate = (count) => (macs ? `${(count / macs).toFixed(3)} for each MAC` : countText(count));
  document.title = `${source} for ${report.target}`;
  find("h1").append(source);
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
  ]);
}

function slotEntry(slot) {
  const scale = slot.scale && `scale ${slot.scale.toPrecision(4)}, zero point ${slot.zero_point}`;
  return entry(slot.name, [typeText(slot), scale]);
}

function sizeEntry({ name, min, max, source: from, value, option }) {
  return entry(name, [
    `${countText(min)} to ${countText(max)}, from the ${from}`,
    value !== undefined && `${countText(value)} in the measured run`,
    option && `set by ${option}`,
  ]);
}

// The other views show the layers of NAME_run alone.
function entryEntries() {
  const types = (slots) => slots.map(typeText).join(", ") || "nothing";
  return [
    ...(report.entries ?? []).map((each) =>
      entry(each.name, [
        `${each.function}, ${countText(each.macs)} MACs`,
        `takes ${types(each.inputs)}`,
        `gives ${types(each.outputs)}`,
        `--entry ${each.name} shows its layers`,
      ]),
    ),
    ...(report.entries_left_out ?? []).map(({ name, reason }) =>
      entry(name, [`left out: ${reason}`]),
    ),
  ];
}

// States of one type share an entry, as the caches of a transformer do.
function stateEntries() {
  const states = blocks.filter((block) => block.memory === "state" && block.bytes);
  const kindOf = (block) => {
    if (block.carried === "size") return "a length";
    return block.shape ? typeText(block) : plural(block.bytes, "byte");
  };
  return [...Map.groupBy(states, kindOf)].map(([kind, alike]) =>
    entry(blockName(alike[0]), [
      alike.length > 1 && `and ${countText(alike.length - 1)} more like it`,
      kind,
      `${plural(sum(alike, field("bytes")), "byte")} in all`,
      alike[0].carried === "cache" &&
        report.state_capacity &&
        `a cache of up to ${plural(report.state_capacity, "position")}`,
    ]),
  );
}

function weightEntries() {
  const forms = [...Map.groupBy(layers.filter(weightForm), weightForm)];
  const bytes = (users) => sum(users, field("weight_bytes"));
  const file = report.runtime_weights;
  return [
    ...forms
      .sort((a, b) => bytes(b[1]) - bytes(a[1]))
      .map(([form, users]) =>
        entry(form, [`${bytesText(bytes(users))}, read by ${plural(users.length, "layer")}`]),
      ),
    ...(file
      ? [entry(file.file ?? "weights", [`${bytesText(file.bytes)}, passed at run time`])]
      : []),
  ];
}

function kernelEntry(kernel) {
  const share = shareOf(kernel.cost);
  return html(
    "button",
    { type: "button", class: `share ${kernel.colour}`, "data-search": `kernel:${kernel.name}` },
    kernelLabel(kernel.name, kernel.colour),
    html("small", {}, `×${countText(kernel.users.length)}`),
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
    list("Weights", weightEntries()),
    list("Sizes that vary", (report.sizes ?? []).map(sizeEntry)),
    list("State", stateEntries()),
    list("Entries", entryEntries()),
    list("Inputs", report.inputs.map(slotEntry)),
    list("Outputs", report.outputs.map(slotEntry)),
  ];
}
