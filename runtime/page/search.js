// Which layers the words in the search box find.

// Every name that leads to a layer: its own, its fused operators', and its tensors'.
function namesOf(layer) {
  const ports = layer.reads.filter(({ block }) => block.role === "input" || block.carried);
  const tensors = [...ports, ...layer.writes].map(({ block }) => block.name ?? "");
  const names = [layer.name, ...layer.nodes, ...layer.tensors, ...tensors];
  return names.map((name) => name.toLowerCase());
}

const tuningText = (layer) => (layer.tuned ? "tuned" : "generated");

function searchedText(layer) {
  const facts = [
    ...layer.ops,
    layer.title,
    layer.kernel,
    tuningText(layer),
    typeText(layer),
    weightForm(layer),
  ];
  return [...namesOf(layer), ...facts].join(" ").toLowerCase();
}

// `kernel:NAME` asks for exactly that kernel, and `kernel:generated` for all that are not tuned.
function hasWord(layer, word) {
  layer.searched ??= searchedText(layer);
  const kernelNames = [layer.kernel.toLowerCase(), tuningText(layer)];
  return layer.searched.includes(word) || kernelNames.some((name) => word === `kernel:${name}`);
}

const query = () => find("#search").value.trim().toLowerCase();

function findLayers() {
  const words = query().split(/\s+/).filter(Boolean);
  for (const layer of layers) layer.isFound = words.every((word) => hasWord(layer, word));
  const found = layers.filter((layer) => layer.isFound);
  const share = `${percentText(shareOf(sum(found, costOf)))} of the ${cost.title}`;
  find("#found").textContent = words.length ? `${plural(found.length, "layer")}, ${share}` : "";
}

// A layer with exactly that name comes first. After the last comes the first again.
function foundAfter(current) {
  const [text, found] = [query(), layers.filter((layer) => layer.isFound)];
  if (found.includes(current)) return found[(found.indexOf(current) + 1) % found.length];
  return found.find((layer) => namesOf(layer).includes(text)) ?? found[0];
}
