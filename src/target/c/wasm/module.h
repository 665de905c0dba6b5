/* Builds a model as a WebAssembly module for JavaScript to call. */
#ifndef INGOT_TARGET_C_WASM_MODULE_H
#define INGOT_TARGET_C_WASM_MODULE_H

#include "target/compiled.h"

/* It imports nothing. It exports the functions of NAME.h, its memory, and where its own data ends.
 */
Bytes wasm_build_module(Context *cx, const Compiled *compiled);

#endif
