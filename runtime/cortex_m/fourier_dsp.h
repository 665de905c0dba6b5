/* Passes of an int16 Fourier transform with DSP instructions, a complex number to a register. Every
 * product is made twice as large, so that its rounded value is the upper half of a word. */
#pragma once

#include "cortex_m/fourier.h"

typedef struct {
    const int16_t *input, *twiddles;
    int16_t *output;
    int part_bytes, joined_bytes;
    const int16_t *twiddles_end, *input_end;
} ButterflyJob;

/* clang-format off */
/* r5 holds the factor, and r6 half a step. The imaginary part comes from `upper`. */
#define DIVIDE_COMPLEX(z, upper)                                                                   \
    "smlabb lr, " z ", r5, r6\n"                                                                   \
    "smlatb " z ", " upper ", r5, r6\n"                                                            \
    "pkhtb " z ", " z ", lr, asr #16\n"

#define DIVIDE_AND_TURN(z)                                                                         \
    DIVIDE_COMPLEX(z, z)                                                                           \
    "ldr r12, [r1], #4\n"                                                                          \
    "sadd16 " z ", " z ", " z "\n"                                                                 \
    "smlsd lr, " z ", r12, r6\n"                                                                   \
    "smladx " z ", " z ", r12, r6\n"                                                               \
    "pkhtb " z ", " z ", lr, asr #16\n"

/* Radix 4. `second` and `fourth` make those results, which the two directions exchange. */
#define BUTTERFLIES_DSP(name, second, fourth)                                                      \
    ASSEMBLY(name##_words, ButterflyJob,                                                           \
         "push {" KEPT "}\n"                                                                       \
         "ldm r0, {r0-r6}\n"                                                                       \
         "push {r5, r6}\n"                                                                         \
         "movw r5, #2 * 8191\n"                                                                    \
         "mov r6, #1 << 15\n"                                                                      \
         "1: add r12, r3, r3, lsl #1\n"                                                            \
         "ldr r8, [r0, r3]\n"                                                                      \
         "ldr r10, [r0, r3, lsl #1]\n"                                                             \
         "ldr r11, [r0, r12]\n"                                                                    \
         "ldr r7, [r0], #4\n"                                                                      \
         DIVIDE_COMPLEX("r7", "r7")                                                                \
         DIVIDE_AND_TURN("r8")                                                                     \
         DIVIDE_AND_TURN("r10")                                                                    \
         DIVIDE_AND_TURN("r11")                                                                    \
         "sadd16 r12, r7, r10\n"                                                                   \
         "ssub16 r7, r7, r10\n"                                                                    \
         "sadd16 lr, r8, r11\n"                                                                    \
         "ssub16 r8, r8, r11\n"                                                                    \
         "sadd16 r10, r12, lr\n"                                                                   \
         "ssub16 r11, r12, lr\n"                                                                   \
         second " lr, r7, r8\n"                                                                    \
         fourth " r7, r7, r8\n"                                                                    \
         "add r8, r4, r4, lsl #1\n"                                                                \
         "str lr, [r2, r4]\n"                                                                      \
         "str r11, [r2, r4, lsl #1]\n"                                                             \
         "str r7, [r2, r8]\n"                                                                      \
         "str r10, [r2], #4\n"                                                                     \
         "ldrd r12, lr, [sp]\n"                                                                    \
         "cmp r1, r12\n"                                                                           \
         "bne 1b\n"                                                                                \
         "sub r1, r1, r8\n"                                                                        \
         "add r2, r2, r8\n"                                                                        \
         "cmp r0, lr\n"                                                                            \
         "bne 1b\n"                                                                                \
         "add sp, sp, #8\n"                                                                        \
         "pop {" KEPT "}")                                                                         \
                                                                                                   \
    SHARED void name(const FourierShape *shape, const int16_t *input, const int16_t *twiddles,     \
                     int16_t *output)                                                              \
    {                                                                                              \
        ButterflyJob job = {input, twiddles, output, shape->numbers, 4 * shape->joined,            \
                            twiddles + (ptrdiff_t)6 * shape->joined, input + shape->numbers / 2};  \
        name##_words(&job);                                                                        \
    }

BUTTERFLIES_DSP(fourier_forward, "ssax", "sasx")
BUTTERFLIES_DSP(fourier_inverse, "sasx", "ssax")

ASSEMBLY(unpack_words, UnpackingJob,
         "push {" KEPT "}\n"
         "ldm r0, {r0-r4, r8}\n"
         "movw r5, #2 * 16383\n"
         "mov r6, #1 << 15\n"
         "mov r7, #1 << 14\n"
         "1: ldr r10, [r0], #4\n"
         "ldr r11, [r1], #-4\n"
         "mov r12, #0\n"
         "ssub16 r12, r12, r11\n"
         DIVIDE_COMPLEX("r10", "r10")
         DIVIDE_COMPLEX("r11", "r12")
         "ssub16 r12, r10, r11\n"
         "sadd16 r10, r10, r11\n"
         "ldr r11, [r2], #4\n"
         "smlsd lr, r12, r11, r7\n"
         "smladx r12, r12, r11, r7\n"
         "lsl r12, r12, #1\n"
         "pkhtb r12, r12, lr, asr #15\n"
         "shadd16 r11, r10, r12\n"
         "shsub16 lr, r10, r12\n"
         "shsub16 r12, r12, r10\n"
         "strh r11, [r3], #4\n"
         "lsr r11, r11, #16\n"
         "strh r11, [r3, #-2]\n"
         "lsr r12, r12, #16\n"
         "strh r12, [r4, #2]\n"
         "strh lr, [r4], #-4\n"
         "subs r8, r8, #1\n"
         "bne 1b\n"
         "pop {" KEPT "}")
/* clang-format on */

SHARED void fourier_unpack(const FourierShape *shape, const int16_t *input, const int16_t *twiddles,
                           int16_t *output)
{
    UnpackingJob job = unpack_ends(shape, input, twiddles, output);
    unpack_words(&job);
}
