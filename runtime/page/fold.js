// Repeated blocks, such as a transformer's. The views draw one repeat of each, and turn to another
// when a layer of that one is selected.

const FOLD = { longestBlock: 512, leastRepeats: 3, leastHidden: 32 };

// Equal numbers for layers that do the same work on tensors of the same sizes.
function layerKinds() {
  const numbers = new Map();
  return layers.map((layer) => {
    const { title, kernel, device, macs, calls, weight_bytes: weights } = layer;
    const kind = [title, kernel, device, macs, calls, weights, typeText(layer)].join("\n");
    if (!numbers.has(kind)) numbers.set(kind, numbers.size);
    return numbers.get(kind);
  });
}

// The repetition from `first` on that covers the most layers, with the shortest block that does.
function longestRepetition(kinds, first) {
  let best = { first, length: 1, count: 1 };
  for (let length = 1; length <= FOLD.longestBlock; length++) {
    let end = first + length;
    while (end < kinds.length && kinds[end] === kinds[end - length]) end++;
    const count = Math.floor((end - first) / length);
    const isWorthIt = count >= FOLD.leastRepeats && (count - 1) * length >= FOLD.leastHidden;
    if (isWorthIt && count * length > best.count * best.length) best = { first, length, count };
  }
  return best;
}

function findFolds() {
  const [kinds, found] = [layerKinds(), []];
  for (let first = 0; first < layers.length; ) {
    const fold = { ...longestRepetition(kinds, first), current: 0 };
    const members = layers.slice(first, first + fold.length * fold.count);
    first += members.length;
    if (fold.count === 1) continue;
    found.push(fold);
    for (const twins of Map.groupBy(members, (_, place) => place % fold.length).values()) {
      for (const [repeat, layer] of twins.entries()) Object.assign(layer, { fold, twins, repeat });
    }
  }
  return found;
}

const folds = findFolds();
const foldState = { isFolded: true };

// A layer's twins have its place in each repeat. The one in the current repeat stands in for them.
const isFolded = (layer) => foldState.isFolded && layer.fold !== undefined;
const twinsOf = (layer) => (isFolded(layer) ? layer.twins : [layer]);
const standIn = (layer) => (isFolded(layer) ? layer.twins[layer.fold.current] : layer);
const isShown = (layer) => standIn(layer) === layer;
const shownLayers = () => layers.filter(isShown);
const foldedCost = (layer) => sum(twinsOf(layer), costOf);
const repeatsText = (layer) => (isFolded(layer) ? `×${countText(layer.fold.count)}` : "");

// Returns whether the views have to be drawn again.
function turnTo(layer) {
  if (!layer || isShown(layer)) return false;
  layer.fold.current = layer.repeat;
  return true;
}

function foldSpans() {
  return (foldState.isFolded ? folds : []).map(({ first, length, count, current }) => ({
    first: first + current * length,
    last: first + (current + 1) * length - 1,
    text: `repeat ${countText(current + 1)} of ${countText(count)}`,
  }));
}

// The graph joins every repeat to its neighbours as the first is joined, but to its own inputs and
// state. An edge from the repeat before would lead upwards.
function shownSources(layer) {
  const [own, first] = [layer, twinsOf(layer)[0]].map((twin) => [...twin.sources]);
  const isLayer = (item) => item.kernel !== undefined;
  const ports = (own.every(isLayer) ? first : own).filter((item) => !isLayer(item));
  return new Set([...first.filter(isLayer).map(standIn), ...ports]);
}
