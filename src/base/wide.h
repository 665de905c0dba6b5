/* Marks a function whose loops are worth building for wider vectors too; the loader picks the
 * version. No sum is reordered or fused, so every version gives the same bits. */
#ifndef INGOT_BASE_WIDE_H
#define INGOT_BASE_WIDE_H

#include <stdint.h>

/* The loader picks before a sanitizer has started, and instrumented code would crash there. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(INGOT_SANITIZE) && \
    !defined(__SANITIZE_THREAD__)
#define WIDE __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDE
#endif

#endif
