/* What all code for AArch64 needs. */
#pragma once

#if !defined(__aarch64__) || !defined(__ARM_NEON)
#error "this code is for AArch64 with NEON: build it with gcc or clang for that processor"
#endif

#include <arm_neon.h>
