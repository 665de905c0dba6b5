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

// How far to scroll so that a span lies between two bounds: not at all, or else to the middle.
function distanceInto(start, end, low, high) {
  return start < low || end > high ? (start + end - low - high) / 2 : 0;
}

// Scrolls each view to the selection. The map moves only sideways, to stay on its axis.
function reveal() {
  for (const element of document.querySelectorAll(".selected:is(.node, .column, tr)")) {
    const view = element.closest(".view");
    const [inner, outer] = [element, view].map((box) => box.getBoundingClientRect());
    const top = outer.top + (element.matches("tr") ? find("thead").offsetHeight : 0);
    if (!element.matches(".column"))
      view.scrollTop += distanceInto(inner.top, inner.bottom, top, outer.top + view.clientHeight);
    if (!element.matches("tr"))
      view.scrollLeft += distanceInto(inner.left, inner.right, outer.left, outer.right);
  }
}

// On a small screen the views lie below each other, and the page itself scrolls.
function revealOnPage(selector) {
  const box = find(selector)?.getBoundingClientRect();
  if (box) scrollBy(0, distanceInto(box.top, box.bottom, 0, innerHeight));
}

// For elements that have just been drawn.
function markAll() {
  for (const element of document.querySelectorAll("svg [data-layer][data-layers]")) {
    const isFound = twinsOf(layers[element.dataset.layer]).some((twin) => twin.isFound);
    element.classList.toggle("unfound", !isFound);
  }
  mark("selected", selected);
}

function showSelection() {
  drawNearNodes(selected);
  drawNearRows(selected);
  markAll();
  drawParts(selected);
  reveal();
}

function drawViews() {
  const verb = foldState.isFolded ? "Unfold" : "Fold";
  fill(find("#fold"), { hidden: folds.length ? undefined : "" }, []).textContent =
    `${verb} repeats`;
  drawGraph();
  drawTable();
  drawMap();
}

function select(layer) {
  selected = layer;
  if (turnTo(layer)) drawViews();
  drawPanel(layer);
  showSelection();
}

function switchFolding() {
  foldState.isFolded = !foldState.isFolded;
  turnTo(selected);
  drawViews();
  showSelection();
}

function applySearch() {
  findLayers();
  find("#table .view").scrollTop = 0;
  drawTable();
  markAll();
}

function search(text) {
  find("#search").value = text;
  applySearch();
}

function changeMap(change) {
  change();
  markAll();
  drawParts(selected);
}

// The address then leads to the same layer.
function choose(layer) {
  select(layer);
  history.replaceState(null, "", layer ? `#layer-${layer.index}` : "#");
}

function followAddress() {
  select(layers[location.hash.match(/^#layer-(\d+)$/)?.[1]]);
}

function chooseRow(layer) {
  if (layer) choose(layer);
  revealOnPage("tr.selected");
}

function stepRow(by) {
  const { rows } = tableState;
  const place = rows.indexOf(selected);
  chooseRow(place < 0 ? rows.at(Math.min(by, 0)) : rows[place + by]);
}

function stepLayer(by) {
  const found = layers.filter((layer) => layer.isFound || layer === selected);
  const next = selected ? found[found.indexOf(selected) + by] : found.at(Math.min(by, 0));
  if (next) choose(next);
  revealOnPage("#map");
}

function zoom(factor) {
  changeMap(() => zoomMap(factor));
  reveal();
}

// Paper cannot scroll or unfold, so it gets a row for each layer that is found.
function drawForPrinting() {
  const { isFolded: before } = foldState;
  foldState.isFolded = false;
  drawTable();
  drawRows(0, Infinity);
  foldState.isFolded = before;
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
  showSelection();
}

const keys = {
  ArrowDown: () => stepRow(1),
  ArrowUp: () => stepRow(-1),
  ArrowRight: () => stepLayer(1),
  ArrowLeft: () => stepLayer(-1),
  "+": () => zoom(2),
  "=": () => zoom(2),
  "-": () => zoom(1 / 2),
  f: switchFolding,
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
  if (event.key === "Enter" && event.target.matches("input")) chooseRow(foundAfter(selected));
  const isTyped = event.target.matches("input") && !/^(Escape|ArrowUp|ArrowDown)$/.test(event.key);
  if (!keys[event.key] || isTyped || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  keys[event.key]();
}

function onClick(event) {
  const target = event.target.closest("[data-layer], [data-column], [data-memory], [data-search]");
  const { layer, column, memory, search: words } = target?.dataset ?? {};
  const isAdvice = target?.closest("#next");
  if (layer) choose(layers[layer] === selected && !isAdvice ? undefined : layers[layer]);
  if (layer && isAdvice) revealOnPage("#panel");
  if (column) {
    sortTable(columns[column]);
    markAll();
  }
  if (words) {
    search(find("#search").value === words ? "" : words);
    revealOnPage("#search");
  }
  if (memory) {
    mapState.memory = memories[memory];
    changeMap(drawMap);
  }
}

drawTotals();
drawAdvice();
drawHeading();
findLayers();
turnTo(memories[0].peak);
drawViews();
centreGraph();
followAddress();

addEventListener("keydown", onKey);
addEventListener("click", onClick);
addEventListener("mouseover", ({ target }) => {
  mark("pointed", layers[target.closest("[data-layer]")?.dataset.layer]);
});
addEventListener("hashchange", followAddress);
addEventListener("beforeprint", drawForPrinting);
addEventListener("afterprint", applySearch);
new ResizeObserver(() => mapSize() !== mapState.drawnSize && changeMap(drawMap)).observe(
  find("#map .chart"),
);
find("#graph .view").addEventListener("scroll", () => drawNearNodes() && markAll());
find("#table .view").addEventListener("scroll", () => drawNearRows() && markAll());
find("#fold").addEventListener("click", switchFolding);
find("#search").addEventListener("input", applySearch);
find("#widen").addEventListener("click", widenGraph);
find("#theme").addEventListener("click", switchTheme);
find("#zoom-in").addEventListener("click", keys["+"]);
find("#zoom-out").addEventListener("click", keys["-"]);
