// Runs a WASI program, whose path is the first argument. It sees only the standard streams.
import { readFileSync } from "node:fs";
import { WASI } from "node:wasi";

const args = process.argv.slice(1);
const wasi = new WASI({ version: "preview1", args, returnOnExit: true });
const imports = { wasi_snapshot_preview1: wasi.wasiImport };
const { instance } = await WebAssembly.instantiate(readFileSync(args[0]), imports);
process.exitCode = wasi.start(instance);
