import { showBars } from "./bars.js";
import { load } from "./out/minilm/index.js";
import { tokenize } from "./wordpiece.js";

const element = (id) => document.getElementById(id);
const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);

// The direction of the mean of the vectors that the model gives the sentence's tokens.
function embed(model, vocabulary, sentence) {
  const ids = tokenize(vocabulary, sentence, model.inputs.input_ids.shape[1]);
  const { data, shape } = model.run({
    input_ids: BigInt64Array.from(ids, BigInt),
    attention_mask: new BigInt64Array(ids.length).fill(1n),
    token_type_ids: new BigInt64Array(ids.length),
  }).last_hidden_state;
  const sums = new Float32Array(shape[2]);
  for (const [i, value] of data.entries()) sums[i % sums.length] += value;
  const length = Math.hypot(...sums);
  return sums.map((sum) => sum / length);
}

function listen(model, vocabulary) {
  let known = new Map(); // so that a key press costs one run
  function show() {
    const lines = element("sentences")
      .value.split("\n")
      .filter((line) => line.trim());
    const start = performance.now();
    known = new Map(lines.map((line) => [line, known.get(line) ?? embed(model, vocabulary, line)]));
    const time = performance.now() - start;
    const rows = lines.map((line) => [line, dot(known.get(line), known.get(lines[0]))]);
    showBars(element("similarities"), rows.slice(1));
    element("sentence-status").textContent = `Ready. That took ${time.toFixed(0)} ms.`;
  }
  element("sentences").oninput = show;
  show();
}

async function loadVocabulary() {
  const response = await fetch("model/tokenizer.json");
  if (!response.ok) throw new Error("cannot load model/tokenizer.json");
  return new Map(Object.entries((await response.json()).model.vocab));
}

try {
  const onProgress = (loaded, total) => {
    element("download").value = loaded / total;
  };
  listen(...(await Promise.all([load({ onProgress }), loadVocabulary()])));
} catch (error) {
  element("sentence-status").textContent = error.message;
}
element("download").hidden = true;
