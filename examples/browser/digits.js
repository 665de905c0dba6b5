import { showBars } from "./bars.js";
import { load } from "./out/digits/index.js";

// The training images were made like this: a digit that fills the height of 32 x 32 pixels, of which
// each block of 4 x 4 becomes one value.
const [FINE, SIDE, PEN] = [32, 8, 5];
const BLOCK = FINE / SIDE;

const element = (id) => document.getElementById(id);
const pad = element("pad");
let strokes = [];

function draw(canvas, pen, place) {
  const context = canvas.getContext("2d");
  context.clearRect(0, 0, canvas.width, canvas.height);
  Object.assign(context, { lineWidth: pen, lineCap: "round", lineJoin: "round" });
  context.beginPath();
  for (const stroke of strokes) {
    context.moveTo(...place(stroke[0]));
    for (const point of stroke) context.lineTo(...place(point));
  }
  context.stroke();
  return context;
}

function extent(axis) {
  const values = strokes.flat().map((point) => point[axis]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return { middle: (low + high) / 2, size: Math.max(high - low, 1) };
}

// The share of each block that has ink.
function inkedShares() {
  const [across, down] = [extent(0), extent(1)];
  const tall = (FINE - PEN) / down.size;
  const wide = Math.min(tall, (0.7 * FINE - PEN) / across.size);
  const place = ([x, y]) => [
    FINE / 2 + (x - across.middle) * wide,
    FINE / 2 + (y - down.middle) * tall,
  ];
  const { data } = draw(new OffscreenCanvas(FINE, FINE), PEN, place).getImageData(0, 0, FINE, FINE);
  const shares = new Float32Array(SIDE * SIDE);
  for (let y = 0; y < FINE; y++)
    for (let x = 0; x < FINE; x++) {
      const opacity = data[4 * (y * FINE + x) + 3] / 255;
      shares[Math.floor(y / BLOCK) * SIDE + Math.floor(x / BLOCK)] += opacity / BLOCK ** 2;
    }
  return shares;
}

// The model takes and gives int8, and says what real numbers those stand for.
function classify(model, shares) {
  const input = model.inputs.keras_tensor;
  const output = model.outputs.output_0;
  const pixels = Int8Array.from(
    shares,
    (share) => Math.round(share / input.scale) + input.zero_point,
  );
  const scores = model.run({ keras_tensor: pixels }).output_0.data;
  return Array.from(scores, (score) => output.scale * (score - output.zero_point));
}

function show(model) {
  draw(pad, 14, (point) => point);
  const shares = inkedShares();
  const image = new ImageData(SIDE, SIDE);
  for (const [i, share] of shares.entries()) image.data[4 * i + 3] = 255 * share;
  element("seen").getContext("2d").putImageData(image, 0, 0);

  const chances = strokes.length ? classify(model, shares) : Array(10).fill(0);
  element("digit").value = strokes.length ? chances.indexOf(Math.max(...chances)) : "";
  showBars(element("scores"), [...chances.entries()]);
}

function listen(model) {
  const extend = (event) => {
    strokes.at(-1).push([event.offsetX, event.offsetY]);
    show(model);
  };
  pad.onpointerdown = (event) => {
    pad.setPointerCapture(event.pointerId);
    strokes.push([]);
    extend(event);
    pad.onpointermove = extend;
  };
  pad.onpointerup = pad.onpointercancel = () => {
    pad.onpointermove = null;
  };
  element("clear").onclick = () => {
    strokes = [];
    show(model);
  };
  show(model);
}

try {
  listen(await load());
  element("digit-status").textContent = "Ready.";
} catch (error) {
  element("digit-status").textContent = error.message;
}
