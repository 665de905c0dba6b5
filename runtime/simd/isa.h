/* Generated code gets its target's header here. This choice is for editors and linters. */
#pragma once

#if defined(__ARM_FEATURE_MVE)
#include "cortex_m/helium.h"
#elif defined(__thumb2__)
#include "cortex_m/dsp.h"
#elif defined(__thumb__)
#include "portable/core.h"
#elif defined(__riscv_vector)
#include "riscv/vector.h"
#elif defined(__riscv)
#include "riscv/scalar.h"
#elif defined(__ARM_FEATURE_MATMUL_INT8)
#include "simd/neon_i8mm.h"
#elif defined(__ARM_FEATURE_DOTPROD)
#include "simd/neon_dot.h"
#elif defined(__aarch64__)
#include "simd/neon.h"
#elif defined(__wasm__)
#include "simd/wasm.h"
#elif defined(__AVX512VNNI__)
#include "simd/avx512.h"
#elif defined(__AVXVNNI__)
#include "simd/avx2_vnni.h"
#elif defined(__AVX2__)
#include "simd/avx2.h"
#else
#include "simd/sse2.h"
#endif
