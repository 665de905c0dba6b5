/* The compiler that builds WebAssembly on this machine. */
#ifndef INGOT_TARGET_C_WASM_TOOLCHAIN_H
#define INGOT_TARGET_C_WASM_TOOLCHAIN_H

#include "base/list.h"

/* Its first words: those of WASM_CC, or clang's. */
Strings toolchain_compiler(Context *cx);
/* What every program is built and linked with, and then WASM_CFLAGS. */
Strings toolchain_flags(Context *cx);
/* Which part is missing and how to get it, or NULL. */
const char *toolchain_obstacle(Context *cx);

#endif
