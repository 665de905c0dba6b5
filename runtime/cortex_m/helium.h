/* Cortex-M55 and M85: vectors of 128 bits. Assembly stands in for intrinsics, because gcc makes no
 * tail-predicated loops. */
#pragma once

#include "cortex_m/common.h"

#if !defined(__ARM_FEATURE_MVE) || defined(__ARM_BIG_ENDIAN)
#error "this code needs Helium: build it with the report's cflags, -mfloat-abi=hard among them"
#endif

#define HELIUM_KERNELS

/* (x * multiplier + 2^30) >> 31 */
INLINE int32_t product_high(int32_t x, int32_t multiplier)
{
    return (int32_t)(((int64_t)x * multiplier + (1 << 30)) >> 31);
}

/* Runs `body` over `count` bytes, 16 at a time, the last time in only as many lanes as are left. */
#define FOR_BYTES(body, to, from, count)                                 \
    __asm__ volatile("wlstp.8 lr, %2, 2f\n1: " body "\n letp lr, 1b\n2:" \
                     : "+r"(to), "+r"(from)                              \
                     : "r"(count)                                        \
                     : "lr", "q0", "q1", "memory")

INLINE void copy_bytes(int8_t *to, const int8_t *from, int count)
{
    FOR_BYTES("vldrb.8 q0, [%1], #16\n vstrb.8 q0, [%0], #16", to, from, count);
}

INLINE void fill_bytes(int8_t *to, int value, int count)
{
    FOR_BYTES("vdup.8 q0, %1\n vstrb.8 q0, [%0], #16", to, value, count);
}

INLINE void raise_bytes(int8_t *to, const int8_t *from, int count)
{
    FOR_BYTES("vldrb.8 q0, [%0]\n vldrb.8 q1, [%1], #16\n vmax.s8 q0, q0, q1\n"
              "vstrb.8 q0, [%0], #16",
              to, from, count);
}

INLINE void clamp_bytes(int8_t *bytes, int low, int high, int count)
{
    __asm__ volatile("vdup.8 q1, %2\n vdup.8 q2, %3\n wlstp.8 lr, %1, 2f\n"
                     "1: vldrb.8 q0, [%0]\n vmax.s8 q0, q0, q1\n vmin.s8 q0, q0, q2\n"
                     "vstrb.8 q0, [%0], #16\n letp lr, 1b\n2:"
                     : "+r"(bytes)
                     : "r"(count), "r"(low), "r"(high)
                     : "lr", "q0", "q1", "q2", "memory");
}

/* ONNX's scales are floats. A core may have Helium for integers alone, and then goes lane by lane.
 */
/* clang-format off */
#if __ARM_FEATURE_MVE & 2
#define SCALE_AS_FLOATS(x, scales, shifts)                                                         \
    "vcvt.f32.s32 " x ", " x "\n vmul.f32 " x ", " x ", " scales "\n vcvtn.s32.f32 " x ", " x "\n"
#else
#define SCALE_AS_FLOATS(x, scales, shifts)                                                         \
    "push {r2-r6}\n"                                                                               \
    ".irp lane, 0, 1, 2, 3\n"                                                                      \
    "vmov.32 r2, " x "[\\lane]\n vmov.32 r4, " scales "[\\lane]\n"                                 \
    "vmov.32 r6, " shifts "[\\lane]\n"                                                             \
    "add r2, r2\n"                                                                                 \
    "lsl r4, r4, #8\n orr r4, r4, #0x80000000\n lsr r4, r4, #1\n"                                  \
    "mov r5, #1\n lsl r5, r5, r6\n lsr r5, r5, #1\n"                                               \
    ROUND_AS_FLOAT("r2", "r3")                                                                     \
    "vmov.32 " x "[\\lane], r2\n"                                                                  \
    ".endr\n"                                                                                      \
    "pop {r2-r6}\n"
#endif

/* Rounds the sums in the vector `x`. TensorFlow Lite's ties go away from zero, so its second step
 * takes 1 off the negative lanes, if the register `one` holds 1 and not 0. */
#define REQUANTIZE(x, multipliers, shifts, one)                                                    \
    ".if .Lfloat\n" SCALE_AS_FLOATS(x, multipliers, shifts) ".else\n"                              \
    ".if .Lonce\n"                                                                                 \
    "vqdmulh.s32 " x ", " x ", " multipliers "\n"                                                  \
    ".else\n"                                                                                      \
    "vqrdmulh.s32 " x ", " x ", " multipliers "\n"                                                 \
    "vqdmlah.s32 " x ", " x ", " one "\n"                                                          \
    ".endif\n"                                                                                     \
    "vrshl.s32 " x ", " x ", " shifts "\n"                                                         \
    ".endif\n"

/* TensorFlow Lite's rounding, with a scale and a negative shift in ordinary registers. */
#define RESCALE_BY_ONE_SCALE(x, multiplier, shift, one)                                            \
    "vqrdmulh.s32 " x ", " x ", " multiplier "\n"                                                  \
    "vqdmlah.s32 " x ", " x ", " one "\n"                                                          \
    "vrshl.s32 " x ", " shift "\n"
/* clang-format on */

INLINE void add_up_four(int32_t *sums, const int8_t *from, int step, int count)
{
    __asm__ volatile("vldrw.32 q0, [%1]\n dls lr, %3\n"
                     "1: vldrb.s32 q1, [%0]\n add %0, %2\n vadd.i32 q0, q0, q1\n le lr, 1b\n"
                     "vstrw.32 q0, [%1]"
                     : "+&l"(from)
                     : "r"(sums), "r"(step), "r"(count)
                     : "lr", "q0", "q1", "memory");
}
