// The fused graph, from top to bottom. An edge that skips a rank runs in a lane at the side.

const NODE = {
  width: 144,
  height: 38,
  gap: 10,
  pitch: 58,
  lane: 7,
  margin: 12,
  leastScale: 0.7,
  drawnAhead: 6000,
};

// A node stands for a layer, or for the block of an input, output or state.
function graphNodes() {
  const nodes = new Map();
  const nodeOf = (item) => {
    if (!nodes.has(item)) nodes.set(item, { item, parents: [], children: [], rank: 0, x: 0 });
    return nodes.get(item);
  };
  const connect = (item, sources) => {
    const node = nodeOf(item);
    node.parents = [...sources].map(nodeOf);
    for (const parent of node.parents) parent.children.push(node);
    node.rank = largest(node.parents, (parent) => parent.rank + 1);
  };
  const slots = (role) => blocks.filter((block) => block.role === role);
  const hasShown = (users) => !users.length || users.some(isShown);
  for (const block of slots("input")) if (hasShown(block.readers)) nodeOf(block);
  for (const layer of shownLayers()) connect(layer, shownSources(layer));
  for (const block of slots("output")) {
    // Where each repeat has an output, only that of the current one is drawn.
    const isRepeated = (layer) =>
      standIn(layer).writes.some((write) => write.block.role === "output");
    if (hasShown(block.writers) || !block.writers.every(isRepeated))
      connect(block, new Set(block.writers.map(standIn)));
  }
  // A node sinks towards its readers unless that lengthens more edges than it shortens.
  for (const node of [...nodes.values()].sort((a, b) => b.rank - a.rank)) {
    if (node.children.length >= Math.max(node.parents.length, 1)) {
      node.rank = node.children.reduce((least, child) => Math.min(least, child.rank), Infinity) - 1;
    }
  }
  return [...nodes.values()];
}

// Returns how far each rank reaches to the left and to the right.
function placeRanks(nodes) {
  const ranks = Map.groupBy(nodes, (node) => node.rank);
  const pull = (node) => sum(node.parents, (parent) => parent.x) / (node.parents.length || 1);
  return Array.from({ length: largest(nodes, (node) => node.rank + 1) }, (_, rank) => {
    const row = (ranks.get(rank) ?? []).sort((a, b) => pull(a) - pull(b));
    row.forEach((node, place) => {
      node.x = (place - (row.length - 1) / 2) * (NODE.width + NODE.gap);
      node.y = NODE.margin + rank * NODE.pitch;
    });
    const reach = (row.length * (NODE.width + NODE.gap)) / 2;
    return [reach, reach];
  });
}

// Short lanes are laid first, so that nested skips do not cross.
function placeLanes(nodes, reaches) {
  const length = (node) => largest(node.children, (child) => child.rank - node.rank);
  for (const node of nodes.filter((n) => length(n) > 1).sort((a, b) => length(a) - length(b))) {
    const passed = reaches.slice(node.rank + 1, node.rank + length(node));
    const [left, right] = [0, 1].map((side) => largest(passed, (reach) => reach[side]));
    const side = left + node.x < right - node.x ? 0 : 1;
    const distance = (side ? right : left) + NODE.lane;
    for (const reach of passed) reach[side] = distance;
    node.lane = side ? distance : -distance;
  }
}

function drawEdge(parent, child) {
  const drop = NODE.pitch - NODE.height;
  const bend = (from, to, y) => `C${from},${y + drop / 2} ${to},${y + drop / 2} ${to},${y + drop}`;
  const top = parent.y + NODE.height;
  let path = `M${parent.x},${top}${bend(parent.x, child.x, top)}`;
  if (child.rank > parent.rank + 1) {
    const [start, end] = [parent, child].map(({ x }) => x + Math.sign(parent.lane - x) * 40);
    path = `M${start},${top}${bend(start, parent.lane, top)}V${child.y - drop}`;
    path += bend(parent.lane, end, child.y - drop);
  }
  const ends = [parent, child].map(({ item }) => item.index ?? blockName(item));
  return svg("path", {
    class: "edge",
    d: path,
    "data-from": ends[0],
    "data-to": ends[1],
    "data-layers": layerList([parent.item, child.item].filter((item) => item.kernel)),
  });
}

function nodeText(title, cut, item, mark = "") {
  const room = NODE.width - 14;
  return [
    svg("text", { class: "heading", x: 7, y: 15 }, fit(title, room, cut, "600 11px")),
    item.shape &&
      svg("text", { x: 7, y: 29 }, fit(typeText(item), room - 7 * mark.length, head, "10px")),
    svg("text", { x: 7 + room, y: 29, "text-anchor": "end" }, mark),
  ];
}

function drawNode({ item, x, y }) {
  const { width, height } = NODE;
  const transform = `translate(${x - width / 2},${y})`;
  if (!item.kernel) {
    return svg(
      "g",
      { class: "node port", transform },
      svg("title", {}, `${item.role ?? "state"} ${blockName(item)}`),
      svg("rect", { width, height, rx: 10 }),
      nodeText(blockName(item), tail, item),
    );
  }
  // No edge leads upwards: a mark says that the result is for the next trip or the next run.
  const feedsBack = item.writes.some(({ block }) => block.readers[0]?.index <= item.index);
  return svg(
    "g",
    { class: `node ${item.colour}`, transform, ...linkTo(item) },
    svg("title", {}, `${item.name}\n${item.title}\n${item.kernel}`),
    svg("rect", { width, height, rx: 4 }),
    svg("path", { d: `M2,${height - 2.5}h${((width - 4) * costOf(item)) / highestCost}` }),
    nodeText(item.title, head, item, `${feedsBack ? "↺ " : ""}${item.index}`),
    isFolded(item) && svg("text", { class: "repeats", x: width - 4, y: -3 }, repeatsText(item)),
  );
}

const graphState = { nodes: [] };

// The picture's pixels for each unit of its coordinates.
function graphScale() {
  const picture = find("#graph svg");
  return picture.clientWidth / picture.viewBox.baseVal.width;
}

// Text is slow to lay out, so a node is drawn only once it comes near the view, or is the given
// layer's. Returns whether it drew any.
function drawNearNodes(layer) {
  const { scrollTop, clientHeight } = find("#graph .view");
  const scale = graphScale();
  const isNear = (node) =>
    node.item === layer || Math.abs(node.y * scale - scrollTop) < clientHeight + NODE.drawnAhead;
  const near = graphState.nodes.filter((node) => !node.isDrawn && isNear(node));
  for (const node of near) node.isDrawn = true;
  fill(find("#graph svg"), {}, near.map(drawNode));
  return near.length > 0;
}

function drawGraph() {
  const nodes = graphNodes();
  graphState.nodes = nodes;
  const reaches = placeRanks(nodes);
  placeLanes(nodes, reaches);
  const half = largest(reaches, (reach) => Math.max(...reach)) + NODE.margin;
  const height = (reaches.length - 1) * NODE.pitch + NODE.height + 2 * NODE.margin;
  const size = `width:clamp(${2 * half * NODE.leastScale}px,100%,${2 * half}px)`;
  find("#graph .view").replaceChildren(
    svg(
      "svg",
      { viewBox: `${-half} 0 ${2 * half} ${height}`, style: size },
      nodes.map((node) => node.parents.map((parent) => drawEdge(parent, node))),
    ),
  );
  drawNearNodes();
}
