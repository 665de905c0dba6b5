// What joins the views: one selection, one search, the mouse and the keyboard.

let selected;

// A click on an element selects its `data-layer`, and it lights up with any of its `data-layers`.
function layerList(users) {
  return users.map((layer) => layer.index).join(" ");
}

function linkTo(layer) {
  return { "data-layer": layer.index, "data-layers": layer.index };
}

function mark(name, layer) {
  for (const element of document.querySelectorAll(`.${name}`)) element.classList.remove(name);
  for (const element of document.querySelectorAll(`[data-layers~="${layer?.index}"]`)) {
    element.classList.add(name);
  }
}

// Scrolls each view, and never the page, to the selection if that is out of sight.
function reveal() {
  for (const element of document.querySelectorAll(".selected:is(.node, .column, tr)")) {
    const view = element.closest(".view");
    const [inner, outer] = [element, view].map((box) => box.getBoundingClientRect());
    const heading = element.matches("tr") ? inner.height : 0;
    const below = inner.top + inner.height / 2 - (outer.top + outer.height / 2);
    const beside = inner.left + inner.width / 2 - (outer.left + outer.width / 2);
    if (inner.top < outer.top + heading || inner.bottom > outer.bottom) view.scrollTop += below;
    if (!heading && (inner.left < outer.left || inner.right > outer.right))
      view.scrollLeft += beside;
  }
}

function showSelection() {
  mark("selected", selected);
  drawParts(selected);
  reveal();
}

function select(layer) {
  selected = layer;
  drawPanel(layer);
  showSelection();
}

// Every word must occur in the layer. `kernel:NAME` asks for exactly that kernel.
function applySearch() {
  const words = find("#search").value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const layer of layers) {
    const text = `${layer.name} ${layer.title} ${layer.kernel} ${typeText(layer)}`.toLowerCase();
    const isKernel = (word) => word === `kernel:${layer.kernel.toLowerCase()}`;
    layer.isFound = words.every((word) => text.includes(word) || isKernel(word));
  }
  for (const element of document.querySelectorAll("[data-layer][data-layers]")) {
    element.classList.toggle("unfound", !layers[element.dataset.layer].isFound);
  }
  const found = layers.filter((layer) => layer.isFound);
  const share = `${percentText(shareOf(sum(found, costOf)))} of the ${cost.title}`;
  find("#found").textContent = words.length ? `${plural(found.length, "layer")}, ${share}` : "";
}

function search(text) {
  find("#search").value = text;
  applySearch();
}

function changeMap(change) {
  change();
  applySearch();
  showSelection();
}

// The address then leads to the same layer.
function choose(layer) {
  select(layer);
  history.replaceState(null, "", layer ? `#layer-${layer.index}` : "#");
}

function followAddress() {
  select(layers[location.hash.match(/^#layer-(\d+)$/)?.[1]]);
}

function step(order, by) {
  const found = order.filter((layer) => layer.isFound || layer === selected);
  const next = selected ? found[found.indexOf(selected) + by] : found.at(Math.min(by, 0));
  if (next) choose(next);
}

function switchTheme() {
  const { style } = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || preferred) === "dark" ? "light" : "dark";
}

function centreGraph() {
  const view = find("#graph .view");
  view.scrollLeft = (view.scrollWidth - view.clientWidth) / 2;
}

function widenGraph() {
  find("main").classList.toggle("wide-graph");
  centreGraph();
  reveal();
}

const rowOrder = () => tableState.rows.map((row) => row.layer);
const keys = {
  ArrowDown: () => step(rowOrder(), 1),
  ArrowUp: () => step(rowOrder(), -1),
  ArrowRight: () => step(layers, 1),
  ArrowLeft: () => step(layers, -1),
  "+": () => changeMap(() => zoomMap(2)),
  "=": () => keys["+"](),
  "-": () => changeMap(() => zoomMap(1 / 2)),
  "/": () => find("#search").select(),
  g: widenGraph,
  t: switchTheme,
  Escape: () => {
    find("#search").blur();
    search("");
    choose(undefined);
  },
};

function onKey(event) {
  const isTyped = event.target.matches("input") && !/^(Escape|ArrowUp|ArrowDown)$/.test(event.key);
  if (!keys[event.key] || isTyped || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  keys[event.key]();
}

function onClick(event) {
  const target = event.target.closest("[data-layer], [data-column], [data-memory], [data-search]");
  const { layer, column, memory, search: words } = target?.dataset ?? {};
  if (layer) choose(layers[layer] === selected ? undefined : layers[layer]);
  if (column) sortTable(columns[column]);
  if (words) search(find("#search").value === words ? "" : words);
  if (memory) {
    mapState.memory = memories[memory];
    changeMap(drawMap);
  }
}

drawTotals();
drawGraph();
drawTable();
centreGraph();
changeMap(drawMap);
followAddress();

addEventListener("keydown", onKey);
addEventListener("click", onClick);
addEventListener("mouseover", ({ target }) => {
  mark("pointed", layers[target.closest("[data-layer]")?.dataset.layer]);
});
addEventListener("hashchange", followAddress);
addEventListener("resize", () => changeMap(drawMap));
find("#search").addEventListener("input", applySearch);
find("#widen").addEventListener("click", widenGraph);
find("#theme").addEventListener("click", switchTheme);
find("#zoom-in").addEventListener("click", keys["+"]);
find("#zoom-out").addEventListener("click", keys["-"]);
