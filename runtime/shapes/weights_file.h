/* The file of weights that a program passes to a model:
 *
 *   header | a checksum for each block of the file | constants | the fingerprint again, and a mark
 *
 * A block's checksum lies in an earlier block, or in the header. So a reader that goes from the
 * front stops at the first damaged block, and the first checksum stands for the whole file. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define WEIGHTS_MAGIC "IngotWts"
#define WEIGHTS_MARK "checked"

enum {
    WEIGHTS_FORMAT = 1,
    WEIGHTS_MARK_BYTES = 7,
    WEIGHTS_BLOCK_BYTES = 4096,
    WEIGHTS_LANES = 16,
    WEIGHTS_ROW_BYTES = 4 * WEIGHTS_LANES
};

typedef struct {
    char magic[8];
    uint32_t format, alignment;
    uint64_t bytes;       /* of the file, which is whole rows */
    uint64_t fingerprint; /* of the code that it suits */
    uint64_t zeros[3];
    uint64_t checksum; /* of the rest of the first block; those of the others follow */
} WeightsHeader;

/* How many lanes have their sums in registers at once. It does not change the result. */
#if defined(__SSE2__) || defined(__ARM_NEON) || defined(__wasm_simd128__) || defined(_M_X64)
#define WEIGHTS_ABREAST 16
#elif defined(__ARM_ARCH_6M__)
#define WEIGHTS_ABREAST 2
#else
#define WEIGHTS_ABREAST 4
#endif

#if defined(__GNUC__) && __GNUC__ >= 9 && !defined(__clang__) && WEIGHTS_ABREAST < 16
#define WEIGHTS_UNROLL _Pragma("GCC unroll 4")
#else
#define WEIGHTS_UNROLL
#endif

/* One to one, and different for each lane. */
static inline uint32_t weights_scrambled(uint32_t word, uint32_t lane)
{
    word = (word ^ word >> 16) * 0x9e3779b1U;
    return (word ^ word >> 15) * (2 * lane + 1);
}

/* Fletcher's two sums in each lane, of which the second also rotates so that high bits count. */
static inline uint64_t weights_checksum(const uint32_t *words, const uint32_t *end)
{
    uint32_t low = 0, high = 0;
    for (uint32_t first = 0; first < WEIGHTS_LANES; first += WEIGHTS_ABREAST) {
        uint32_t sums[WEIGHTS_ABREAST], totals[WEIGHTS_ABREAST];
        WEIGHTS_UNROLL
        for (uint32_t i = 0; i < WEIGHTS_ABREAST; i++)
            sums[i] = totals[i] = 0x85ebca6bU;
        for (const uint32_t *row = words; row != end; row += WEIGHTS_LANES) {
            const uint32_t *part = row + first;
            WEIGHTS_UNROLL
            for (uint32_t i = 0; i < WEIGHTS_ABREAST; i++) {
                sums[i] += part[i];
                totals[i] = (totals[i] << 5 | totals[i] >> 27) + sums[i];
            }
        }
        WEIGHTS_UNROLL
        for (uint32_t i = 0; i < WEIGHTS_ABREAST; i++) {
            low += weights_scrambled(sums[i], first + i);
            high += weights_scrambled(totals[i], first + i);
        }
    }
    return (uint64_t)high << 32 | low;
}
