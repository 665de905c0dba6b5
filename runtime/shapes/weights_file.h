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

/* A register of lanes, and how many of those are summed at once. Neither changes the result. */
#if defined(__GNUC__) && defined(__AVX2__)
typedef uint32_t WeightsLanes __attribute__((vector_size(32), aligned(4)));
enum { WEIGHTS_ABREAST = 2 };
#elif defined(__GNUC__) && (defined(__SSE2__) || defined(__ARM_NEON) || defined(__wasm_simd128__))
typedef uint32_t WeightsLanes __attribute__((vector_size(16), aligned(4)));
enum { WEIGHTS_ABREAST = 4 };
#elif defined(__ARM_ARCH_6M__)
typedef uint32_t WeightsLanes;
enum { WEIGHTS_ABREAST = 2 };
#else
typedef uint32_t WeightsLanes;
enum { WEIGHTS_ABREAST = 4 };
#endif

#if defined(__GNUC__) && __GNUC__ >= 9 && !defined(__clang__)
#define WEIGHTS_UNROLL _Pragma("GCC unroll 4")
#else
#define WEIGHTS_UNROLL
#endif

/* Each word goes in one to one, and in another way for each lane. */
static inline uint32_t weights_folded(const uint32_t *lanes)
{
    uint32_t folded = 0;
    for (uint32_t lane = 0; lane < WEIGHTS_LANES; lane++) {
        uint32_t word = (lanes[lane] ^ lanes[lane] >> 16) * 0x9e3779b1U;
        folded += (word ^ word >> 15) * (2 * lane + 1);
    }
    return folded;
}

/* Fletcher's two sums in each lane, of which the second also rotates so that high bits count.
 * There is at least one row. */
static inline uint64_t weights_checksum(const uint32_t *words, const uint32_t *end)
{
    enum { REGISTERS = WEIGHTS_ROW_BYTES / sizeof(WeightsLanes) };
    union {
        WeightsLanes registers[REGISTERS];
        uint32_t lanes[WEIGHTS_LANES];
    } low, high;
    for (int first = 0; first < REGISTERS; first += WEIGHTS_ABREAST) {
        WeightsLanes none = {0}, sums[WEIGHTS_ABREAST], totals[WEIGHTS_ABREAST];
        WEIGHTS_UNROLL
        for (int i = 0; i < WEIGHTS_ABREAST; i++)
            sums[i] = totals[i] = none + 0x85ebca6bU;
        const WeightsLanes *last = (const WeightsLanes *)end - REGISTERS + first;
        for (const WeightsLanes *part = (const WeightsLanes *)words + first;; part += REGISTERS) {
            WEIGHTS_UNROLL
            for (int i = 0; i < WEIGHTS_ABREAST; i++) {
                sums[i] += part[i];
                totals[i] = (totals[i] << 5 | totals[i] >> 27) + sums[i];
            }
            if (part == last)
                break;
        }
        WEIGHTS_UNROLL
        for (int i = 0; i < WEIGHTS_ABREAST; i++) {
            low.registers[first + i] = sums[i];
            high.registers[first + i] = totals[i];
        }
    }
    return (uint64_t)weights_folded(high.lanes) << 32 | weights_folded(low.lanes);
}
