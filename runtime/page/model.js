// The report and the plan, joined into what the views draw. src/driver/report_plan.h has the data.

const { report, plan, budget, source, version } = JSON.parse(find("#data").textContent);

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const largest = (items, value) => items.reduce((most, item) => Math.max(most, value(item)), 0);

const blocks = plan.blocks.map((block, id) => ({ ...block, id, writers: [], readers: [] }));
const withBlock = (access) => ({ ...access, block: blocks[access.block] });
// "com.microsoft." would fill a box of the graph by itself.
const withoutDomain = (operator) => operator.replace(/^(ai|com|org)\..*\./, "");
const layers = report.layers.map((layer, index) => ({
  ...layer,
  index,
  macs: layer.actual_macs ?? layer.macs,
  sweep: plan.calls[index].sweep,
  reads: plan.calls[index].reads.map(withBlock),
  writes: plan.calls[index].writes.map(withBlock),
  title: layer.ops.map(withoutDomain).join(" + ") || "copy",
}));

// Those that the layers have. The first is what "cost" means on this page.
const measures = [
  { key: "cycles", title: "cycles", text: countText, short: shortText },
  { key: "instructions", title: "instructions", text: countText, short: shortText },
  { key: "time_us", title: "time", text: timeText, short: timeText },
  { key: "macs", title: "MACs", text: countText, short: shortText },
].filter(({ key }) => key === "macs" || layers.some((layer) => layer[key]));
const cost = measures[0];
const costOf = (layer) => layer[cost.key] ?? 0;
const totalCost = sum(layers, costOf);
const highestCost = largest(layers, costOf) || 1;
const shareOf = (amount) => (totalCost ? amount / totalCost : 0);

// The costliest kernels each have a colour, in every view. The rest share one.
const COLOURS = 8;
const kernels = [...Map.groupBy(layers, (layer) => layer.kernel)]
  .map(([name, users]) => ({ name, users, cost: sum(users, costOf) }))
  .sort((a, b) => b.cost - a.cost || b.users.length - a.users.length);
kernels.forEach((kernel, rank) => {
  kernel.colour = `colour-${Math.min(rank, COLOURS)}`;
  for (const layer of kernel.users) layer.colour = kernel.colour;
});

const memories = [
  { key: "accelerator", title: "Accelerator", bytes: report.accelerator?.arena_bytes },
  {
    key: "arena",
    title: blocks.some((block) => block.cell) ? "Memories, end to end" : "Arena",
    bytes: report.arena_bytes,
  },
  { key: "state", title: "State", bytes: report.state_bytes },
].filter(({ key, bytes }) => bytes || key === "arena");
// --ram limits the accelerator's memory where there is one, and else the arena and state together.
if (budget.ram >= 0) {
  memories[0].limit = budget.ram - (memories[0].key === "arena" ? report.state_bytes : 0);
}

const memoryOf = (layer) =>
  memories[0].key === "accelerator" && "region" in layer ? "accelerator" : "arena";
for (const memory of memories) {
  const users = layers.filter((layer) => layer.live_bytes && memoryOf(layer) === memory.key);
  const most = largest(users, (layer) => layer.live_bytes);
  memory.peak = users.find((layer) => layer.live_bytes === most);
}

// All that takes room while a layer runs, whether or not it uses that. The largest comes first.
function aliveAt(layer) {
  const isAlive = ({ memory, bytes, first, last }) =>
    memory === memoryOf(layer) && bytes && first <= layer.index && layer.index <= last;
  return blocks.filter(isAlive).sort((a, b) => b.bytes - a.bytes);
}

function weightForm({ weight_dtype: dtype = "", weight_block: block }) {
  return block ? `${dtype} in blocks of ${block}` : dtype;
}

// A layer's sources wrote what it reads. A write that has been read is hidden by one that covers it.
function findSources() {
  const visible = blocks.map(() => []);
  for (const layer of layers) {
    layer.sources = new Set();
    for (const { block, from, to } of layer.reads) {
      const writes = visible[block.id].filter((write) => write.from < to && from < write.to);
      for (const write of writes) write.isRead = true;
      for (const write of writes) layer.sources.add(write.layer);
      if (!writes.length && (block.role === "input" || block.memory === "state")) {
        layer.sources.add(block);
      }
      if (block.readers.at(-1) !== layer) block.readers.push(layer);
    }
    for (const { block, from, to } of layer.writes) {
      const isHidden = (write) => write.isRead && from <= write.from && write.to <= to;
      visible[block.id] = [...visible[block.id].filter((w) => !isHidden(w)), { layer, from, to }];
      if (block.writers.at(-1) !== layer) block.writers.push(layer);
    }
  }
}

// Two blocks share an address at one time only while a result replaces an operand: in one layer, or
// row by row in a chain.
function findHandovers() {
  for (const layer of layers) {
    const first = layer.chain ?? layer.index;
    const turns = layers.slice(first, first + (layer.sweep?.count ?? 1));
    const operands = turns.flatMap((turn) => turn.reads.map((read) => read.block));
    for (const { block } of layer.writes) {
      const operand = operands.find((other) => other !== block && sharePlace(other, block));
      if (!operand) continue;
      const handover = { first, last: turns.at(-1).index, backward: layer.sweep?.backward };
      block.grows = { ...handover, other: operand };
      operand.shrinks = { ...handover, other: block };
    }
  }
}

function isPart({ from, to }) {
  return from > 0 || to < 1;
}

function sharePlace(a, b) {
  return a.memory === b.memory && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
}

function blockName(block) {
  if (block.role === "scratch") return "scratch";
  return (
    block.name ?? block.writers.at(-1)?.name ?? (block.memory === "state" ? "state" : "counter")
  );
}

// Neighbouring layers that have the same value in a field.
function runsOf(key, describe) {
  const runs = [];
  for (const layer of layers.filter((each) => key in each)) {
    if (layers[layer.index - 1]?.[key] === layer[key]) runs.at(-1).last++;
    else runs.push({ first: layer.index, last: layer.index, text: describe(layer) });
  }
  return runs;
}

findSources();
findHandovers();
// A block that the model has no name for may still be one layer's whole result.
for (const { writes, dtype, shape, axes } of layers) {
  const result = writes.at(-1);
  if (result && !result.block.shape && !isPart(result))
    Object.assign(result.block, { dtype, shape, axes });
}
const spans = [
  ...runsOf("trains", () => "training"),
  ...plan.loops.map((loop) => ({ ...loop, text: `loop of ${plural(loop.trips, "trip")}` })),
  ...runsOf("region", (layer) => `region ${layer.region} on the device`),
  ...runsOf("chain", (layer) => `chain of ${plural(layer.sweep.trips, "turn")}`),
];
