/* Cortex-M4, M7 and M33: two 16-bit products in one instruction. These cores can load an unaligned
 * word, but not from Device memory, which external RAM often is. So such data goes byte by byte. */
#pragma once

#include "cortex_m/common.h"

#if !defined(__ARM_FEATURE_DSP) || !defined(__thumb2__) || defined(__ARM_BIG_ENDIAN)
#error "this code needs the DSP instructions: build it with the report's cflags, or use cortex-m0"
#endif

/* (x * multiplier + 2^30) >> 31 */
INLINE int32_t product_high(int32_t x, int32_t multiplier)
{
    return (int32_t)(((int64_t)x * multiplier + (1 << 30)) >> 31);
}

INLINE int is_aligned(const void *address)
{
    return (uintptr_t)address % 4 == 0;
}

INLINE uint32_t load_word(const void *from)
{
    uint32_t word;
    __builtin_memcpy(&word, __builtin_assume_aligned(from, 4), sizeof word);
    return word;
}

INLINE void store_word(void *to, uint32_t word)
{
    __builtin_memcpy(__builtin_assume_aligned(to, 4), &word, sizeof word);
}

INLINE void copy_bytes(int8_t *to, const int8_t *from, int count)
{
    if (((uintptr_t)to | (uintptr_t)from | (uintptr_t)count) % 4 == 0)
        for (int i = count - 4; i >= 0; i -= 4) {
            store_word(to + i, load_word(from + i));
            OPAQUE(i); /* a call to memcpy costs more than these short runs */
        }
    else
        for (int i = count - 1; i >= 0; i--) {
            to[i] = from[i];
            OPAQUE(i);
        }
}

INLINE void fill_bytes(int8_t *to, int value, int count)
{
    for (int i = count - 1; i >= 0; i--) {
        to[i] = (int8_t)value;
        OPAQUE(i);
    }
}

INLINE void raise_bytes(int8_t *to, const int8_t *from, int count)
{
    int in_words = ((uintptr_t)to | (uintptr_t)from) % 4 == 0;
    for (; in_words && count >= 4; count -= 4, to += 4, from += 4) {
        uint32_t larger;
        __asm__("ssub8 %0, %1, %2\n sel %0, %1, %2"
                : "=&r"(larger)
                : "r"(load_word(to)), "r"(load_word(from))
                : "cc");
        store_word(to, larger);
    }
    for (int i = 0; i < count; i++)
        to[i] = (int8_t)most(to[i], from[i]);
}

INLINE void clamp_bytes(int8_t *bytes, int low, int high, int count)
{
    uint32_t lows = (uint8_t)low * 0x1010101U, highs = (uint8_t)high * 0x1010101U;
    int head = least(count, (int)(-(uintptr_t)bytes % 4));
    clamp_one_by_one(bytes, low, high, head);
    bytes += head;
    count -= head;
    for (const int8_t *end = bytes + (count & -8); bytes != end; bytes += 8)
        UNROLLED (half, 2) {
            uint32_t word = load_word(bytes + 4 * half), spare;
            __asm__("ssub8 %1, %0, %2\n sel %0, %0, %2\n ssub8 %1, %0, %3\n sel %0, %3, %0"
                    : "+&r"(word), "=&r"(spare)
                    : "r"(lows), "r"(highs)
                    : "cc");
            store_word(bytes + 4 * half, word);
        }
    clamp_one_by_one(bytes, low, high, count & 7);
}

/* Loads the word at any address. Loops that do this are seldom needed, and are not unrolled. */
/* clang-format off */
#define LOAD_BY_BYTES(word, from, spare)                                                           \
    "ldrb " word ", [" from "]\n"                                                                  \
    "ldrb " spare ", [" from ", #1]\n orr " word ", " word ", " spare ", lsl #8\n"                 \
    "ldrb " spare ", [" from ", #2]\n orr " word ", " word ", " spare ", lsl #16\n"                \
    "ldrb " spare ", [" from ", #3]\n orr " word ", " word ", " spare ", lsl #24\n"

#define SET_UNALIGNED(unaligned)                                                                   \
    ".set .Lunaligned, " #unaligned "\n.set .Lunroll, 8 - 7 * .Lunaligned\n"
/* clang-format on */

/* Rounds the sum in the register `x`, which has been doubled. r4 holds the multiplier, r6 the shift
 * and r5 half a step plus the zero point. TensorFlow Lite's ties go away from zero, which needs the
 * sign, unless a ReLU hides every negative result. */
/* clang-format off */
#define ROUND_SUM(x, spare)                                                                        \
    ".if .Lfloat\n" ROUND_AS_FLOAT(x, spare) ".else\n"                                             \
    ".if .Lsigned\n"                                                                               \
    "add " spare ", r5, " x ", asr #31\n"                                                          \
    "smmlar " x ", " x ", r4, " spare "\n"                                                         \
    ".elseif .Lonce\n"                                                                             \
    "smmla " x ", " x ", r4, r5\n"                                                                 \
    ".else\n"                                                                                      \
    "smmlar " x ", " x ", r4, r5\n"                                                                \
    ".endif\n"                                                                                     \
    "asr " x ", " x ", r6\n"                                                                       \
    ".endif\n"

#define REQUANTIZE(x, spare) ROUND_SUM(x, spare) "ssat " x ", #8, " x "\n"
/* clang-format on */

/* `doubled` is twice the value; `half` is half a step, and may carry a zero point. */
INLINE int32_t rescale_doubled(int32_t doubled, int32_t multiplier, int32_t half, int shift)
{
    __asm__("smmlar %0, %1, %2, %3"
            : "=r"(doubled)
            : "r"(doubled), "r"(multiplier), "r"(half + (doubled >> 31)));
    return doubled >> shift;
}

INLINE int32_t half_step(int zero, int shift)
{
    return (2 * zero + 1) * (1 << (shift - 1));
}

INLINE int8_t saturated_byte(int32_t x)
{
    __asm__("ssat %0, #8, %0" : "+r"(x));
    return (int8_t)x;
}

INLINE void add_up_four(int32_t *sums, const int8_t *from, int step, int count)
{
    enum { MOST_IN_HALVES = 256 };
    if (((uintptr_t)from | (uintptr_t)step) % 4 != 0 || count > MOST_IN_HALVES) {
        add_up_one_by_one(sums, from, step, count);
    } else {
        uint32_t even = 0, odd = 0;
        do {
            __asm__("sxtab16 %0, %0, %2\n sxtab16 %1, %1, %2, ror #8"
                    : "+&r"(even), "+r"(odd)
                    : "r"(load_word(from)));
            from += step;
        } while (--count > 0);
        sums[0] += (int16_t)even;
        sums[1] += (int16_t)odd;
        sums[2] += (int32_t)even >> 16;
        sums[3] += (int32_t)odd >> 16;
    }
}
