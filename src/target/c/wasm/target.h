/* WebAssembly with 128-bit SIMD, for browsers and Node. */
#ifndef INGOT_TARGET_C_WASM_TARGET_H
#define INGOT_TARGET_C_WASM_TARGET_H

#include "target/target.h"

extern const Target target_wasm;

#endif
