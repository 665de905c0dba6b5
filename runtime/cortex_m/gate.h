/* The sigmoid and tanh of an integer LSTM, step for step as in src/op/fixed_gate.c, with DSP
 * instructions or Helium. Inputs are int32, and are saturated to 16 bits. Results are int32 too. */
#pragma once

#include "shapes/cortex_m/gate.h"
#include "simd/isa.h"

/* exp(-2^bit / 4) for each bit of a number of quarters. The last bit is for all above it too. */
static const int16_t gate_decays[] MAYBE_UNUSED = {25520, 19875, 12055, 4435, 600, 11, 0};

#ifdef HELIUM_KERNELS

typedef struct {
    const int32_t *input;
    int32_t *output;
    int count, integer_bits, is_tanh;
    const int16_t *decays;
} GateJob;

/* Eight values at a time: the first four in the lower halves of the words, and the rest in the
 * upper ones. q0: x; q1: the result so far; q3: quarters. */
/* clang-format off */
#define WITH_CONSTANT(operation, to, from, constant)                                               \
    "movw r6, #" #constant "\n" operation " " to ", " from ", r6\n"

#define GATE_EXPONENTIAL                                                                           \
    "vabs.s16 q3, q0\n"                                                                            \
    "vneg.s16 q1, q3\n"                                                                            \
    "vshl.s16 q1, r3\n"                                                                            \
    "vbic.i16 q1, #0xe000\n"                                                                       \
    WITH_CONSTANT("vsub.i16", "q1", "q1", 4096)                                                    \
    "vsub.i16 q3, q3, r8\n"                                                                        \
    "vshl.u16 q3, r7\n"                                                                            \
    "vqrdmulh.s16 q2, q1, q1\n"                                                                    \
    "vqrdmulh.s16 q4, q2, q2\n"                                                                    \
    "vrshr.s16 q4, q4, #2\n"                                                                       \
    "vqrdmulh.s16 q5, q2, q1\n"                                                                    \
    "vadd.i16 q4, q4, q5\n"                                                                        \
    WITH_CONSTANT("vqrdmulh.s16", "q4", "q4", 10923)                                               \
    "vadd.i16 q4, q4, q2\n"                                                                        \
    "vshr.s16 q5, q4, #15\n"                                                                       \
    "vadd.i16 q4, q4, q5\n"                                                                        \
    "vrshr.s16 q4, q4, #1\n"                                                                       \
    "vadd.i16 q1, q1, q4\n"                                                                        \
    WITH_CONSTANT("vqrdmulh.s16", "q1", "q1", 28918)                                               \
    "vqadd.s16 q1, q1, r6\n"                                                                       \
    ".irp bit, 0, 1, 2, 3, 4, 5\n"                                                                 \
    "ldrh r6, [r5, #2 * \\bit]\n"                                                                  \
    "vshl.i16 q2, q3, #15 - \\bit\n"                                                               \
    "vpt.s16 lt, q2, zr\n"                                                                         \
    "vqrdmulht.s16 q1, q1, r6\n"                                                                   \
    ".endr\n"                                                                                      \
    "vshr.u16 q2, q3, #6\n"                                                                        \
    "vpt.i16 ne, q2, zr\n"                                                                         \
    "veort q1, q1, q1\n"

#define GATE_RECIPROCAL                                                                            \
    "vshr.s16 q2, q1, #1\n"                                                                        \
    "vorr.i16 q2, #0x4000\n"                                                                       \
    WITH_CONSTANT("vqrdmulh.s16", "q1", "q2", 65536 - 15420)                                       \
    WITH_CONSTANT("vadd.i16", "q1", "q1", 23130)                                                   \
    "vmov.i16 q3, #0x2000\n"                                                                       \
    ".rept 3\n"                                                                                    \
    "vqrdmulh.s16 q4, q2, q1\n"                                                                    \
    "vsub.i16 q4, q3, q4\n"                                                                        \
    "vqrdmulh.s16 q4, q1, q4\n"                                                                    \
    "vshl.i16 q4, q4, #2\n"                                                                        \
    "vadd.i16 q1, q1, q4\n"                                                                        \
    ".endr\n"

ASSEMBLY(gate_vectors, GateJob,
    "push {" KEPT "}\n"
    "vpush {d8-d11}\n"
    "ldm r0, {r0-r5}\n"
    "sub r7, r3, #13\n"
    "mov r8, #1\n"
    "1: sub r10, r2, #4\n"
    "bic r10, r10, r10, asr #31\n"
    "vctp.32 r2\n vpst\n vldrwt.32 q0, [r0], #16\n"
    "vctp.32 r10\n vpst\n vldrwt.32 q1, [r0], #16\n"
    "vqmovnb.s32 q0, q0\n vqmovnt.s32 q0, q1\n"
    GATE_EXPONENTIAL GATE_RECIPROCAL
    "cbz r4, 2f\n"
    "vsub.i16 q1, q1, q3\n"
    "vqshl.s16 q1, q1, #2\n"
    "vpt.s16 lt, q0, zr\n vnegt.s16 q1, q1\n"
    "vmov.i16 q2, #0\n"
    "b 3f\n"
    "2: vqshl.s16 q1, q1, #1\n"
    "vmvn.i16 q2, #0x8000\n"
    "vpt.s16 lt, q0, zr\n vsubt.i16 q1, q2, q1\n"
    "vmov.i16 q2, #0x4000\n"
    "3: vcmp.i16 eq, q0, zr\n"
    "vpsel q1, q2, q1\n"
    "vmovlb.s16 q0, q1\n"
    "vmovlt.s16 q1, q1\n"
    "vctp.32 r2\n vpst\n vstrwt.32 q0, [r1], #16\n"
    "vctp.32 r10\n vpst\n vstrwt.32 q1, [r1], #16\n"
    "subs r2, #8\n"
    "bgt 1b\n"
    "vpop {d8-d11}\n"
    "pop {" KEPT "}\n")
/* clang-format on */

SHARED void gate_rows(const FixedGateShape *shape, const int32_t *input, const int16_t *table,
                      int32_t *output, int first, int last)
{
    size_t start = (size_t)first * shape->width;
    GateJob job = {input + start,       output + start, (last - first) * shape->width,
                   shape->integer_bits, shape->is_tanh, gate_decays};
    (void)table;
    gate_vectors(&job);
}

#else

/* (a * b + 2^14) >> 15, where `high` is a << 16 and `doubled` is 2 * b. */
INLINE int32_t times_scaled(int32_t high, int32_t doubled)
{
    __asm__("smmulr %0, %1, %2" : "=r"(high) : "r"(high), "r"(doubled));
    return high;
}

INLINE int32_t times_16(int32_t a, int32_t b)
{
    __asm__("smlabb %0, %1, %2, %3" : "=r"(a) : "r"(a), "r"(b), "r"(1 << 14));
    return a >> 15;
}

INLINE int32_t saturated_short(int32_t x)
{
    __asm__("ssat %0, #16, %0" : "+r"(x));
    return x;
}

INLINE int32_t decay_of_fraction(int32_t fraction)
{
    int32_t x = fraction - GATE_QUARTER / 2, square = times_16(x, x);
    int32_t series = ((times_16(square, square) + 2) >> 2) + times_16(square, x);
    series = times_16(series, 10923) + square;
    return saturated_short(times_16(x + ((series + 1 + (series >> 31)) >> 1), 28918) + 28918);
}

/* Twice what src/op/fixed_gate.c calls twice_reciprocal. No step here can saturate. */
INLINE int32_t reciprocal_doubled(int32_t decay)
{
    int32_t divisor = (decay >> 1) * 65536 + (1 << 30);
    int32_t guess = 2 * (23130 + times_scaled(divisor, 2 * -15420));
    UNROLLED (step, 3) {
        int32_t error = times_scaled(divisor, guess);
        __asm__("sub %0, %1, %0, lsl #16" : "+r"(error) : "r"(1 << 29));
        guess += 8 * times_scaled(error, guess);
    }
    return guess;
}

/* As times_16, in one instruction. A factor of a half or more is taken as 1 less the rest. */
INLINE int32_t times_decay(int32_t x, int bit)
{
    int32_t factor = gate_decays[bit];
    if (factor < 1 << 14)
        return times_scaled(x, factor * (1 << 17));
    __asm__("smmlar %0, %0, %1, %0" : "+r"(x) : "r"((factor - (1 << 15)) * (1 << 17)));
    return x;
}

/* Most inputs are small, so the bits are taken in pairs until none is left. */
INLINE int32_t decayed(int32_t x, uint32_t quarters)
{
    UNROLLED (pair, 3) {
        x = quarters & 1U << 2 * pair ? times_decay(x, 2 * pair) : x;
        x = quarters & 2U << 2 * pair ? times_decay(x, 2 * pair + 1) : x;
        if (quarters < 4U << 2 * pair)
            return x;
    }
    return 0;
}

INLINE void gate_run(const int32_t *input, const int16_t *table, int32_t *output, int count,
                     int integer_bits, int is_tanh)
{
    const int32_t *end = input + count;
    do {
        int32_t x = saturated_short(*input++);
        uint32_t scaled = (uint32_t)(x < 0 ? x : -x) << integer_bits,
                 fraction = scaled % GATE_QUARTER;
        int32_t decay =
            table ? table[fraction / GATE_TABLE_STEP] : decay_of_fraction((int32_t)fraction);
        int32_t result = reciprocal_doubled(decayed(decay, ~scaled / GATE_QUARTER));
        result = saturated_short(is_tanh ? 2 * result - (1 << 15) : result);
        if (x <= 0)
            result = x == 0 ? (is_tanh ? 0 : 1 << 14) : (is_tanh ? 0 : INT16_MAX) - result;
        *output++ = result;
    } while (input != end);
}

SHARED void gate_rows(const FixedGateShape *shape, const int32_t *input, const int16_t *table,
                      int32_t *output, int first, int last)
{
    size_t start = (size_t)first * shape->width;
    int count = (last - first) * shape->width, bits = shape->integer_bits;
    if (!table)
        gate_run(input + start, NULL, output + start, count, bits, shape->is_tanh);
    else if (shape->is_tanh)
        gate_run(input + start, table, output + start, count, bits, 1);
    else
        gate_run(input + start, table, output + start, count, bits, 0);
}

#endif
