/* A block is four channels. Unpacking takes off the zero point for nothing, so taps in the padding
 * are simply left out. */
#pragma once

#include "cortex_m/depthwise_blocks.h"

/* r0: weights; r1: taps; r2 to r5: a tap's values; r6: flips; r7: offset; r8: zeros; r9 to r12: the
 * sums; lr: trips. The first eight words of the job lie on the stack, with the loop's entry in the
 * place of the offset; at 32 are the pixels that are left, and at 36 the job. */
/* clang-format off */
#define BLOCK_TAP                                                                                  \
    "ldrd r2, r3, [r1], #8\n"                                                                      \
    "ldr r2, [r2, r7]\n"                                                                           \
    "ldr r3, [r0, r3]\n"                                                                           \
    ".if .Lgeneral\n eor r2, r6\n.endif\n"                                                         \
    "sxtab16 r4, r8, r2\n"                                                                         \
    "sxtb16 r5, r3\n"                                                                              \
    "smlabb r9, r4, r5, r9\n"                                                                      \
    "smlatt r11, r4, r5, r11\n"                                                                    \
    "sxtab16 r4, r8, r2, ror #8\n"                                                                 \
    "sxtb16 r5, r3, ror #8\n"                                                                      \
    "smlabb r10, r4, r5, r10\n"                                                                    \
    "smlatt r12, r4, r5, r12\n"

#define STORE_CHANNEL(x)                                                                           \
    "ldm r2!, {r4, r5, r6}\n"                                                                      \
    "add " x ", " x "\n"                                                                           \
    REQUANTIZE(x, "r5")                                                                            \
    "strb " x ", [r3], #1\n"

#define BLOCKS(name, general, signed)                                                              \
    ASSEMBLY(name, BlockJob,                                                                       \
        ".set .Lgeneral, " #general "\n.set .Lsigned, " #signed "\n"                               \
        "push {r0, r4-r11, lr}\n"                                                                  \
        "ldm r0, {r1-r7}\n"                                                                        \
        "ldr r9, [r0, #44]\n"                                                                      \
        FIND_ENTRY("r7", "r8", "r10")                                                              \
        "push {r1-r9}\n"                                                                           \
        "ldrd r8, r6, [r0, #36]\n"                                                                 \
        "ldrd r7, r0, [r0, #28]\n"                                                                 \
        "1: ldm r1!, {r9-r12}\n"                                                                   \
        "str r1, [sp]\n"                                                                           \
        "ldrd r1, lr, [sp, #20]\n"                                                                 \
        "ldr pc, [sp, #28]\n"                                                                      \
        "2: .rept 8\n" BLOCK_TAP ".endr\n"                                                         \
        "3: subs lr, lr, #1\n"                                                                     \
        "bpl 2b\n"                                                                                 \
        "ldm sp, {r1, r2, r3}\n"                                                                   \
        ".if .Lgeneral\n"                                                                          \
        "stm r3, {r9-r12}\n"                                                                       \
        ".else\n"                                                                                  \
        STORE_CHANNEL("r9") STORE_CHANNEL("r10") STORE_CHANNEL("r11") STORE_CHANNEL("r12")         \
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
        "pop {r4-r11, pc}\n")
/* clang-format on */

BLOCKS(blocks_general, 1, 0)
BLOCKS(blocks_relu, 0, 0)
BLOCKS(blocks_signed, 0, 1)

static const DepthwiseMethod general_blocks MAYBE_UNUSED = {blocks_general,
                                                            multiply_blocks_generally};
static const DepthwiseMethod relu_blocks MAYBE_UNUSED = {blocks_relu, NULL};
static const DepthwiseMethod signed_blocks MAYBE_UNUSED = {blocks_signed, NULL};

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
                    shape->to.stride - channels};
    for_each_stretch(&call, first, last, list_block_taps, multiply_blocks, &job);
}
