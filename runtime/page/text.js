// Elements and numbers. Names from a model only ever become text nodes and attribute values.

const find = (selector) => document.querySelector(selector);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child) element.append(child);
  }
  return element;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function meter(share) {
  return html("span", { class: "meter" }, html("i", { style: `width:${100 * share || 0}%` }));
}

const countFormat = new Intl.NumberFormat("en");
const shortFormat = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

function countText(count) {
  return countFormat.format(count);
}

function scaledText(value, base, units) {
  let step = 0;
  while (value >= base ** (step + 1) && step < units.length - 1) step++;
  const scaled = value / base ** step;
  return `${scaled < 100 ? shortFormat.format(scaled) : Math.round(scaled)} ${units[step]}`.trim();
}

const shortText = (count) => scaledText(count, 1000, ["", "k", "M", "G", "T"]);
const bytesText = (bytes) => scaledText(bytes, 1024, ["B", "KiB", "MiB", "GiB"]);
const timeText = (microseconds) => scaledText(microseconds, 1000, ["µs", "ms", "s"]);
const percentText = (share) => `${(100 * share).toFixed(1)}%`;
// Sizes that vary are shown as the measured run had them, or else by name.
const sizesOf = ({ shape, axes, actual_shape: actual }) =>
  actual ?? shape.map((size, axis) => head(axes?.[axis] ?? `${size}`, 24));
const typeText = (tensor) => `${tensor.dtype}[${sizesOf(tensor)}]`;
const plural = (count, noun) => `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;

// Lines may break after a comma that ends a size, and so never need to inside a number.
const breakable = (text) => text.split(/(?<=[,[])/).map((part) => [part, html("wbr")]);

// Isolated, so that a name in a right-to-left script leaves the words around it in their order.
const nameText = (name, length = Infinity) =>
  html("bdi", { class: "name", title: name }, tail(name, length));

// Exporters' names are paths, and their ends tell them apart.
function tail(text, length) {
  const characters = [...text];
  return characters.length > length ? `…${characters.slice(1 - length).join("")}` : text;
}

function head(text, length) {
  const characters = [...text];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : text;
}

// SVG neither wraps nor clips text. `cut` is `head` or `tail`.
const ruler = document.createElement("canvas").getContext("2d");
const fontFamily = getComputedStyle(document.body).fontFamily;

const fitted = new Map();

function fit(text, width, cut, font = "11px") {
  const key = [text, Math.round(width), cut.name, font].join("\n");
  if (fitted.has(key)) return fitted.get(key);
  ruler.font = `${font} ${fontFamily}`;
  let length = Math.min(text.length, 60);
  while (length > 2 && ruler.measureText(cut(text, length)).width > width) length--;
  return fitted.set(key, cut(text, length)).get(key);
}
