/* Passes of an int16 Fourier transform in Helium, four butterflies at a time. Their twiddles come
 * in three vectors. Numbers that have been divided are too small for a product to saturate. */
#pragma once

#include "cortex_m/fourier.h"

typedef struct {
    const int16_t *parts[4], *twiddles;
    int16_t *results[4];
    int groups, group_bytes, steps;
    int offsets[FOURIER_LANES];
} ButterflyJob;

/* If fewer than four numbers are joined, a vector spans several transforms. Its results are then
 * scattered, and every vector has the same twiddles. */
INLINE ButterflyJob butterfly_job(const FourierShape *shape, const int16_t *input,
                                  const int16_t *twiddles, int16_t *output, int scatters)
{
    ptrdiff_t part = shape->numbers / 2, apart = 2 * (ptrdiff_t)shape->joined;
    int neighbour = shape->joined == 1 ? 16 : 4;
    return (ButterflyJob){{input, input + part, input + 2 * part, input + 3 * part},
                          twiddles,
                          {output, output + apart, output + 2 * apart, output + 3 * apart},
                          scatters ? 1 : shape->numbers / 4 / shape->joined,
                          12 * shape->joined,
                          (scatters ? shape->numbers / 4 : shape->joined) / FOURIER_LANES,
                          {0, neighbour, 32, 32 + neighbour}};
}

/* clang-format off */
#define LOAD_AND_TURN(z, from, offset)                                                             \
    "vldrh.u16 q4, [" from "], #16\n"                                                              \
    "vqrdmulh.s16 q4, q4, r0\n"                                                                    \
    "vldrh.u16 q5, [r5, #" offset "]\n"                                                            \
    "vqrdmlsdh.s16 " z ", q4, q5\n"                                                                \
    "vqrdmladhx.s16 " z ", q4, q5\n"

#define STORE_RESULT(to)                                                                           \
    ".if .Lscatters\n vstrw.32 q5, [" to ", q6]\n .else\n vstrh.16 q5, [" to "], #16\n .endif\n"

/* Radix 4. `second` and `fourth` are the turns for those results, in degrees. */
#define BUTTERFLIES_HELIUM(name, scatters, second, fourth)                                         \
    ASSEMBLY(name##_vectors, ButterflyJob,                                                         \
         ".set .Lscatters, " #scatters "\n"                                                        \
         "push {" KEPT "}\n"                                                                       \
         "vpush {d8-d13}\n"                                                                        \
         "vldrw.u32 q6, [r0, #48]\n"                                                               \
         "ldm r0, {r1-r8, r10-r12, lr}\n"                                                          \
         "push {r12, lr}\n"                                                                        \
         "movw r0, #8191\n"                                                                        \
         "mov r12, #64\n"                                                                          \
         "1: ldr lr, [sp, #4]\n"                                                                   \
         "dls lr, lr\n"                                                                            \
         "2: vldrh.u16 q0, [r1], #16\n"                                                            \
         "vqrdmulh.s16 q0, q0, r0\n"                                                               \
         LOAD_AND_TURN("q1", "r2", "0")                                                            \
         LOAD_AND_TURN("q2", "r3", "16")                                                           \
         LOAD_AND_TURN("q3", "r4", "32")                                                           \
         "vadd.i16 q4, q0, q2\n"                                                                   \
         "vsub.i16 q0, q0, q2\n"                                                                   \
         "vadd.i16 q2, q1, q3\n"                                                                   \
         "vadd.i16 q5, q4, q2\n"                                                                   \
         STORE_RESULT("r6")                                                                        \
         "vsub.i16 q5, q4, q2\n"                                                                   \
         STORE_RESULT("r8")                                                                        \
         "vsub.i16 q1, q1, q3\n"                                                                   \
         "vcadd.i16 q5, q0, q1, #" #second "\n"                                                    \
         STORE_RESULT("r7")                                                                        \
         "vcadd.i16 q5, q0, q1, #" #fourth "\n"                                                    \
         STORE_RESULT("r10")                                                                       \
         ".if .Lscatters\n vadd.i32 q6, q6, r12\n .else\n add r5, r5, #48\n .endif\n"              \
         "le lr, 2b\n"                                                                             \
         "ldr lr, [sp]\n"                                                                          \
         "sub r5, r5, lr\n"                                                                        \
         "add r6, r6, lr\n add r7, r7, lr\n add r8, r8, lr\n add r10, r10, lr\n"                   \
         "subs r11, r11, #1\n"                                                                     \
         "bne 1b\n"                                                                                \
         "add sp, sp, #8\n"                                                                        \
         "vpop {d8-d13}\n"                                                                         \
         "pop {" KEPT "}")                                                                         \
                                                                                                   \
    SHARED void name(const FourierShape *shape, const int16_t *input, const int16_t *twiddles,     \
                     int16_t *output)                                                              \
    {                                                                                              \
        ButterflyJob job = butterfly_job(shape, input, twiddles, output, scatters);                \
        name##_vectors(&job);                                                                      \
    }

BUTTERFLIES_HELIUM(fourier_forward, 0, 270, 90)
BUTTERFLIES_HELIUM(fourier_inverse, 0, 90, 270)
BUTTERFLIES_HELIUM(fourier_short_forward, 1, 270, 90)
BUTTERFLIES_HELIUM(fourier_short_inverse, 1, 90, 270)

typedef struct {
    const int16_t *halves[2];
    int16_t *output;
    int steps;
} PairJob;

ASSEMBLY(pair_vectors, PairJob,
         "push {" KEPT "}\n"
         "ldm r0, {r0-r2, lr}\n"
         "movw r3, #16383\n"
         "dls lr, lr\n"
         "1: vldrh.u16 q2, [r0], #16\n"
         "vqrdmulh.s16 q2, q2, r3\n"
         "vldrh.u16 q3, [r1], #16\n"
         "vqrdmulh.s16 q3, q3, r3\n"
         "vadd.i16 q0, q2, q3\n"
         "vsub.i16 q1, q2, q3\n"
         "vst20.32 {q0, q1}, [r2]\n"
         "vst21.32 {q0, q1}, [r2]!\n"
         "le lr, 1b\n"
         "pop {" KEPT "}")

/* q6 has the offsets of four numbers backwards, and q7 the signs that conjugate. These products can
 * overflow and must wrap, so they have 32 bits. */
ASSEMBLY(unpack_vectors, UnpackingJob,
         "push {" KEPT "}\n"
         "vpush {d8-d15}\n"
         "ldm r0, {r0-r5}\n"
         "sub r1, r1, #12\n"
         "sub r4, r4, #12\n"
         "mov r6, #14\n"
         "vddup.u16 q6, r6, #2\n"
         "vrev32.16 q6, q6\n"
         "movw r6, #1\n"
         "movt r6, #0xffff\n"
         "vdup.32 q7, r6\n"
         "movw r6, #16383\n"
         "lsr lr, r5, #2\n"
         "dls lr, lr\n"
         "1: vldrh.u16 q0, [r0], #16\n"
         "vqrdmulh.s16 q0, q0, r6\n"
         "vldrh.u16 q1, [r1, q6]\n"
         "vmul.i16 q1, q1, q7\n"
         "vqrdmulh.s16 q1, q1, r6\n"
         "vsub.i16 q2, q0, q1\n"
         "vadd.i16 q0, q0, q1\n"
         "vldrh.u16 q1, [r2], #16\n"
         "vmullb.s16 q3, q2, q1\n"
         "vmullt.s16 q4, q2, q1\n"
         "vsub.i32 q3, q3, q4\n"
         "vrshrnb.i32 q5, q3, #15\n"
         "vrev32.16 q1, q1\n"
         "vmullb.s16 q3, q2, q1\n"
         "vmullt.s16 q4, q2, q1\n"
         "vadd.i32 q3, q3, q4\n"
         "vrshrnt.i32 q5, q3, #15\n"
         "vhadd.s16 q1, q0, q5\n"
         "vstrh.16 q1, [r3], #16\n"
         "vhsub.s16 q2, q0, q5\n"
         "vhsub.s16 q1, q5, q0\n"
         "vmovnb.i32 q1, q2\n"
         "vstrh.16 q1, [r4, q6]\n"
         "sub r1, r1, #16\n"
         "sub r4, r4, #16\n"
         "le lr, 1b\n"
         "vpop {d8-d15}\n"
         "pop {" KEPT "}")
/* clang-format on */

/* A first pass of radix 2, which is the same in both directions. */
SHARED void fourier_pairs(const FourierShape *shape, const int16_t *input, const int16_t *twiddles,
                          int16_t *output)
{
    (void)twiddles;
    PairJob job = {{input, input + shape->numbers}, output, shape->numbers / 2 / FOURIER_LANES};
    pair_vectors(&job);
}

SHARED void fourier_unpack(const FourierShape *shape, const int16_t *input, const int16_t *twiddles,
                           int16_t *output)
{
    UnpackingJob job = unpack_ends(shape, input, twiddles, output);
    unpack_vectors(&job);
}
