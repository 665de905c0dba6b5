// What to look at first: what sets the peak of RAM, and the layers that have no tuned kernel.

const NAMED_AT_MOST = 3;

function layerButton(layer, ...text) {
  return html("button", { type: "button", "data-layer": layer.index }, text);
}

const whole = (text) => html("span", { class: "whole" }, text);
const amount = (bytes) => whole(bytesText(bytes));

function roomText({ bytes, limit }) {
  if (limit !== undefined)
    return [amount(limit - bytes), " of ", whole(`--ram ${bytesText(budget.ram)}`), " is left."];
  return (
    report.sizes?.length > 0 && [
      "RAM is planned for the largest sizes, which ",
      whole("--dim"),
      " sets.",
    ]
  );
}

function aliveText(peak) {
  const alive = aliveAt(peak);
  const named = alive.slice(0, NAMED_AT_MOST);
  return [
    "It holds ",
    named.map((block, place) => [
      place > 0 && ", ",
      nameText(blockName(block), 24),
      [" (", amount(block.bytes), ")"],
    ]),
    alive.length > named.length && ` and ${countText(alive.length - named.length)} more`,
    ". ",
  ];
}

function peakAdvice(memory) {
  const { peak, key, bytes } = memory;
  const state = key === "arena" && report.state_bytes;
  if (!peak) return [html("h2", {}, "No layer needs RAM"), html("p", {}, roomText(memory))];
  const hasGaps = bytesText(bytes) !== bytesText(peak.live_bytes);
  return [
    html(
      "h2",
      {},
      state ? ["The state takes ", amount(state), ". The arena"] : "RAM",
      [" peaks at ", amount(peak.live_bytes), " in "],
      layerButton(peak, `layer ${peak.index}, ${head(peak.title, 22)}`),
    ),
    html(
      "p",
      {},
      aliveText(peak),
      hasGaps && ["With its gaps, the arena takes ", amount(bytes), ". "],
      html("b", {}, roomText(memory)),
    ),
  ];
}

// Without measurements most generated layers cost 0 MACs, and the bytes that they move rank them.
function untunedAdvice() {
  const untuned = layers.filter((layer) => !layer.tuned);
  if (!untuned.length)
    return [html("h2", {}, `Every layer has a tuned kernel (${countText(layers.length)} in all)`)];
  const groups = [...Map.groupBy(untuned, (layer) => layer.twins?.[0] ?? layer).values()];
  const more = (a, b, value) => sum(b, value) - sum(a, value);
  groups.sort((a, b) => more(a, b, costOf) || more(a, b, field("activation_bytes")));
  const share = shareOf(sum(untuned, costOf));
  const link = (twins) => [
    " ",
    layerButton(
      twins[0],
      `layer ${twins[0].index}, ${head(twins[0].title, 22)}`,
      twins.length > 1 && ` ×${countText(twins.length)}`,
    ),
  ];
  return [
    html(
      "h2",
      {},
      html(
        "button",
        { type: "button", "data-search": "kernel:generated" },
        `${countText(untuned.length)} of ${plural(layers.length, "layer")}`,
      ),
      ` ${untuned.length === 1 ? "is" : "are"} not tuned`,
      share && `: ${percentText(share)} of the ${cost.title}`,
    ),
    html(
      "p",
      {},
      cost.key === "macs" && [
        html("code", {}, "ingot profile"),
        " measures these generated loops. ",
      ],
      "Start with",
      groups.slice(0, NAMED_AT_MOST).map(link),
    ),
  ];
}

function drawAdvice() {
  fill(find("#peak"), {}, peakAdvice(memories[0]));
  fill(find("#untuned"), {}, untunedAdvice());
}
