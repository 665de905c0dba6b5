// Loads a model's WebAssembly and weights, and calls the functions of its C API. It is part of Ingot.
import { Download } from "./download.js";
import { checkedTensor, readTensor, writeTensor } from "./tensors.js";

const PAGE_BYTES = 65536;
const ALIGNMENT = 64;
const HEADER_BYTES = 64; // of the weights
const STATUSES = { 16: "BAD_INDEX", 17: "ASSERTION", 19: "BAD_SHAPE", 20: "STATE_FULL" };

// FNV-1a. An engine refuses most damage to WebAssembly, but would run a changed number.
function checksum(bytes) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < bytes.length; i++) hash = Math.imul(hash ^ bytes[i], 0x01000193);
  return hash >>> 0;
}

// The code has no heap, so all memory after its own data is ours to divide.
class Instance {
  constructor(exports) {
    this.exports = exports;
    this.memory = exports.memory;
    this.end = exports.__heap_base.value;
  }

  // The address of room that lasts until this is called again.
  borrow(bytes) {
    const start = Math.ceil(this.end / ALIGNMENT) * ALIGNMENT;
    const missing = start + bytes - this.memory.buffer.byteLength;
    if (missing > 0) this.memory.grow(Math.ceil(missing / PAGE_BYTES));
    return start;
  }

  keep(bytes) {
    const start = this.borrow(bytes);
    this.end = start + bytes;
    return start;
  }

  bytes(address, count) {
    return new Uint8Array(this.memory.buffer, address, count);
  }

  text(address) {
    const rest = this.bytes(address);
    return new TextDecoder().decode(rest.subarray(0, rest.indexOf(0)));
  }
}

const byName = (ports) => Object.fromEntries(ports.map(({ name, ...port }) => [name, port]));

function checkedInputs(ports, given) {
  const names = ports.map((port) => port.name);
  const listing = names.map((name) => `'${name}'`).join(", ");
  if (typeof given !== "object" || !given || ArrayBuffer.isView(given) || Array.isArray(given))
    throw new TypeError(`run takes an object with the inputs by name: ${listing}`);
  const unknown = Object.keys(given).find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw new TypeError(`there is no input '${unknown}'; the inputs are ${listing}`);
  const missing = names.find((name) => !Object.hasOwn(given, name));
  if (missing !== undefined) throw new TypeError(`input '${missing}' is missing`);
  return ports.map((port) => checkedTensor(port.name, port, given[port.name]));
}

// `blocks` has the addresses of the arena, the weights and any state.
function makeEntry(instance, blocks, { prefix, inputs, outputs, variable_shapes: varies }) {
  const { exports, memory } = instance;
  const slots = (side, ports) =>
    ports.map((_, i) => exports[`${prefix}_${side}_${i}`](blocks.arena));
  const inputSlots = slots("input", inputs);
  const outputSlots = slots("output", outputs);
  const axes = [...inputs, ...outputs].flatMap((port) => port.shape).length;
  const shapes = varies ? instance.keep(axes * Int32Array.BYTES_PER_ELEMENT) : undefined;
  const leading = [blocks.arena, blocks.state, blocks.weights, shapes].filter(Boolean);

  function run(given = {}) {
    const tensors = checkedInputs(inputs, given);
    for (const [i, port] of inputs.entries()) writeTensor(memory, inputSlots[i], port, tensors[i]);
    const sizes = varies && new Int32Array(memory.buffer, shapes, axes);
    const inputSizes = tensors.flatMap((tensor) => tensor.shape);
    if (varies) sizes.set(inputSizes);

    const status = exports[`${prefix}_run`](...leading, ...inputSlots, ...outputSlots);
    if (status) {
      const reason = instance.text(exports[`${prefix}_failure`](blocks.arena));
      throw Object.assign(new Error(reason), { code: STATUSES[status] });
    }

    let axis = inputSizes.length;
    const results = outputs.map((port, i) => {
      const shape = port.shape.map((size) => (varies ? sizes[axis++] : size));
      return [port.name, readTensor(memory, outputSlots[i], port, shape)];
    });
    return Object.fromEntries(results);
  }
  // The weights may be those of another training, with scales of its own.
  const withScales = (side, ports) =>
    ports.map((port, i) => {
      const read = (field) => exports[`${prefix}_${side}_${i}_${field}`]?.(blocks.weights);
      const scale = read("scale");
      return scale ? { ...port, scale, zero_point: read("zero_point") } : port;
    });
  return {
    inputs: byName(withScales("input", inputs)),
    outputs: byName(withScales("output", outputs)),
    run,
  };
}

// A model gets those of the methods for which its code has a function.
function makeStateMethods(instance, { prefix, state_bytes: stateBytes }, state) {
  const names = ["reset", "seed", "state_length", "truncate", "state_save", "state_restore"];
  const [reset, seed, length, truncate, save, restore] = names.map(
    (name) => instance.exports[`${prefix}_${name}`],
  );

  function saveState() {
    if (!save) return instance.bytes(state, stateBytes).slice();
    const room = instance.borrow(save(state, 0));
    return instance.bytes(room, save(state, room)).slice();
  }

  function restoreState(saved) {
    if (!(saved instanceof Uint8Array)) throw new TypeError("a saved state is a Uint8Array");
    const refusal = new RangeError("these bytes are not a state that fits this model");
    if (!restore && saved.length !== stateBytes) throw refusal;
    const room = restore ? instance.borrow(saved.length) : state;
    instance.bytes(room).set(saved);
    if (restore?.(state, room, saved.length)) throw refusal;
  }

  function cutBack(to) {
    if (to !== (to | 0) || truncate(state, to))
      throw new RangeError(`the state is ${length(state)} long, and cannot be cut to ${to}`);
  }

  reset(state);
  return {
    reset: () => reset(state),
    saveState,
    restoreState,
    ...(seed && { seed: (number) => seed(state, BigInt(number)) }),
    ...(length && { stateLength: () => length(state) }),
    ...(truncate && { truncate: cutBack }),
  };
}

async function instantiate(description, download) {
  const bytes = new Uint8Array(description.wasm_bytes);
  await download.into(bytes);
  if (checksum(bytes) !== description.wasm_checksum)
    throw new Error(`${description.prefix}.wasm is damaged, or is from another compilation`);
  return new Instance((await WebAssembly.instantiate(bytes)).instance.exports);
}

// The pieces go straight to where the kernels read them. Returns what a run takes as `weights`.
async function takeWeights(instance, description, download, onProgress) {
  const { prefix, weights_bytes: bytes, header_checksum: own } = description;
  const file = instance.keep(bytes);
  const checked = instance.keep(Uint32Array.BYTES_PER_ELEMENT);
  await download.into(instance.bytes(file, bytes), onProgress);
  if (instance.exports[`${prefix}_check_weights`](file, bytes, checked))
    throw new Error(`${prefix}.weights is damaged, or is for another model`);
  if (own !== undefined && checksum(instance.bytes(file, HEADER_BYTES)) !== own)
    throw new Error(`${prefix}.weights is of another training, which needs --weights runtime`);
  return new Uint32Array(instance.memory.buffer, checked)[0];
}

function makeModel(instance, description, weights) {
  const arena = instance.keep(description.arena_bytes);
  const state = description.state_bytes ? instance.keep(description.state_bytes) : undefined;
  const entryFor = (entry) => makeEntry(instance, { arena, state, weights }, entry);
  const entries = description.entries?.map((entry) => [entry.name, entryFor(entry)]);
  return {
    ...entryFor(description),
    ...(entries && { entries: Object.fromEntries(entries) }),
    ...(state && makeStateMethods(instance, description, state)),
  };
}

export async function loadModel(description, { wasm, weights, signal, onProgress }) {
  const code = new Download(`${description.prefix}.wasm`, wasm, signal);
  const data = new Download(`${description.prefix}.weights`, weights, signal);
  try {
    const instance = await instantiate(description, code);
    const checked = await takeWeights(instance, description, data, onProgress);
    return makeModel(instance, description, checked);
  } finally {
    code.stop();
    data.stop();
  }
}
