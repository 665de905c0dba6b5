/* Dot products with the compressed weights of one filter, in steps of DOT_STEP weights that are
 * widened in registers. dot_steps gives the sum for one pixel. add_steps adds to the DOT_LANES
 * partial sums of each of several, which share the widening. */
#pragma once

#include "cortex_m/halves.h"
#include "shapes/cortex_m/dots_f32.h"

typedef enum { CODES_UINT8, CODES_UINT4, CODES_FLOAT16, CODES_BFLOAT16 } Codes;

INLINE float weight_at(Codes kind, const uint8_t *codes, int zero, unsigned at)
{
    if (kind == CODES_UINT8)
        return (float)(codes[at] - zero);
    if (kind == CODES_UINT4)
        return (float)((codes[at / 8 * WORD_BYTES + at % WORD_BYTES] >> (at & 4) & 15) - zero);
    uint32_t half = ((const uint16_t *)(const void *)codes)[at];
    return kind == CODES_FLOAT16 ? widened_float16(half) : float_of_bits(half << 16);
}

/* clang-format off */
#if defined(__ARM_FEATURE_MVE) && (__ARM_FEATURE_MVE & 2)

/* A step's weights go to q4-q7, and the sums are in q2. Widening from 16-bit lanes parts the even
 * weights from the odd, so vld2 parts the input alike. A code less its zero point is exact as a
 * float16. */
#define EIGHT_UINT8(a, b)                                                                          \
    "vldrb.u16 q" b ", [%[codes]], #8\n vadd.i16 q" b ", q" b ", %[offset]\n"                      \
    "vcvt.f16.s16 q" b ", q" b "\n" SPLIT_FLOAT16(a, b)
#define EIGHT_UINT4(a, b)                                                                          \
    "vldrb.u32 q" a ", [%[codes]], #4\n vshr.u32 q" b ", q" a ", #4\n vbic.i32 q" a ", #0xf0\n"    \
    "vadd.i32 q" a ", q" a ", %[offset]\n vcvt.f32.s32 q" a ", q" a "\n"                           \
    "vadd.i32 q" b ", q" b ", %[offset]\n vcvt.f32.s32 q" b ", q" b "\n"
#define EIGHT_FLOAT16(a, b) "vldrh.16 q" b ", [%[codes]], #16\n" SPLIT_FLOAT16(a, b)
#define EIGHT_BFLOAT16(a, b)                                                                       \
    "vldrh.16 q" b ", [%[codes]], #16\n"                                                           \
    "vshllb.u16 q" a ", q" b ", #16\n vshllt.u16 q" b ", q" b ", #16\n"
#define WIDEN(kind) EIGHT_##kind("4", "5") EIGHT_##kind("6", "7")

/* vcvtb.f32.f16 qa, qb and vcvtt.f32.f16 qb, qb, which GNU as 2.40 encodes wrongly. */
#define SPLIT_FLOAT16(a, b)                                                                        \
    ".inst.w 0xfe3f0e01 | (" a " << 13) | (" b " << 1)\n"                                          \
    ".inst.w 0xfe3f1e01 | (" b " << 13) | (" b " << 1)\n"

#define INPUT_UINT8(x) "vld20.32 {q0, q1}, [" x "]\n vld21.32 {q0, q1}, [" x "]!\n"
#define INPUT_UINT4(x) "vldrw.32 q0, [" x "], #16\n vldrw.32 q1, [" x "], #16\n"
#define INPUT_FLOAT16 INPUT_UINT8
#define INPUT_BFLOAT16 INPUT_UINT8
#define MULTIPLY(kind, x)                                                                          \
    INPUT_##kind(x) "vfma.f32 q2, q0, q4\n vfma.f32 q2, q1, q5\n"                                  \
    INPUT_##kind(x) "vfma.f32 q2, q0, q6\n vfma.f32 q2, q1, q7\n"

#define ONE_PIXEL(kind)                                                                            \
    "vmov.i32 q2, #0\n dls lr, %[steps]\n"                                                         \
    "1:" WIDEN(kind) MULTIPLY(kind, "%[input]") "le lr, 1b\n"                                      \
    "vadd.f32 s8, s8, s9\n vadd.f32 s10, s10, s11\n vadd.f32 %[sum], s8, s10"
#define ALL_PIXELS(kind)                                                                           \
    "dls lr, %[pixels]\n"                                                                          \
    "2: vldrw.32 q2, [%[b]]\n" MULTIPLY(kind, "%[a]") "vstrw.32 q2, [%[b]], #16\n"                 \
    "add %[a], %[gap]\n le lr, 2b\n"
#define SPARE_WORDS [a] "=&r"(spare[0]), [b] "=&r"(spare[1])
#define STEP_REGISTERS "lr", "q0", "q1", "q2", "q4", "q5", "q6", "q7", "cc", "memory"

#elif defined(__ARM_FP) && defined(__ARM_FEATURE_FMA) && defined(__thumb2__) && defined(__ARM_FEATURE_DSP)

/* A step's weights go to s16-s31, and the sums are in s8 and s9. */
#define TWO_BYTES(word, first, second, p, q)                                                       \
    "uxtab %[a], %[offset], " word first "\n uxtab %[b], %[offset], " word second "\n"             \
    "vmov " p ", " q ", %[a], %[b]\n vcvt.f32.s32 " p ", " p "\n vcvt.f32.s32 " q ", " q "\n"
#define FOUR_BYTES(word, p, q, r, s)                                                               \
    TWO_BYTES(word, "", ", ror #8", p, q) TWO_BYTES(word, ", ror #16", ", ror #24", r, s)
#define EIGHT_UINT8(p, q, r, s, t, u, v, w)                                                        \
    "ldrd %[c], %[d], [%[codes]], #8\n" FOUR_BYTES("%[c]", p, q, r, s) FOUR_BYTES("%[d]", t, u, v, w)
#define EIGHT_UINT4(p, q, r, s, t, u, v, w)                                                        \
    "ldr %[d], [%[codes]], #4\n and %[c], %[d], #0x0f0f0f0f\n"                                     \
    "eor %[d], %[c]\n lsr %[d], %[d], #4\n"                                                        \
    FOUR_BYTES("%[c]", p, q, r, s) FOUR_BYTES("%[d]", t, u, v, w)
#define TWO_FLOAT16(word, p, q) "vcvtb.f32.f16 " p ", " word "\n vcvtt.f32.f16 " q ", " word "\n"
#define EIGHT_FLOAT16(p, q, r, s, t, u, v, w)                                                      \
    "vldm %[codes]!, {s0-s3}\n" TWO_FLOAT16("s0", p, q) TWO_FLOAT16("s1", r, s)                    \
    TWO_FLOAT16("s2", t, u) TWO_FLOAT16("s3", v, w)
#define TWO_BFLOAT16(word, p, q)                                                                   \
    "lsl %[a], " word ", #16\n bfc " word ", #0, #16\n vmov " p ", " q ", %[a], " word "\n"
#define FOUR_BFLOAT16(p, q, r, s)                                                                  \
    "ldrd %[c], %[d], [%[codes]], #8\n" TWO_BFLOAT16("%[c]", p, q) TWO_BFLOAT16("%[d]", r, s)
#define EIGHT_BFLOAT16(p, q, r, s, t, u, v, w) FOUR_BFLOAT16(p, q, r, s) FOUR_BFLOAT16(t, u, v, w)
#define WIDEN(kind)                                                                                \
    EIGHT_##kind("s16", "s17", "s18", "s19", "s20", "s21", "s22", "s23")                           \
    EIGHT_##kind("s24", "s25", "s26", "s27", "s28", "s29", "s30", "s31")

#define MULTIPLY_EIGHT(x, p, q, r, s, t, u, v, w)                                                  \
    "vldm " x "!, {s0-s7}\n"                                                                       \
    "vfma.f32 s8, s0, " p "\n vfma.f32 s9, s1, " q "\n vfma.f32 s8, s2, " r "\n"                   \
    "vfma.f32 s9, s3, " s "\n vfma.f32 s8, s4, " t "\n vfma.f32 s9, s5, " u "\n"                   \
    "vfma.f32 s8, s6, " v "\n vfma.f32 s9, s7, " w "\n"
#define MULTIPLY(x)                                                                                \
    MULTIPLY_EIGHT(x, "s16", "s17", "s18", "s19", "s20", "s21", "s22", "s23")                      \
    MULTIPLY_EIGHT(x, "s24", "s25", "s26", "s27", "s28", "s29", "s30", "s31")

#define ONE_PIXEL(kind)                                                                            \
    "mov %[a], #0\n vmov s8, s9, %[a], %[a]\n"                                                     \
    "1:" WIDEN(kind) MULTIPLY("%[input]") "subs %[steps], #1\n bne 1b\n"                           \
    "vadd.f32 %[sum], s8, s9"
#define ALL_PIXELS(kind)                                                                           \
    "add %[c], %[b], %[pixels], lsl #3\n"                                                          \
    "2: vldm %[b], {s8-s9}\n" MULTIPLY("%[a]") "vstm %[b]!, {s8-s9}\n"                             \
    "add %[a], %[gap]\n cmp %[b], %[c]\n bne 2b\n"
#define SPARE_WORDS                                                                                \
    [a] "=&r"(spare[0]), [b] "=&r"(spare[1]), [c] "=&r"(spare[2]), [d] "=&r"(spare[3])
#define STEP_REGISTERS                                                                             \
    "d0", "d1", "d2", "d3", "d4", "d8", "d9", "d10", "d11", "d12", "d13", "d14", "d15", "cc",      \
    "memory"
#define LANES_USED 2

#endif

#ifdef ONE_PIXEL

#ifndef LANES_USED
#define LANES_USED DOT_LANES
#endif

/* Helium's widening loads take only a low register. */
#define DOT_STEPS(kind)                                                                            \
    __asm__ volatile(ONE_PIXEL(kind)                                                               \
        : [sum] "=t"(sum), [codes] "+&l"(codes), [input] "+&r"(input), [steps] "+&r"(steps),       \
          SPARE_WORDS                                                                              \
        : [offset] "r"(-zero)                                                                      \
        : STEP_REGISTERS)
#define ADD_STEPS(kind)                                                                            \
    __asm__ volatile("1:" WIDEN(kind) "mov %[a], %[input]\n mov %[b], %[sums]\n" ALL_PIXELS(kind)  \
        "add %[input], #64\n subs %[steps], #1\n bne 1b"                                           \
        : [codes] "+&l"(codes), [input] "+&r"(input), [steps] "+&r"(steps), SPARE_WORDS            \
        : [offset] "r"(-zero), [sums] "r"(sums), [pixels] "r"(pixels),                             \
          [gap] "r"((depth - DOT_STEP) * (int)sizeof(float))                                       \
        : STEP_REGISTERS)
#define FOR_KIND(STEPS)                                                                            \
    switch (kind) {                                                                                \
    case CODES_UINT8: STEPS(UINT8); break;                                                         \
    case CODES_UINT4: STEPS(UINT4); break;                                                         \
    case CODES_FLOAT16: STEPS(FLOAT16); break;                                                     \
    default: STEPS(BFLOAT16); break;                                                               \
    }
/* clang-format on */

INLINE float dot_steps(Codes kind, const uint8_t *codes, int zero, const float *input, int steps)
{
    float sum;
    uint32_t spare[4];
    FOR_KIND(DOT_STEPS)
    return sum;
}

INLINE void add_steps(Codes kind, const uint8_t *codes, int zero, const float *input, int steps,
                      float *sums, int pixels, int depth)
{
    uint32_t spare[4];
    FOR_KIND(ADD_STEPS)
}

#else

#define LANES_USED 1

INLINE void add_steps(Codes kind, const uint8_t *codes, int zero, const float *input, int steps,
                      float *sums, int pixels, int depth)
{
    for (int at = 0; at < steps * DOT_STEP; at++) {
        float weight = weight_at(kind, codes, zero, (unsigned)at);
        for (int pixel = 0; pixel < pixels; pixel++)
            sums[pixel] += weight * input[pixel * depth + at];
    }
}

INLINE float dot_steps(Codes kind, const uint8_t *codes, int zero, const float *input, int steps)
{
    float sum = 0;
    add_steps(kind, codes, zero, input, steps, &sum, 1, 0);
    return sum;
}

#endif
