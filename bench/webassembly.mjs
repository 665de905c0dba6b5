// The half of webassembly.py that runs in Node or in a browser, in a folder that it has filled.

const ARRAYS = { float32: Float32Array, int64: BigInt64Array };
const LEAST_ROUNDS = 15;

async function startIngot(url, inputs) {
  const { load } = await import("./package/index.js");
  const model = await load({
    wasm: `${url}package/net.wasm`,
    weights: `${url}package/net.weights`,
  });
  const given = Object.fromEntries(inputs.map((input) => [input.name, input]));
  return () => Object.values(model.run(given))[0].data;
}

async function startPeer(url, inputs) {
  const ort = await import(
    globalThis.location ? "./ort/ort.wasm.min.mjs" : "./ort/ort.node.min.mjs"
  );
  ort.env.wasm.numThreads = 1;
  const file = new Uint8Array(await (await fetch(`${url}model.onnx`)).arrayBuffer());
  const session = await ort.InferenceSession.create(file, { logSeverityLevel: 3 });
  const given = Object.fromEntries(
    inputs.map(({ name, dtype, data, shape }) => [name, new ort.Tensor(dtype, data, shape)]),
  );
  return async () => (await session.run(given))[session.outputNames[0]].data;
}

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function readInputs(url) {
  const inputs = await (await fetch(`${url}inputs.json`)).json();
  for (const [i, input] of inputs.entries())
    input.data = new ARRAYS[input.dtype](await (await fetch(`${url}input_${i}`)).arrayBuffer());
  return inputs;
}

// For each engine: the milliseconds to its first result, those of each later run, and its output.
// The engines take turns, so that drift slows both alike.
export async function measure(url, seconds) {
  const inputs = await readInputs(url);
  const engines = [];
  for (const start of [startIngot, startPeer]) {
    const engine = { times: [] };
    engine.first = await timed(async () => {
      engine.run = await start(url, inputs);
      await engine.run();
    });
    engines.push(engine);
  }
  const end = performance.now() + 1000 * seconds;
  while (performance.now() < end || engines[0].times.length < LEAST_ROUNDS)
    for (const engine of engines) engine.times.push(await timed(engine.run));
  const results = [];
  for (const { first, times, run } of engines)
    results.push({ first, times, output: [...(await run())] });
  return results;
}
