/* A block is four channels. Unpacking takes off the zero point for nothing, so taps in the padding
 * are simply left out. */
#pragma once

#include "cortex_m/depthwise_blocks.h"

/* r0: weights; r1: taps; r2 to r5: a tap's values; r6: the end of the taps, or in the general
 * variant the flips; r7: offset; r8: zeros; r10 to r12, lr: the sums. The first eight words of the
 * job lie on the stack, with the end of the taps in the place of their count, and the loop's entry
 * in that of the offset; at 32 are the pixels that are left, and at 36 the job. */
/* clang-format off */
#define BLOCK_TAP                                                                                  \
    "ldrd r2, r3, [r1], #8\n"                                                                      \
    ".if .Lunaligned\n add r5, r2, r7\n" LOAD_BY_BYTES("r2", "r5", "r4")                           \
    ".else\n ldr r2, [r2, r7]\n.endif\n"                                                           \
    "ldr r3, [r0, r3]\n"                                                                           \
    ".if .Lgeneral\n eor r2, r6\n.endif\n"                                                         \
    "sxtab16 r4, r8, r2\n"                                                                         \
    "sxtb16 r5, r3\n"                                                                              \
    "smlabb r10, r4, r5, r10\n"                                                                    \
    "smlatt r12, r4, r5, r12\n"                                                                    \
    "sxtab16 r4, r8, r2, ror #8\n"                                                                 \
    "sxtb16 r5, r3, ror #8\n"                                                                      \
    "smlabb r11, r4, r5, r11\n"                                                                    \
    "smlatt lr, r4, r5, lr\n"

#define STORE_CHANNEL(x)                                                                           \
    "ldm r2!, {r4, r5, r6}\n"                                                                      \
    "add " x ", " x "\n"                                                                           \
    REQUANTIZE(x, "r5")                                                                            \
    "strb " x ", [r3], #1\n"

#define BLOCKS(name, kind, unaligned)                                                              \
    ASSEMBLY(name, BlockJob,                                                                       \
        SET_KIND(kind)                                                                             \
        SET_UNALIGNED(unaligned)                                                                   \
        "push {r0, " KEPT "}\n"                                                                    \
        "ldm r0, {r1-r7}\n"                                                                        \
        "ldr r10, [r0, #44]\n"                                                                     \
        "and r12, r7, #.Lunroll - 1\n"                                                             \
        FIND_ENTRY("r12", "r8", "r11")                                                             \
        "add r7, r6, r7, lsl #3\n"                                                                 \
        "push {r1-r8, r10}\n"                                                                      \
        "ldrd r8, r6, [r0, #36]\n"                                                                 \
        "ldrd r7, r0, [r0, #28]\n"                                                                 \
        "1: ldm r1!, {r10-r12, lr}\n"                                                              \
        "str r1, [sp]\n"                                                                           \
        ".if .Lgeneral\n ldr r1, [sp, #20]\n.else\n ldrd r1, r6, [sp, #20]\n.endif\n"              \
        "ldr pc, [sp, #28]\n"                                                                      \
        LOOP_BODY(".Lunroll", BLOCK_TAP)                                                           \
        ".if .Lgeneral\n ldr r2, [sp, #24]\n cmp r1, r2\n.else\n cmp r1, r6\n.endif\n"             \
        "bne 2b\n"                                                                                 \
        "ldm sp, {r1, r2, r3}\n"                                                                   \
        ".if .Lgeneral\n"                                                                          \
        "stm r3, {r10-r12, lr}\n"                                                                  \
        ".else\n"                                                                                  \
        STORE_CHANNEL("r10") STORE_CHANNEL("r11") STORE_CHANNEL("r12") STORE_CHANNEL("lr")         \
        "ldrd r4, r5, [sp, #12]\n"                                                                 \
        "strd r2, r3, [sp, #4]\n"                                                                  \
        "add r0, r5\n"                                                                             \
        "add r7, #4\n"                                                                             \
        "cmp r1, r4\n"                                                                             \
        "bne 1b\n"                                                                                 \
        "ldrd r4, r6, [sp, #32]\n"                                                                 \
        "subs r4, #1\n"                                                                            \
        "str r4, [sp, #32]\n"                                                                      \
        "ldrd r4, r5, [r6, #48]\n"                                                                 \
        "ldr r0, [r6, #32]\n"                                                                      \
        "ldrd r1, r2, [r6]\n"                                                                      \
        "add r7, r4\n"                                                                             \
        "add r3, r5\n"                                                                             \
        "strd r2, r3, [sp, #4]\n"                                                                  \
        "bne 1b\n"                                                                                 \
        ".endif\n"                                                                                 \
        "add sp, #40\n"                                                                            \
        "pop {" KEPT "}\n")
/* clang-format on */

#define BLOCK_METHOD(kind, multiply)                                                             \
    BLOCKS(blocks_##kind, kind, 0)                                                               \
    BLOCKS(blocks_##kind##_unaligned, kind, 1)                                                   \
    static const DepthwiseMethod kind##_unaligned_blocks = {blocks_##kind##_unaligned, multiply, \
                                                            NULL};                               \
    static const DepthwiseMethod kind##_blocks MAYBE_UNUSED = {blocks_##kind, multiply,          \
                                                               &kind##_unaligned_blocks};

BLOCK_METHOD(general, multiply_blocks_generally)
BLOCK_METHOD(relu, NULL)
BLOCK_METHOD(signed, NULL)
BLOCK_METHOD(once, NULL)
BLOCK_METHOD(float, NULL)

INLINE int list_block_taps(const WindowCall *call, Tap *taps, int left, Columns inside)
{
    return list_taps_inside(call, taps, left, inside, LEAST_BLOCK);
}

SHARED void depthwise_dsp(const WindowShape *shape, const void *input, const void *weights,
                          const int32_t *bias, const int32_t *scales, void *output, void *scratch,
                          int first, int last)
{
    WindowCall call = window_call(shape, input, weights, bias, scales, output, scratch);
    int channels = shape->filters;
    const DepthwiseMethod *method = shape->method.depthwise;
    if (!is_aligned(input) || channels % LEAST_BLOCK != 0)
        method = method->unaligned;
    BlockJob job = {bias,
                    scales,
                    NULL,
                    bias + channels,
                    LEAST_BLOCK * shape->depth,
                    (const Tap *)after_lines(&call),
                    0,
                    0,
                    call.weights,
                    (uint16_t)(-shape->zero - shape->flip) * 0x10001U,
                    (uint8_t)shape->flip * 0x1010101U,
                    0,
                    (shape->image.x.stride - 1) * channels,
                    shape->to.stride - channels,
                    method};
    for_each_stretch(&call, first, last, list_block_taps, multiply_blocks, &job);
}
