// Checks the arrays that a program gives, and copies tensors to and from a model's memory. It is
// part of Ingot.

// JavaScript has no arrays of smaller floats and integers, so those are given as their bits.
const ARRAYS = {
  float64: Float64Array,
  float32: Float32Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  int64: BigInt64Array,
  int32: Int32Array,
  int16: Int16Array,
  int8: Int8Array,
  uint64: BigUint64Array,
  uint32: Uint32Array,
  uint16: Uint16Array,
};

const arrayFor = (port) => ARRAYS[port.dtype] ?? Uint8Array;
const product = (sizes) => sizes.reduce((a, b) => a * b, 1);
// Unlike instanceof, this also knows an array from another frame.
const kindOf = (value) => Object.prototype.toString.call(value).slice("[object ".length, -1);

function rangeText(port) {
  const axes = port.shape.map((most, axis) =>
    port.axes?.[axis] ? `${port.min_shape[axis]}..${most}` : most,
  );
  return `[${axes.join(", ")}]`;
}

function fits(port, shape) {
  const least = port.min_shape ?? port.shape;
  const isInRange = (most, axis) =>
    Number.isInteger(shape[axis]) && shape[axis] >= least[axis] && shape[axis] <= most;
  return Array.isArray(shape) && shape.length === least.length && port.shape.every(isInRange);
}

// An array's length gives the size of one axis at most.
function shapeByLength(name, port, length) {
  const open = port.shape.flatMap((_, axis) => (port.axes?.[axis] ? [axis] : []));
  if (open.length > 1)
    throw new TypeError(`input '${name}' is ${rangeText(port)}, so give it as { data, shape }`);
  const rest = product(port.shape.filter((_, axis) => axis !== open[0]));
  const shape = port.shape.map((size, axis) => (axis === open[0] ? length / rest : size));
  if (!fits(port, shape) || product(shape) !== length)
    throw new RangeError(`input '${name}' is ${rangeText(port)}, but has ${length} elements`);
  return shape;
}

function requireType(name, port, data) {
  const wanted = arrayFor(port).name;
  const kind = kindOf(data);
  if (!ArrayBuffer.isView(data) || kind.replace("Clamped", "") !== wanted)
    throw new TypeError(`input '${name}' needs ${wanted}, not ${kind}`);
  if (port.dtype === "bool" && data.some((value) => value > 1))
    throw new RangeError(`input '${name}' is bool, so its elements must be 0 or 1`);
}

// `given` is a typed array, or { data, shape }. Returns the second form, or throws.
export function checkedTensor(name, port, given) {
  const { data, shape } = given?.data ? given : { data: given };
  requireType(name, port, data);
  if (shape === undefined) return { data, shape: shapeByLength(name, port, data.length) };
  if (!fits(port, shape))
    throw new RangeError(`input '${name}' is ${rangeText(port)}, not [${shape}]`);
  if (product(shape) !== data.length)
    throw new RangeError(`input '${name}' is given as [${shape}], but has ${data.length} elements`);
  return { data, shape };
}

export function writeTensor(memory, address, port, { data }) {
  new (arrayFor(port))(memory.buffer, address, data.length).set(data);
}

// A copy, which later runs leave alone.
export function readTensor(memory, address, port, shape) {
  return { data: new (arrayFor(port))(memory.buffer, address, product(shape)).slice(), shape };
}
