/* For the long stretches of a wide image, DSP cores go one block at a time. Its weights are
 * unpacked once, in pairs of taps, and each instruction then makes two products. A block of weights
 * ends with a tap of zeros, which is the partner of an odd tap. */
#pragma once

#include "cortex_m/depthwise_dsp.h"

enum { LONG_STRETCH = 4 };

typedef struct {
    const int32_t *bias, *scales;
    const int8_t *weights;
    void *output;
    int offset;
    const Tap *taps;
    int pairs, block_bytes;
    int step, stride, length; /* of the input and the output, and of the whole stretch's output */
    const int32_t *bias_end;
    uint32_t zeros;
    /* For each pair its two inputs and four words of weights; then the block's scales, the step,
     * the stride, the end of its output, and its bias. */
    uint32_t *list;
} PairJob;

/* r0: output; r1: list; r2 to r6: a pair's values; r7: offset; r8: zeros; r10 to r12, lr: the sums.
 * On the stack lie the list, the loop's entry and the end of the pairs, and from 12 on the job. */
/* clang-format off */
#define UNPACK_WEIGHTS                                                                             \
    "ldr r1, [sp]\n"                                                                               \
    "ldrd r0, r2, [sp, #32]\n"                                                                     \
    "ldr lr, [sp, #20]\n"                                                                          \
    "5: ldm r0!, {r3-r6}\n"                                                                        \
    "ldr r4, [lr, r4]\n"                                                                           \
    "ldr r6, [lr, r6]\n"                                                                           \
    "pkhbt r7, r4, r6, lsl #16\n"                                                                  \
    "pkhtb r11, r6, r4, asr #16\n"                                                                 \
    "sxtb16 r6, r7\n sxtb16 r7, r7, ror #8\n sxtb16 r10, r11\n sxtb16 r11, r11, ror #8\n"          \
    "stm r1!, {r3, r5-r7, r10, r11}\n"                                                             \
    "subs r2, #1\n"                                                                                \
    "bne 5b\n"

/* Ends the list, loads the bias, and moves the job on to the next block. */
#define ENTER_BLOCK                                                                                \
    "ldrd r2, r3, [sp, #12]\n"                                                                     \
    ".rept 2\n ldm r3!, {r4-r7, r10, r11}\n stm r1!, {r4-r7, r10, r11}\n.endr\n"                   \
    "ldrd r0, r7, [sp, #24]\n"                                                                     \
    "ldr r4, [sp, #40]\n"                                                                          \
    "add r2, #16\n add r4, lr\n add r5, r0, #4\n add r6, r7, #4\n"                                 \
    "add lr, sp, #12\n stm lr, {r2-r6}\n"                                                          \
    "add lr, sp, #44\n ldm lr, {r3-r5}\n"                                                          \
    "add r5, r0\n"                                                                                 \
    "ldmdb r2, {r10-r12, lr}\n"                                                                    \
    "stm r1, {r3-r5, r10-r12, lr}\n"

#define PAIR_OF_TAPS                                                                               \
    "ldm r1!, {r3-r6}\n"                                                                           \
    "ldr r3, [r3, r7]\n"                                                                           \
    "ldr r4, [r4, r7]\n"                                                                           \
    "pkhbt r2, r3, r4, lsl #16\n"                                                                  \
    "pkhtb r3, r4, r3, asr #16\n"                                                                  \
    "sxtab16 r4, r8, r2\n smlad r10, r4, r5, r10\n"                                                \
    "sxtab16 r4, r8, r2, ror #8\n smlad r11, r4, r6, r11\n"                                        \
    "ldrd r5, r6, [r1], #8\n"                                                                      \
    "sxtab16 r4, r8, r3\n smlad r12, r4, r5, r12\n"                                                \
    "sxtab16 r4, r8, r3, ror #8\n smlad lr, r4, r6, lr\n"

#define STORE_AT(x, place)                                                                         \
    "ldm r1!, {r4, r5, r6}\n"                                                                      \
    "add " x ", " x "\n"                                                                           \
    REQUANTIZE(x, "r5")                                                                            \
    "strb " x ", [r0, #" #place "]\n"

#define PAIRS(name, kind)                                                                          \
    ASSEMBLY(name, PairJob,                                                                        \
        SET_KIND(kind)                                                                             \
        "push {" KEPT "}\n"                                                                        \
        "ldm r0!, {r1-r8, r10-r12, lr}\n"                                                          \
        "push {r1-r8, r10-r12, lr}\n"                                                              \
        "ldrd r8, r1, [r0]\n"                                                                      \
        "and r12, r7, #7\n"                                                                        \
        FIND_ENTRY("r12", "r2", "r11")                                                             \
        "mov r11, #24\n"                                                                           \
        "mla r7, r7, r11, r1\n"                                                                    \
        "push {r1, r2, r7}\n"                                                                      \
        "4:\n" UNPACK_WEIGHTS ENTER_BLOCK                                                          \
        "1: ldm sp, {r1, pc}\n"                                                                    \
        LOOP_BODY("8", PAIR_OF_TAPS)                                                               \
        "ldr r2, [sp, #8]\n"                                                                       \
        "cmp r1, r2\n"                                                                             \
        "bne 2b\n"                                                                                 \
        STORE_AT("r10", 0) STORE_AT("r11", 1) STORE_AT("r12", 2) STORE_AT("lr", 3)                 \
        "ldm r1, {r3-r5, r10-r12, lr}\n"                                                           \
        "add r7, r3\n"                                                                             \
        "add r0, r4\n"                                                                             \
        "cmp r0, r5\n"                                                                             \
        "bne 1b\n"                                                                                 \
        "ldr r2, [sp, #12]\n"                                                                      \
        "ldr r3, [sp, #56]\n"                                                                      \
        "cmp r2, r3\n"                                                                             \
        "bne 4b\n"                                                                                 \
        "add sp, #60\n"                                                                            \
        "pop {" KEPT "}\n")
/* clang-format on */

INLINE void multiply_in_pairs(const WindowCall *call, const BlockJob *job, Blocks *blocks,
                              void (*pairs)(const PairJob *job))
{
    const WindowShape *shape = call->shape;
    if (job->pixels < LONG_STRETCH || job->count < 2) {
        blocks(job);
        return;
    }
    Tap *taps = (Tap *)after_lines(call);
    taps[job->count] = (Tap){taps->input, job->block_bytes - LEAST_BLOCK};
    int stride = shape->to.stride;
    PairJob paired = {job->bias,
                      job->scales,
                      job->weights,
                      job->output,
                      0,
                      taps,
                      (job->count + 1) / 2,
                      job->block_bytes,
                      job->input_gap + shape->filters,
                      stride,
                      job->pixels * stride,
                      job->bias_end,
                      job->zeros,
                      (uint32_t *)(taps + shape->depth)};
    pairs(&paired);
}

#define PAIR_METHOD(kind)                                                            \
    PAIRS(pairs_##kind, kind)                                                        \
    SHARED void multiply_##kind##_pairs(const WindowCall *call, const BlockJob *job, \
                                        Blocks *blocks)                              \
    {                                                                                \
        multiply_in_pairs(call, job, blocks, pairs_##kind);                          \
    }                                                                                \
    static const DepthwiseMethod kind##_pairs MAYBE_UNUSED = {                       \
        blocks_##kind, multiply_##kind##_pairs, &kind##_unaligned_blocks};

PAIR_METHOD(relu)
PAIR_METHOD(signed)
PAIR_METHOD(once)
PAIR_METHOD(float)
