// Runs a WASI program, whose path is the first argument. It sees only the standard streams.
import { readFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { WASI } from "node:wasi";

// Without its quick first compiler, V8 runs from the start the code that a page settles on.
setFlagsFromString("--no-liftoff");
// Node 20 crashes if it collects garbage during one of WASI's fast calls.
setFlagsFromString("--no-turbo-fast-api-calls");

const args = process.argv.slice(1);
const wasi = new WASI({ version: "preview1", args, returnOnExit: true });
const imports = { wasi_snapshot_preview1: wasi.wasiImport };
const { instance } = await WebAssembly.instantiate(readFileSync(args[0]), imports);
process.exitCode = wasi.start(instance);
